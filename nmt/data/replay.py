"""A parent run's text: a sample of its training pairs to mix into fine-tuning, and its validation set.

It is copied into the new run's data folder, so that the run resumes without its parent.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from nmt.arrays.store import TokenCorpus
from nmt.corpus.manifests import Manifest, digest, load_manifest, save_manifest
from nmt.data.encode import encode_block
from nmt.data.findings import Example
from nmt.data.survey import Survey
from nmt.formats.reader import Pair
from nmt.spans.masking import masked
from nmt.text.directions import is_related
from nmt.text.subwords import Vocabulary

REPLAY_FILE = "replay.json"
MOST_PAIRS, MOST_VALID = 100_000, 2_000
MOST_LENT = 30_000  # characters of validation, to a short run that translates them for each of its scores


class OldCorpus(BaseModel):
    tag: str | None
    share: float  # of the parent's epoch
    pairs: list[Pair]  # in random order


class OldText(Manifest):
    """Its key is a digest of its text."""

    corpora: list[OldCorpus]
    valid: list[Example]

    @property
    def pairs(self) -> int:
        return sum(len(corpus.pairs) for corpus in self.corpora)


class Replay(NamedTuple):
    text: OldText
    ratio: float  # old pairs for each new one

    def corpora(
        self, new: Sequence[TokenCorpus], vocabulary: Vocabulary, found: Survey, folder: Path
    ) -> list[TokenCorpus]:
        """The old pairs, weighted so that no epoch draws one twice. Keeps the text in `folder`."""
        if not load_manifest(Manifest, folder / REPLAY_FILE, self.text.key):
            save_manifest(self.text, folder / REPLAY_FILE)
        wanted, corpora = self.ratio * sum(corpus.epoch_size for corpus in new), []
        total = sum(corpus.share for corpus in self.text.corpora)
        for corpus in self.text.corpora if wanted else ():
            pairs = masked(corpus.pairs) if found.masks else corpus.pairs
            block = encode_block(pairs, corpus.tag, vocabulary, found.data)
            if kept := int(block.fit.sum()):
                weight = min(wanted * corpus.share / total / kept, 1.0)
                corpora.append(block.pairs.select(block.fit)._replace(weight=weight))
        return corpora


def sample_rows(sizes: Sequence[int], weights: Sequence[float], seed: int) -> list[np.ndarray]:
    """Of each corpus, in random order: all rows, or as many as its part of an epoch deserves."""
    rng, shares = np.random.default_rng([seed, 6]), np.multiply(sizes, weights)
    wanted = sizes if sum(sizes) <= MOST_PAIRS else np.ceil(shares / shares.sum() * MOST_PAIRS)
    return [
        rng.choice(size, min(int(count), size), replace=False)
        for size, count in zip(sizes, wanted, strict=True)
    ]


def picked(pairs: Iterable[Pair], rows: np.ndarray) -> list[Pair]:
    """These rows of a stream, in the order asked for."""
    wanted = set(rows.tolist())
    found = {row: pair for row, pair in enumerate(pairs) if row in wanted}
    return [found[row] for row in rows.tolist() if row in found]


def old_text(corpora: Sequence[OldCorpus], valid: Sequence[Example], new: Survey) -> OldText:
    """Without what the new run trains on, which may be a correction, and no pair that it is scored on."""
    corpora = [each for each in corpora if not is_related(each.tag)]
    if (first := new.corpora.train[0]).is_auto_tagged:  # so untagged old text is in its languages
        corpora = [each.model_copy(update={"tag": each.tag or first.tag}) for each in corpora]
        valid = [each.model_copy(update={"tag": each.tag or first.tag}) for each in valid]
    unseen = _unseen_sources(corpora, valid, new)
    pairs = [(each.source, each.target) for each in (*new.findings.valid, *new.findings.test)]
    scored, kept = {new.source_key(source) for source, _ in (*pairs, *masked(pairs))}, []
    for corpus in corpora:
        pairs = [pair for pair in corpus.pairs if (corpus.tag, pair[0]) in unseen]
        if pairs := [pair for pair in pairs if new.source_key(pair[0]) not in scored]:
            kept.append(OldCorpus(tag=corpus.tag, share=corpus.share, pairs=pairs))
    valid = [example for example in valid if (example.tag, example.source) in unseen]
    characters = sum(len(each.target) for each in valid) if new.holds_nothing_out else 0
    valid = valid[:: math.ceil(max(len(valid) / MOST_VALID, characters / MOST_LENT)) or 1]
    key = digest([(each.tag, each.share, each.pairs) for each in kept], [*map(dict, valid)], version=1)
    return OldText(key=key, corpora=kept, valid=valid)


def _unseen_sources(corpora: Sequence[OldCorpus], valid: Sequence[Example], new: Survey) -> set[object]:
    """The old ones, each after its tag, that the new run does not train on."""
    unseen: set[object] = {(corpus.tag, source) for corpus in corpora for source, _ in corpus.pairs}
    unseen |= {(example.tag, example.source) for example in valid}
    for index, trained in enumerate(new.corpora.train):
        for block in new.training_blocks(index, "comparing"):
            # A placeholder has a stand-in only if the target has it too.
            forms = *block, *masked(block), *masked([(source, source) for source, _ in block])
            unseen.difference_update((trained.tag, source) for source, _ in forms)
    return unseen


def one_epoch(corpus: TokenCorpus) -> TokenCorpus:
    """As many of a replayed corpus's pairs as an epoch draws."""
    return corpus.select(np.arange(len(corpus.source)) < corpus.epoch_size)._replace(weight=1.0)
