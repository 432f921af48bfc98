"""How a run ends: with its ranking, its scores beside the baselines, and what they mean for its user."""

import json
import logging
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.numpy

from nmt.data.prepare import PreparedData
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.scoring.metrics import Scorer
from nmt.scoring.tables import aligned
from nmt.spans.masking import masked_after_tags
from nmt.storage.metrics import MetricsRow, read_rows
from nmt.storage.model_folder import StoredModel, notes_of, write_model
from nmt.storage.ranking import (
    MEMORY_NAME,
    MODEL_FOLDER,
    NO_MEMORY,
    PHRASES_NAME,
    RANKING_NAME,
    THIS_RUN,
    Ranking,
    SystemScores,
)
from nmt.storage.run_folder import RunFolder
from nmt.system.files import remove_if_free, write_file
from nmt.text.directions import Direction, by_prefix, prefix_of, split_by_direction
from nmt.training.own_memory import least_likeness, own_pairs
from nmt.training.ranking import Fitted, RankingFitter
from nmt.training.run_setup import Setup
from nmt.translate.baselines import CLOSEST, COPY, NETWORK, baselines
from nmt.translate.translator import Translator, languages_of, searcher_of

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

USES = (  # from this chrF on
    (60, "its drafts should need only light correction"),
    (45, "its drafts are worth correcting, and most lines will need it"),
    (30, "it gives the gist and a translator's first words, but no text to publish"),
    (0, "it hints at single words, and its sentences cannot be trusted"),
)
ENOUGH_LINES = 200  # to fit a ranking on; a fine-tuned run fills up with its parent's
TELLING_LINES = 30
STILL_LEARNING = 0.02  # the share by which the validation loss fell in the last two fifths of the run


def rank_and_score(setup: Setup, data: PreparedData, device: "torch.device") -> Translator:
    """Returns the run's translator. The first direction's scores come last, and tell that all was done."""

    def load(path: Path) -> Translator:
        model = StoredModel(path)
        model.corrections = None  # they may be of the very lines that are scored
        return Translator([model], device, speed=setup.config.speed)

    for prefix, direction in reversed(by_prefix(data.directions, setup.langs).items()):
        _rank_and_score(setup, data, prefix, direction, load)
    return load(setup.folder.path)


def _rank_and_score(
    setup: Setup, data: PreparedData, prefix: str, direction: Direction, load: Callable[[Path], Translator]
) -> None:
    folder, config, tag = setup.folder, setup.config, direction.tag
    old_valid = split_by_direction(data.old_valid, data.directions).get(prefix, [])
    if not (valid := split_by_direction(data.valid, data.directions).get(prefix, old_valid)):
        return
    log.info(f"Counting phrases, and fitting their ranking on the validation set, {direction}")
    whole = StoredModel(folder.best)
    model, searcher = whole.towards(tag), searcher_of(load(folder.best), tag)
    lines = [*valid, *[pair for pair in old_valid[:ENOUGH_LINES] if pair not in valid]]
    lines = lines[: max(ENOUGH_LINES, len(valid))]
    lines = masked_after_tags(lines, model.profile().tags) if config.vocab.stand_ins else lines
    earlier = _parents_rankings(config.training.init, tag) if data.valid == data.old_valid else []
    corpora = [each for each in data.train if prefix_of(data.directions, each.tag) == prefix]
    own, shared = RankingFitter(model, searcher, lines).fit(corpora, earlier)
    notes = {name: each for name, each in whole.notes.items() if name != prefix + PHRASES_NAME}
    profile = model.profile().model_copy(update={"habits": searcher.habits})
    notes |= notes_of(profile, model.word_table(), prefix) | _files(shared, prefix)
    write_model(
        safetensors.numpy.save(model.weight_arrays()), model.vocabulary, whole.card, notes, folder.best
    )
    for name, content in _files(own, prefix).items():
        write_file(folder.path / name, content)
    memory_file, ranking_file = (folder.path / (prefix + name) for name in (MEMORY_NAME, RANKING_NAME))
    remove_if_free(memory_file)

    translator, ranking, sources = load(folder.path), own.ranking, [source for source, _ in valid]
    options = {"raw": config.validation.raw, "tag": tag}
    outputs = baselines(StoredModel(folder.path).towards(tag), translator, sources, options)
    if shared.ranking.choice:
        outputs[MODEL_FOLDER] = load(folder.best).translate(sources, **options)
    plain = translator.translate(sources, **options) if ranking.choice else outputs[NETWORK]
    pairs = own_pairs(setup.found, config, ranking.tag, bool(old_valid))
    languages = languages_of(translator, tag)
    least = earlier[0].memory if earlier else least_likeness(pairs, languages, ranking.tag, valid, plain)
    if least:
        ranking = ranking.model_copy(update={"memory": least})
        write_file(memory_file, json.dumps(pairs, ensure_ascii=False, indent=0).encode())
        write_file(ranking_file, ranking.model_dump_json(indent=2).encode())
        translator, outputs[NO_MEMORY] = load(folder.path), plain
    outputs[THIS_RUN] = translator.translate(sources, **options) if least else plain
    scorer = setup.scorers(data.directions)[prefix]
    scores = {name: _scores(lines, valid, scorer) for name, lines in outputs.items()}
    scored = ranking.model_copy(update={"scores": scores, "lines": len(sources)})
    write_file(ranking_file, scored.model_dump_json(indent=2).encode())


def _parents_rankings(init: str | None, tag: str | None) -> list[Ranking]:
    """Those of the run that lent its validation set, if it fitted any."""
    with suppress(UsageError):  # a resumed run may have outlived it
        if init:
            model = StoredModel(init).towards(tag)
            if model.ranking().scores and model.tag == tag:
                return [model.ranking(), StoredModel(model.folder).towards(tag).ranking()]
    return []


def _files(fitted: Fitted, prefix: str) -> dict[str, bytes]:
    phrases = {prefix + PHRASES_NAME: fitted.phrases.to_bytes()} if fitted.phrases else {}
    return phrases | {prefix + RANKING_NAME: fitted.ranking.model_dump_json(indent=2).encode()}


def _scores(lines: list[str], pairs: Sequence[Pair], scorer: Scorer) -> SystemScores:
    references = [reference for _, reference in pairs]
    bleu, chrf = (scorer.measure(name, lines, [references]).corpus_score().score for name in ("bleu", "chrf"))
    return SystemScores(bleu=bleu, chrf=chrf, length=sum(map(len, lines)) / max(sum(map(len, references)), 1))


def outcome_lines(folder: RunFolder, rankings: Mapping[Direction, Ranking], steps: int) -> Iterator[str]:
    for direction, ranking in rankings.items():
        yield from _score_lines(
            ranking, f"Validation, {direction}" if len(rankings) > 1 else "On the validation set"
        )
    if max(each.lines for each in rankings.values()) < TELLING_LINES:
        return
    if is_learning := was_still_learning(read_rows(folder.metrics), steps):
        command = f"nmt train --out {shlex.quote(str(folder.path))} --steps {2 * steps}"
        yield f"The network was still learning, so more training should help: {command}"
    elif is_learning is not None:
        yield "More training is unlikely to help; more pairs would."


def was_still_learning(rows: Iterable[MetricsRow], steps: int) -> bool | None:
    """None if no validation came early enough to tell."""
    losses = [(row.step, row.loss) for row in rows if row.kind == "valid" and row.loss]
    earlier = [loss for step, loss in losses if step <= 0.6 * steps]
    return losses[-1][1] < (1 - STILL_LEARNING) * min(earlier) if earlier else None


def _score_lines(ranking: Ranking, title: str) -> Iterator[str]:
    rows = [[name, f"{s.bleu:.2f}", f"{s.chrf:.2f}", f"{s.length:.2f}"] for name, s in ranking.scores.items()]
    yield from aligned([[title, "BLEU", "chrF", "Length"], *rows])
    if not ranking.choice:
        yield "The network translates alone" + (": phrases added too little." if ranking.decoder else ".")
    if ranking.memory:
        yield f"Its training pairs are a memory, from {ranking.memory:.0%} alike; --no-memory turns that off."
    if ranking.lines < TELLING_LINES:
        yield f"{ranking.lines} validation lines are too few to tell what this model is good for."
    else:
        yield _use_of(ranking.scores)


def _use_of(scores: Mapping[str, SystemScores]) -> str:
    chrf = scores[THIS_RUN].chrf
    if rivals := [name for name in (COPY, CLOSEST) if name in scores and scores[name].chrf >= chrf]:
        return f"The baseline '{rivals[0]}' does as well, so this model is of no use yet."
    return f"On text like the validation set, {next(use for least, use in USES if chrf >= least)}."
