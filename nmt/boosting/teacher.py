"""`--teacher`: another's model, of nmt or of Hugging Face, which translates where it beats the run's own."""

import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmt.boosting.original import Original
from nmt.boosting.plan import SOURCE, TARGET
from nmt.boosting.synthetic import Engine, own_engine
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.storage.boost_record import TEACHER, TeacherRecord
from nmt.storage.card import read_card
from nmt.storage.model_folder import StoredModel
from nmt.system.extras import require_extra
from nmt.text.languages import any_language_of, closeness, language_in_tag
from nmt.text.normalising import Normaliser
from nmt.text.sentences import SentenceSplitter

log = logging.getLogger(__name__)

BLOCK_LINES = 250  # of a pretrained model, which may take a second for a line


class Teacher(NamedTuple):
    record: TeacherRecord
    engines: dict[int, Engine]  # by the side that they read


def open_teacher(name: str, original: Original, back_translates: bool, device: str) -> Teacher:
    langs, path = original.model.card.langs_for(original.tag), Path(name).expanduser()
    ways = {SOURCE: langs} | ({TARGET: (langs[1], langs[0])} if back_translates else {})
    if path.exists() and not (path / "config.json").is_file():
        teacher = _own(path, ways, original, device)
    else:
        teacher = _pretrained(str(path) if path.exists() else name, ways, original, device)
    if path.exists():  # a report shows the name, and the folders around it are private
        teacher.record.name = path.resolve().name
    for side in ways.keys() - teacher.engines.keys():
        log.info(f"The teacher does not translate {' to '.join(ways[side])}, so the run's own models do")
    return teacher


def _own(path: Path, ways: dict[int, Pair], original: Original, device: str) -> Teacher:
    card, engines = read_card(path), {}
    # Only a tag that names a language, or is the run's own, can be known to suit.
    tags = [tag for tag in card.tags if language_in_tag(tag) or tag == original.tag]
    for side, langs in ways.items():
        for tag in (*tags, None):
            if side not in engines and all(map(closeness, langs, card.langs_for(tag))):
                engines[side] = own_engine(TEACHER, path, device, tag=tag, no_memory=True)
    if not engines:
        raise _lacking(path, ways[SOURCE], f"it translates {' to '.join(card.langs)}")
    parameters = sum(weight.size for weight in StoredModel(path).weight_arrays().values())
    return Teacher(TeacherRecord(name=str(path), parameters=parameters), engines)


def _pretrained(name: str, ways: dict[int, Pair], original: Original, device: str) -> Teacher:
    require_extra(f"--teacher {name} is no nmt model, so it", "teachers")
    from nmt.boosting.pretrained import Pretrained, PretrainedTranslator

    model, engines, profile = Pretrained(name), {}, original.model.profile()
    sides = profile.source, profile.target
    for side, langs in ways.items():
        if prompt := model.languages.prompt_for(langs):
            log.info(f"The teacher translates {' to '.join(langs)} as {' to '.join(prompt.codes)}")
            text = SentenceSplitter(sides[side], langs[0]), Normaliser(sides[1 - side])
            load = partial(PretrainedTranslator, model, prompt, device, *text)
            engines[side] = Engine(TEACHER, model.checksums, load, {"codes": prompt.codes}, BLOCK_LINES)
    if not engines:
        raise _lacking(name, ways[SOURCE], model.languages.described())
    parameters = model.network("cpu").num_parameters()
    return Teacher(TeacherRecord(name=name, licence=model.licence, parameters=parameters), engines)


def _lacking(name: object, langs: Pair, known: str) -> UsageError:
    if unnamed := [language for language in langs if not any_language_of(language)]:
        known = f"{unnamed[0]} names no language; train the run with --langs and its languages' codes"
    return UsageError(f"--teacher {name} does not translate {' to '.join(langs)}: {known}")
