"""The finished run that boosting starts from: its settings, its real text, and what it cost."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from nmt.config.schema import Config
from nmt.corpus.corpora import CorpusFiles
from nmt.corpus.manifests import digest
from nmt.data.encode import encode_block
from nmt.data.findings import Example
from nmt.data.survey import survey
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.storage.card import BOOST_RECORD_NAME, CARD_NAME
from nmt.storage.checkpoints import Checkpoint, latest_checkpoint
from nmt.storage.metrics import read_rows
from nmt.storage.model_folder import StoredModel
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import RunState
from nmt.text.units import ends_in_stops
from nmt.training.resuming import has_same_text
from nmt.training.schedule import Schedule


class RealCorpus(NamedTuple):
    pairs: list[Pair]
    weight: float
    tag: str | None
    langs: Pair | None = None  # if they, and not the user, gave it its tag


@dataclass(frozen=True)
class Original:
    folder: RunFolder
    checkpoint: Checkpoint
    model: StoredModel
    corpora: list[RealCorpus]  # the user's own, without the held-out pairs
    valid: list[Example]
    test: list[Example]
    fingerprint: str  # of the model and the text
    borrowed: float  # reversed and related pairs, for each of its own

    @property
    def config(self) -> Config:
        return self.checkpoint.header.config

    @property
    def state(self) -> RunState:
        return self.checkpoint.header.state

    @property
    def langs(self) -> Pair:
        return self.model.card.langs

    @cached_property
    def tag(self) -> str | None:
        """That of the validation text. Of a run with several tags, this one is boosted."""
        return Counter(example.tag for example in self.valid).most_common(1)[0][0]

    @property
    def is_auto_tagged(self) -> bool:
        return all(corpus.langs for corpus in self.corpora)

    @cached_property
    def reverse_tag(self) -> str | None:
        """If the run also translates the other way, and so is its own reverse model."""
        directions = self.model.card.directions if self.is_auto_tagged else ()
        return next((each.tag for each in directions if each.langs == self.langs[::-1]), None)

    @cached_property
    def pairs(self) -> list[Pair]:
        """The distinct real pairs with that tag."""
        chosen = (corpus.pairs for corpus in self.corpora if corpus.tag == self.tag)
        return list(dict.fromkeys(pair for pairs in chosen for pair in pairs))

    @cached_property
    def reads_words(self) -> bool:
        return self.config.vocab.source_units != "subwords" and not ends_in_stops([s for s, _ in self.pairs])

    @cached_property
    def device_type(self) -> str:
        devices = [row.device for row in read_rows(self.folder.metrics) if row.kind == "start"]
        return "cuda" if devices and devices[0] != "cpu" else "cpu"


def read_original(path: Path) -> Original:
    """Writes nothing, and takes no lock."""
    folder = RunFolder(path)
    checkpoint = _finished_checkpoint(folder)
    model, config = StoredModel(path), checkpoint.header.config
    try:
        found = survey(config.data, config.seed, folder.data, is_stored=True)
    except UsageError as error:
        raise UsageError(f"boosting needs the text that {path} was trained on: {error}") from None
    if not has_same_text(checkpoint, found):
        names = ", ".join(corpus.name for corpus in (*found.corpora.train, found.corpora.valid) if corpus)
        raise UsageError(
            f"boosting needs the text that {path} was trained on, which has changed since ({names}); "
            "put it back, or train a new run on it"
        )
    vocabulary = model.vocabulary
    corpora = [_empty(corpus) for corpus in found.corpora.own]
    for index, corpus in enumerate(corpora):  # the pairs that the run really trained on
        for block in filter(None, found.training_blocks(index, "reading")):
            corpus.pairs.extend(compress(block, encode_block(block, corpus.tag, vocabulary, found.data).fit))
    valid, test = found.findings.valid, found.findings.test
    if all(corpus.langs for corpus in corpora):  # the first direction is boosted
        valid, test = ([each for each in own if each.tag == corpora[0].tag] for own in (valid, test))
    if found.findings.held_out:  # as in training, held-out pairs must pass the training pairs' checks
        fit = encode_block([(e.source, e.target) for e in valid], None, vocabulary, found.data).fit
        valid = list(compress(valid, fit)) or valid
    fingerprint = digest(model.card.checksums, checkpoint.header.state.now.step, found.fingerprint, version=1)
    return Original(folder, checkpoint, model, corpora, valid, test, fingerprint, found.borrowed)


def _empty(corpus: CorpusFiles) -> RealCorpus:
    langs = corpus.direction.langs if corpus.direction and corpus.is_auto_tagged else None
    return RealCorpus([], corpus.weight / corpus.repeats, corpus.tag, langs)


def _finished_checkpoint(folder: RunFolder) -> Checkpoint:
    path = folder.path
    if not path.exists():
        raise UsageError(f"{path}: no such run folder")
    if (path / BOOST_RECORD_NAME).exists():
        raise UsageError(
            f"{path} is already boosted; to go further, run the command that made it with more --rounds"
        )
    if (path / CARD_NAME).exists():
        raise UsageError(f"{path} is a model, which does not know its data; name the run folder that made it")
    checkpoint = latest_checkpoint(folder)
    if not checkpoint and not folder.config.exists():
        raise UsageError(f"{path} is no run folder. Name the --out of `nmt train`")
    if not checkpoint:
        raise UsageError(f"{path} has no checkpoint, so it is not a finished run")
    if not Schedule(checkpoint.header.config).has_finished(checkpoint.header.state):
        raise UsageError(f"the run in {path} has not finished; `nmt train --out {path}` finishes it")
    return checkpoint
