"""Reads, checks and cleans all of the data, before anything is written."""

import codecs
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import IO

from nmt.cleaning.cleaner import CORPUS_SAMPLE, Cleaner, Outcome
from nmt.cleaning.inputs import store_pairs
from nmt.cleaning.line_filters import spelling_key
from nmt.cleaning.reasons import Reason
from nmt.cleaning.row_store import RowStore
from nmt.cleaning.summary import RejectedTable
from nmt.config.schema import DataConfig
from nmt.corpus.corpora import Corpora, CorpusFiles
from nmt.corpus.direction import CorpusFindings, language_warnings, mixed_targets, repeated_corpora
from nmt.data.findings import READERS, CleanedText, Example, Findings, is_among, mirrored, nameless_file
from nmt.errors import UsageError
from nmt.formats.reader import Pair, ParallelText
from nmt.formats.set_names import Purpose
from nmt.system.terminal import pairs_bar
from nmt.text.languages import as_code

BLOCK_CHARACTERS = 2_000_000  # of text in memory at once
SURELY_RANDOM = 2000  # pairs; fewer may be too few to teach which words translate which
SCORED = "also in validation or test"
AS_THEY_ARE = "to train on the pairs as they are, add --set data.clean=false"


class FirstPass:
    def __init__(self, corpora: Corpora, data: DataConfig, key: str) -> None:
        self._corpora, self._data = corpora, data
        self._read = [corpus for corpus in corpora.train if not corpus.is_mirror]
        self._langs = corpora.train[0].open().langs
        warnings: list[str] = []
        valid, test = (read_examples(each, corpora, self._langs, warnings) for each in corpora.scored)
        self.findings = Findings(
            key=key, train=[], valid=valid, test=test, warnings=warnings, readers=READERS
        )
        # Each part of the two sets, with the direction in which it is also scored.
        given = zip((self.findings.valid, self.findings.test), corpora.scored, strict=True)
        self._parts = [(examples, list(examples), corpus.reverse) for examples, corpus in given if corpus]

    def read(self) -> None:
        """Takes the pairs as they are."""
        for index, corpus in enumerate(self._read):
            text = corpus.open(self._langs if index else None)
            found = CorpusFindings(name=corpus.name, layout=text.layout, langs=text.langs)
            self._tally(text.pairs, found)
            self._note(corpus, text, found)
        self._finish()

    def clean(self, near: Path | None) -> CleanedText:
        """Corpora in the same languages are cleaned together, so that the large ones vouch for the small."""
        kept, rejected = nameless_file(near), nameless_file(near)
        cleaned, table = CleanedText(kept, rejected), RejectedTable(codecs.getwriter("utf-8")(rejected), "\t")
        with ExitStack() as stack:
            stores: dict[object, RowStore] = defaultdict(
                lambda: RowStore(stack.enter_context(nameless_file(near)))
            )
            members: dict[object, list[CorpusFindings]] = defaultdict(list)
            kinds: dict[object, CorpusFiles] = {}
            for index, corpus in enumerate(self._read):
                usual = self._langs if index else None
                langs = corpus.open(usual).langs or corpus.options.langs or self._langs or ()
                group: object = corpus.tag, frozenset(map(as_code, langs))
                kinds[group] = corpus
                text = store_pairs(corpus, usual, stores[group])
                members[group].append(CorpusFindings(name=corpus.name, layout=text.layout, langs=text.langs))
                self._note(corpus, text, members[group][-1])
            cleaners = {group: _cleaner_of(store) for group, store in stores.items()}
            self._turn_scored_sets([each for group, each in cleaners.items() if not kinds[group].is_related])
            scored = [*self.findings.valid, *self.findings.test]
            for group, cleaner in cleaners.items():
                outcomes = cleaner.outcomes(is_among(scored, spelling_key, kinds[group]), True)
                by_corpus = groupby(outcomes, lambda outcome: outcome.corpus)
                for found, (_, own) in zip(members[group], by_corpus, strict=True):
                    found.start = kept.tell()
                    self._tally(_kept_pairs(own, found, table), found, kept)
        self.findings.checksums = cleaned.checksums()
        self._finish()
        return cleaned

    def _note(self, corpus: CorpusFiles, text: ParallelText, found: CorpusFindings) -> None:
        """Once all of `text` has been read. Its own sets serve where no others are given."""
        found.ragged, found.first_ragged_line = len(text.ragged), min(text.ragged, default=0)
        found.read += found.ragged
        findings, usual = self.findings, None if corpus.tag else self._langs
        findings.train.append(found)
        findings.warnings += text.warnings + language_warnings(corpus, text.langs, usual)
        sets: dict[Purpose, list[Example]] = {"valid": findings.valid, "test": findings.test}
        for (purpose, examples), given in zip(sets.items(), self._corpora.scored, strict=True):
            pairs = (
                filter(all, text.remarks.sets.get(purpose, ())) if not (given or corpus.is_related) else ()
            )
            own = [Example(source=source, target=target, tag=corpus.tag) for source, target in pairs]
            examples += own
            self._parts.append((examples, own, corpus.reverse))

    def _turn_scored_sets(self, cleaners: list[Cleaner]) -> None:
        """Where the corpora are in several languages, a set may rightly run against one of them."""
        for examples in (self.findings.valid, self.findings.test):
            pairs = [(each.source, each.target) for each in examples[:CORPUS_SAMPLE]]
            if len(cleaners) == 1 and cleaners[0].languages.are_backwards(pairs):
                for each in examples:
                    each.source, each.target = each.target, each.source

    def _tally(self, pairs: Iterable[Pair], found: CorpusFindings, copy: IO[bytes] | None = None) -> None:
        """Fills in `found`, and refuses a corpus that can give nothing."""
        content, any_short, longest = hashlib.sha256(), False, self._data.max_length
        for block in blocks(pairs, "reading", None):
            usable = [pair for pair in block if pair[0] and pair[1]]
            found.first_pair = found.first_pair or next(iter(usable), None)
            found.read += len(block)
            found.only_copies = found.only_copies and all(source == target for source, target in usable)
            found.empty += len(block) - len(usable)
            content.update(text := as_bytes(usable))
            found.size += len(text)
            if copy:
                copy.write(text)
            # A word is at least one piece, so this much is known without a vocabulary.
            any_short = any_short or any(max(side.count(" ") for side in pair) < longest for pair in usable)
        found.digest = content.hexdigest()
        if not found.usable and found.removed:
            raise UsageError(f"no pair of {found.name} is left ({found.why_removed}); {AS_THEY_ARE}")
        if not found.usable:
            raise UsageError(f"{found.name} holds no pair with text on both sides (read as: {found.layout})")
        if not any_short:
            raise UsageError(
                f"all {found.usable:,} pairs of {found.name} are too long: over {longest} pieces on a side. "
                "Put one sentence on each line, or raise data.max_length"
            )

    def _finish(self) -> None:
        findings, both = self.findings, (self._read, list(self.findings.train))
        findings.warnings += repeated_corpora(*both) + mixed_targets(*both)
        findings.train += [found.mirrored() for corpus, found in zip(*both, strict=True) if corpus.reverse]
        for examples, own, reverse in self._parts:
            examples += mirrored(own, reverse)


def _cleaner_of(store: RowStore) -> Cleaner:
    cleaner = Cleaner(store)
    if cleaner.pairing.looks_random and len(cleaner.pairing.learned) >= SURELY_RANDOM:
        raise UsageError(
            f"{' and '.join(store.names)}: the sides fit no better than random lines would. If two files "
            f"have slipped far apart, `nmt clean --align` pairs them anew; {AS_THEY_ARE}"
        )
    return cleaner


def _kept_pairs(
    outcomes: Iterable[Outcome], found: CorpusFindings, rejected: RejectedTable
) -> Iterator[Pair]:
    """And those with an empty side, which are counted with or without cleaning."""
    for outcome in outcomes:
        if outcome.removed == Reason.EXCLUDED.words:
            outcome = outcome._replace(removed=SCORED)
        if outcome.removed and any(outcome.pair):
            rejected.add(outcome)
        if outcome.is_leftover or outcome.is_left_out:
            continue
        if not outcome.removed or not all(outcome.pair):
            for mend in outcome.mends:
                found.mended[mend.value] = found.mended.get(mend.value, 0) + 1
            yield outcome.pair
        else:
            found.removed[outcome.removed] = found.removed.get(outcome.removed, 0) + 1
            found.read += 1


def read_examples(
    corpus: CorpusFiles | None, corpora: Corpora, langs: Pair | None, warnings: list[str]
) -> list[Example]:
    if corpus is None:
        return []
    tags = {trained.tag for trained in corpora.own}
    tag = corpus.tag or (next(iter(tags)) if len(tags) == 1 else None)
    if tag not in tags:
        known = ", ".join(sorted(filter(None, tags))) or "they have none"
        raise UsageError(f"{corpus.name} needs a `tag` that a training corpus has ({known})")
    text = corpus.open(langs)
    pairs = [pair for pair in text.pairs if any(pair)]
    complete = [pair for pair in pairs if all(pair)]
    if not complete:
        raise UsageError(f"{corpus.name} holds no pair with text on both sides (read as: {text.layout})")
    # Two files are scored whole, as `nmt translate` and `nmt eval` would score them.
    kept = pairs if len(corpus.files) == 2 else complete
    if left_out := len(pairs) - len(kept) + len(text.ragged):
        warnings.append(f"{corpus.name}: left out {left_out:,} pairs with an empty side or extra cells")
    warnings += text.warnings + language_warnings(corpus, text.langs, None if tag else langs, is_scored=True)
    return [Example(source=source, target=target, tag=tag) for source, target in kept]


def as_bytes(pairs: Iterable[Pair]) -> bytes:
    return "".join([f"{source}\n{target}\n" for source, target in pairs]).encode()


def blocks(pairs: Iterable[Pair], activity: str, total: int | None) -> Iterator[list[Pair]]:
    block, size = [], 0
    with pairs_bar(activity, total) as bar:
        for pair in pairs:
            block.append(pair)
            size += len(pair[0]) + len(pair[1]) + 16  # even an empty pair takes room
            if size >= BLOCK_CHARACTERS:
                yield block
                bar.update(len(block))
                block, size = [], 0
    yield block
