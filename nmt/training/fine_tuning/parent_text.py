"""Reads the text of the run that `--init` names, and changes nothing there."""

from contextlib import suppress

from nmt.arrays.store import map_sentences
from nmt.corpus.manifests import load_manifest
from nmt.data.encode import stems, tag_ids
from nmt.data.findings import Example, stored_findings
from nmt.data.prepare import ARRAYS_FILE, Arrays
from nmt.data.replay import REPLAY_FILE, OldCorpus, OldText, old_text, picked, sample_rows
from nmt.data.summary import DataSummary
from nmt.data.survey import Survey, survey
from nmt.errors import RunError, UsageError
from nmt.storage.card import BEST_NAME, find_model
from nmt.storage.checkpoints import latest_checkpoint
from nmt.storage.run_folder import RunFolder
from nmt.text.subwords import Vocabulary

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
