"""The parent's text, to mix in and to validate on. Reading it changes nothing in the parent's folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from nmt.alignment.word_table import possible_words
from nmt.arrays.store import map_sentences
from nmt.config.schema import Config
from nmt.corpus.manifests import load_manifest
from nmt.data.encode import stems, tag_ids
from nmt.data.findings import Example, stored_findings
from nmt.data.prepare import ARRAYS_FILE, Arrays
from nmt.data.replay import REPLAY_FILE, OldCorpus, OldText, Replay, old_text, picked, sample_rows
from nmt.data.summary import DataSummary
from nmt.data.survey import Survey, survey
from nmt.errors import RunError, UsageError
from nmt.formats.reader import Pair
from nmt.storage.card import BEST_NAME, find_model
from nmt.storage.checkpoints import Checkpoint, latest_checkpoint
from nmt.storage.model_folder import StoredModel
from nmt.storage.run_folder import RunFolder
from nmt.text.subwords import Subwords, Vocabulary
from nmt.text.units import tags_in

log = logging.getLogger(__name__)

OLD_TEXT = "old text"  # among a run's fingerprints
MOST_CHECKED = 200  # of the training pairs, where there is nothing else to validate on
# In the parent's language, the share of known words, or of known runs of letters, is this much of its own.
KNOWN_WORDS, KNOWN_RUNS = 0.5, 0.8
RUN_LETTERS = 4

Text = tuple[list[OldCorpus], list[Example]]  # for training, and for validation


class NoText(Exception):
    """Says why."""


def read_parent_text(path: str, vocabulary: Vocabulary, new: Survey) -> OldText:
    """From the run's token arrays, which move with it and need no pass over a corpus, or else its files."""
    model = find_model(path).resolve()
    run = RunFolder(model.parent)
    if model.name != BEST_NAME or not run.config.is_file():
        raise NoText("it is a model without its run folder, so it has no data")
    with suppress(OSError, ValueError, NoText):
        return old_text(*_from_arrays(run, vocabulary, new.seed), new)
    try:
        text = _from_files(run, new.seed)
    except (UsageError, RunError) as error:
        raise NoText(f"its data is gone ({error})") from None
    return old_text(*text, new)


def resumed_old_text(
    checkpoint: Checkpoint, config: Config, found: Survey, folder: RunFolder
) -> OldText | None:
    """The run's own copy, or if that is gone, the same from its parent."""
    key, path = checkpoint.header.fingerprints.get(OLD_TEXT), config.training.init
    if not key or not path:
        if path and config.training.replay and not checkpoint.header.config.training.replay:
            log.warning("training.replay is ignored, since this run began without its parent's text")
        return None
    if text := load_manifest(OldText, folder.data / REPLAY_FILE, key):
        return text
    with suppress(NoText, UsageError):
        text = read_parent_text(path, StoredModel(path).vocabulary, found)
        if text.key == key:
            return text
    if config.training.replay:
        raise UsageError(
            f"cannot resume the run in {folder.path}: {folder.data / REPLAY_FILE} is gone or damaged, and "
            f"{path} no longer gives the same old pairs. To go on without them, add --set training.replay=0"
        )
    return None


def replay_of(text: OldText, config: Config) -> Replay:
    training = config.training
    if training.replay and training.two_way_epochs and any(corpus.tag for corpus in text.corpora):
        raise UsageError(
            f"training.two_way_epochs needs corpora without tags, but the pairs of {training.init} have "
            "some; set it or training.replay to 0"
        )
    return Replay(text, training.replay)


def lend_validation(found: Survey, old_text: OldText | None) -> bool:
    """To a run that holds nothing out. False if it must make do with its training pairs."""
    if found.findings.valid:
        return True
    if old_text and old_text.valid:
        log.info("All the new pairs are learned, and the validation set is the old run's")
        found.findings.valid = old_text.valid
        return True
    log.warning("nothing is held out, so the validation score is that of training pairs, and far too high")
    tag, pairs = found.corpora.train[0].tag, next(filter(None, found.training_blocks(0, "sampling")))
    found.findings.valid = [Example(source=a, target=b, tag=tag) for a, b in pairs[:MOST_CHECKED]]
    return False


def reads_alike(old: OldText, new: Sequence[Pair], side: int, subwords: Subwords) -> bool:
    """Whether the old training text knows enough of the new text, by the standard of its validation set."""
    parts, least = (_words, KNOWN_WORDS) if subwords.units == "subwords" else (_runs, KNOWN_RUNS)
    known = {part for corpus in old.corpora for pair in corpus.pairs for part in parts(pair[side])}

    def share_known(lines: Sequence[str]) -> float:
        found = [part for line in lines for part in parts(line)]
        return sum(part in known for part in found) / max(len(found), 1)

    own = [(example.source, example.target)[side] for example in old.valid]
    return share_known([pair[side] for pair in new]) >= least * share_known(own)


def _words(line: str) -> set[str]:
    return possible_words(line.lower())


def _runs(line: str) -> set[str]:
    """In a list of words, no word comes twice."""
    tags = tags_in(line)
    text = "".join([" ", *(token for token in line.split() if token not in tags), " "])
    return {text[start : start + RUN_LETTERS] for start in range(len(text) - RUN_LETTERS + 1)}


def _from_arrays(run: RunFolder, vocabulary: Vocabulary, seed: int) -> Text:
    summary = DataSummary.model_validate_json(run.summary.read_bytes())
    findings, sizes = stored_findings(run.data), [*map(len, vocabulary)]
    fits = [summary.source_vocabulary, summary.target_vocabulary] == sizes
    if not (findings and fits and load_manifest(Arrays, run.data / ARRAYS_FILE, None)):
        raise NoText
    samples = sample_rows([c.kept for c in summary.corpora], [c.weight for c in summary.corpora], seed)
    corpora = []
    for index, (corpus, rows) in enumerate(zip(summary.corpora, samples, strict=True)):
        source, target = map(map_sentences, stems(run.data, index), sizes)
        skipped = len(tag_ids(corpus.tag, vocabulary)) if corpus.tag else 0
        sources = vocabulary.source.decode([source[row][skipped:].tolist() for row in rows])
        targets = vocabulary.target.decode([target[row].tolist() for row in rows])
        pairs = list(zip(sources, targets, strict=True))
        corpora.append(OldCorpus(tag=corpus.tag, share=corpus.weight * corpus.kept, pairs=pairs))
    # A parent that was itself fine-tuned also knows its own parent's text.
    if older := summary.replayed_pairs and load_manifest(OldText, run.data / REPLAY_FILE, None):
        replayed, total = summary.replayed_pairs, sum(each.share for each in older.corpora)
        corpora += [old.model_copy(update={"share": replayed * old.share / total}) for old in older.corpora]
    return corpora, findings.valid


def _from_files(run: RunFolder, seed: int) -> Text:
    checkpoint = latest_checkpoint(run)
    if not checkpoint:
        raise UsageError(f"{run.path} has neither a whole {run.data.name}/ nor a checkpoint")
    config = checkpoint.header.config
    data = config.data if config.data.clean else config.data.model_copy(update={"test": None})
    found = survey(data, config.seed, run.data, is_stored=True)
    if found.fingerprint != checkpoint.header.fingerprints["data"]:
        raise UsageError("its files have changed since it was trained")
    sizes = [corpus.usable for corpus in found.findings.train]
    weights = [corpus.weight for corpus in found.corpora.train]
    corpora = []
    for index, rows in enumerate(sample_rows(sizes, weights, seed)):
        pairs = (pair for block in found.training_blocks(index, "sampling") for pair in block)
        tag, share = found.corpora.train[index].tag, weights[index] * sizes[index]
        corpora.append(OldCorpus(tag=tag, share=share, pairs=picked(pairs, rows)))
    return corpora, found.findings.valid
