"""Learns the word table from a sample of the training pairs' token arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from nmt.alignment.ibm_model import MAX_CELLS, count_links
from nmt.alignment.origins import PUBLIC_PAIRS, origins_of
from nmt.alignment.word_spans import WordFinder, word_finders
from nmt.alignment.word_table import UNSPACED_LETTER, WordTable, possible_words
from nmt.arrays.ragged import Ragged, look_up
from nmt.arrays.store import TokenCorpus
from nmt.text.subwords import Vocabulary

SAMPLE_PAIRS = 80_000
SAMPLE_TOKENS = 2_000_000  # on both sides together; so neither has MAX_WORDS words that occur twice
RARE = 0  # the id of all words that occur once
LEAST_PROBABILITY = 0.01  # of an entry, in the likelier direction
LEAST_LINKS = 0.3  # that an entry is expected to have had
SIGN_FORWARD = 0.01  # a sign of a source word is this often its translation,
SIGN_BACKWARD = 0.05  # or stands for it this often


def learn_word_table(
    corpora: Sequence[TokenCorpus], tag_lengths: Sequence[int], vocabulary: Vocabulary, seed: int
) -> WordTable:
    rows = _sample_rows(corpora, np.random.default_rng([seed, 4]))
    tags = np.repeat(tag_lengths, [len(each) for each in rows])
    finders, drawn = word_finders(vocabulary), list(zip(corpora, rows, strict=True))
    source = Ragged.joined([Ragged.read(corpus.source, each) for corpus, each in drawn])
    target = Ragged.joined([Ragged.read(corpus.target, each) for corpus, each in drawn])
    origins = origins_of(zip(_lines(source, tags), _lines(target, 0), strict=True))
    source_words, source, are_public = _numbered(finders[0], source, tags, origins)
    target_words, target, _ = _numbered(finders[1], target, 0, origins)
    kept = _smallest(source.lengths * target.lengths, MAX_CELLS)
    source, target = source.select(kept), target.select(kept)

    links = count_links(source, target)
    forward = links.counts / np.bincount(source.tokens)[links.sources]
    backward = links.counts / np.bincount(target.tokens)[links.targets]
    likely = (np.maximum(forward, backward) >= LEAST_PROBABILITY) & (links.counts >= LEAST_LINKS)
    order = np.flatnonzero(likely & (links.sources != RARE) & (links.targets != RARE))
    order = order[np.lexsort((-forward[order], links.sources[order]))]
    sources, targets, forward, backward = (each[order] for each in (*links[:2], forward, backward))

    signs = (forward >= SIGN_FORWARD) | (backward >= SIGN_BACKWARD)
    target = _with_parts(target, target_words)
    counts = np.bincount(source.tokens, minlength=len(source_words))
    coverage = _coverage(source, target, counts, sources[signs], targets[signs])
    counts = np.where(are_public, counts, counts.clip(max=PUBLIC_PAIRS - 1))  # however often few pairs say it
    without_rare = source_words[1:], target_words[1:], counts[1:], coverage[1:], sources - 1, targets - 1
    return WordTable(*without_rare, forward, backward, signs)


def _sample_rows(corpora: Sequence[TokenCorpus], rng: np.random.Generator) -> list[np.ndarray]:
    """All pairs, or some by the corpora's weights. No pair is taken twice, which would make it look sure."""
    sizes = np.array([len(corpus.source) for corpus in corpora])
    shares = sizes * [corpus.weight for corpus in corpora]
    wanted = sizes if sizes.sum() <= SAMPLE_PAIRS else np.ceil(shares / shares.sum() * SAMPLE_PAIRS)
    rows = [
        np.unique(rng.integers(size, size=int(count))) if count < size else np.arange(size)
        for size, count in zip(sizes, wanted, strict=True)
    ]
    tokens = [
        sum(side.offsets[each + 1] - side.offsets[each] for side in (corpus.source, corpus.target))
        for corpus, each in zip(corpora, rows, strict=True)
    ]
    kept = np.split(_smallest(np.concatenate(tokens), SAMPLE_TOKENS), np.cumsum([len(r) for r in rows])[:-1])
    return [each[keep] for each, keep in zip(rows, kept, strict=True)]


def _smallest(costs: np.ndarray, budget: int) -> np.ndarray:
    """Which pairs fit the budget. Short ones go first: they cost least, and are the easiest to align."""
    order, kept = np.argsort(costs, kind="stable"), costs > 0
    kept[order[costs[order].cumsum() > budget]] = False
    return kept


def _lines(text: Ragged, tag_lengths: np.ndarray | int) -> Iterator[bytes]:
    bounds = zip((text.starts + tag_lengths).tolist(), (text.starts + text.lengths).tolist(), strict=True)
    return (text.tokens[start:end].tobytes() for start, end in bounds)


def _numbered(
    finder: WordFinder, text: Ragged, tag_lengths: np.ndarray | int, origins: np.ndarray
) -> tuple[list[str], Ragged, np.ndarray]:
    """The words by id, the text in those ids, and which words many pairs have. Those come first."""
    words = finder.find(text, tag_lengths)
    _, types, counts = np.unique(words.hashes, return_inverse=True, return_counts=True)
    sightings = np.unique(np.repeat(origins, np.diff(words.offsets)) << 32 | types)
    are_public = np.bincount(sightings & 0xFFFFFFFF, minlength=len(counts)) >= PUBLIC_PAIRS
    common = np.lexsort((-counts, ~are_public))[: np.count_nonzero(counts > 1)]
    ids, examples = np.full(len(counts), RARE), np.empty(len(counts), np.int64)
    ids[common] = np.arange(len(common)) + 1
    examples[types] = np.arange(len(types))
    spellings = finder.spell(text, words, examples[common])
    return (
        ["", *spellings],
        Ragged.packed(ids[types], np.diff(words.offsets)),
        np.r_[False, are_public[common]],
    )


def _with_parts(text: Ragged, words: list[str]) -> Ragged:
    """Where there are no spaces, a word also shows the shorter ones in it, as it will in a translation."""
    ids = {word: id for id, word in enumerate(words) if UNSPACED_LETTER.match(word)}
    if not ids:
        return text
    parts = [
        [ids[part] for part in possible_words(word) | {word} if part in ids] if word in ids else [id]
        for id, word in enumerate(words)
    ]
    shown = Ragged.of(parts).select(text.tokens)
    return Ragged.packed(shown.tokens, np.add.reduceat(shown.lengths, text.starts))


def _coverage(
    source: Ragged, target: Ragged, counts: np.ndarray, words: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """For each source word, how often one of its signs is in the target, beyond chance. `words` is sorted."""
    pairs = np.arange(len(source.lengths)) << 32
    present = np.sort(np.repeat(pairs, target.lengths) + target.tokens)
    sizes = np.bincount(words, minlength=len(counts))
    firsts, pair_of = sizes.cumsum() - sizes, np.repeat(pairs, source.lengths)
    shown, waiting = np.zeros(len(source.tokens), bool), np.arange(len(source.tokens))
    for rank in range(sizes.max(initial=0)):  # the likeliest sign settles most
        waiting = waiting[~shown[waiting] & (sizes[source.tokens[waiting]] > rank)]
        sought = pair_of[waiting] + signs[firsts[source.tokens[waiting]] + rank]
        shown[waiting] = look_up(present, sought) >= 0
    shares = np.bincount(source.tokens, shown, len(counts)) / np.maximum(counts, 1)
    # Signs that most sentences hold anyway, as articles are, tell nothing.
    rates = np.bincount(words, np.bincount(target.tokens)[signs], len(counts)) / max(len(pairs), 1)
    return np.where(rates < np.log(2), 1 - (1 - shares) * np.exp(rates.clip(max=1)), 0)
