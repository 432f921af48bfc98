"""How a run ends: with its ranking, its scores beside the baselines, and what they mean for its user."""

import json
import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.numpy

from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.scoring.metrics import Scorer
from nmt.scoring.tables import aligned
from nmt.spans.masking import masked_after_tags
from nmt.storage.metrics import read_rows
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
from nmt.training.components import Components
from nmt.training.own_memory import least_likeness, own_pairs
from nmt.training.ranking import Fitted, RankingFitter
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


def rank_and_score(run: Components, device: "torch.device") -> Translator:
    """Returns the run's translator. The scores are written last, and so tell that all this was done."""
    log.info("Counting phrases, and fitting their ranking on the validation set")
    folder, data, config = run.folder, run.data, run.setup.config

    def load(path: Path) -> Translator:
        model = StoredModel(path)
        model.corrections = None  # they may be of the very lines that are scored
        return Translator([model], device, speed=config.speed)

    model, searcher = StoredModel(folder.best), searcher_of(load(folder.best))
    lines = [*data.valid, *[pair for pair in data.old_valid[:ENOUGH_LINES] if pair not in data.valid]]
    lines = lines[: max(ENOUGH_LINES, len(data.valid))]
    lines = masked_after_tags(lines, model.profile().tags) if config.vocab.stand_ins else lines
    earlier = _parents_rankings(run)
    own, shared = RankingFitter(model, searcher, lines).fit(data.train, earlier)
    notes = notes_of(model.profile().model_copy(update={"habits": searcher.habits}), model.word_table())
    notes |= _files(shared)
    write_model(
        safetensors.numpy.save(model.weight_arrays()), model.vocabulary, model.card, notes, folder.best
    )
    for name, content in _files(own).items():
        write_file(folder.path / name, content)
    remove_if_free(folder.path / MEMORY_NAME)

    translator, ranking = load(folder.path), own.ranking
    sources, options = [source for source, _ in data.valid], {"raw": config.validation.raw}
    outputs = baselines(StoredModel(folder.path), translator, sources, options)
    if shared.ranking.choice:
        outputs[MODEL_FOLDER] = load(folder.best).translate(sources, **options)
    plain = translator.translate(sources, **options) if ranking.choice else outputs[NETWORK]
    pairs = own_pairs(run.setup.found, config, ranking.tag, bool(data.old_valid))
    languages = languages_of(translator)
    least = earlier[0].memory if earlier else least_likeness(pairs, languages, ranking.tag, data.valid, plain)
    if least:
        ranking = ranking.model_copy(update={"memory": least})
        write_file(folder.path / MEMORY_NAME, json.dumps(pairs, ensure_ascii=False, indent=0).encode())
        write_file(folder.ranking, ranking.model_dump_json(indent=2).encode())
        translator, outputs[NO_MEMORY] = load(folder.path), plain
    outputs[THIS_RUN] = translator.translate(sources, **options) if least else plain
    scores = {name: _scores(lines, data.valid, run.scorer) for name, lines in outputs.items()}
    scored = ranking.model_copy(update={"scores": scores, "lines": len(sources)})
    write_file(folder.ranking, scored.model_dump_json(indent=2).encode())
    return translator


def _parents_rankings(run: Components) -> list[Ranking]:
    """Those of the run that lent its validation set, if it fitted any."""
    init = run.setup.config.training.init
    with suppress(UsageError):  # a resumed run may have outlived it
        if init and run.data.valid == run.data.old_valid and (model := StoredModel(init)).ranking().scores:
            return [model.ranking(), StoredModel(model.folder).ranking()]
    return []


def _files(fitted: Fitted) -> dict[str, bytes]:
    phrases = {PHRASES_NAME: fitted.phrases.to_bytes()} if fitted.phrases else {}
    return phrases | {RANKING_NAME: fitted.ranking.model_dump_json(indent=2).encode()}


def _scores(lines: list[str], pairs: Sequence[Pair], scorer: Scorer) -> SystemScores:
    references = [reference for _, reference in pairs]
    bleu, chrf = (scorer.measure(name, lines, [references]).corpus_score().score for name in ("bleu", "chrf"))
    return SystemScores(bleu=bleu, chrf=chrf, length=sum(map(len, lines)) / max(sum(map(len, references)), 1))


def outcome_lines(folder: RunFolder, ranking: Ranking, steps: int) -> Iterator[str]:
    rows = [[name, f"{s.bleu:.2f}", f"{s.chrf:.2f}", f"{s.length:.2f}"] for name, s in ranking.scores.items()]
    yield from aligned([["On the validation set", "BLEU", "chrF", "Length"], *rows])
    if not ranking.choice:
        yield "The network translates alone" + (": phrases added too little." if ranking.decoder else ".")
    if ranking.memory:
        yield f"Its training pairs are a memory, from {ranking.memory:.0%} alike; --no-memory turns that off."
    if ranking.lines < TELLING_LINES:
        yield f"{ranking.lines} validation lines are too few to tell what this model is good for."
        return
    yield _use_of(ranking.scores)
    losses = [(row.step, row.loss) for row in read_rows(folder.metrics) if row.kind == "valid" and row.loss]
    if earlier := [loss for step, loss in losses if step <= 0.6 * steps]:
        if losses[-1][1] < (1 - STILL_LEARNING) * min(earlier):
            command = f"nmt train --out {shlex.quote(str(folder.path))} --steps {2 * steps}"
            yield f"The network was still learning, so more training should help: {command}"
        else:
            yield "More training is unlikely to help; more pairs would."


def _use_of(scores: Mapping[str, SystemScores]) -> str:
    chrf = scores[THIS_RUN].chrf
    if rivals := [name for name in (COPY, CLOSEST) if name in scores and scores[name].chrf >= chrf]:
        return f"The baseline '{rivals[0]}' does as well, so this model is of no use yet."
    return f"On text like the validation set, {next(use for least, use in USES if chrf >= least)}."
