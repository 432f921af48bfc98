"""From aligned pairs to the lexicon and the phrase table. All sentences are worked on at once, end to end."""

from typing import NamedTuple

import numpy as np

from nmt.alignment.hmm import Links
from nmt.alignment.word_alignment import consistent_spans
from nmt.arrays.ragged import Ragged, span_sums
from nmt.phrases.language_model import NULL, UNKNOWN, LanguageModel, is_shared
from nmt.phrases.table import (
    AHEAD,
    BACK,
    FLOOR,
    IN_ORDER,
    LONGEST_PHRASE,
    STARTING_WEIGHTS,
    STORED_FEATURES,
    Feature,
    LexicalTable,
    PhraseTable,
    span_hashes,
)

LINKED = 0.5  # the posterior that makes a link
LOOSE_EDGE = 2  # unlinked target words that a phrase may take in on each side
LONE_LINK = 0.3  # a possible link is a one-word pair too, which counts this times its posterior
LEAST_DROPS = 10  # sightings without a partner, from which a word may be left out: a rarer one has meaning
TRANSLATIONS = 12  # kept for each source phrase
ORIENTATION_PRIOR = 1.0  # sightings' worth of the corpus's own shares


class AlignedText(NamedTuple):
    source: Ragged
    target: Ragged
    links: Links


class PhraseSpans(NamedTuple):
    """Sightings of phrase pairs, each side from its first place to the one after its last."""

    start: np.ndarray
    end: np.ndarray
    low: np.ndarray
    high: np.ndarray


def learn_lexicon(text: AlignedText) -> LexicalTable:
    sides, links = (text.source.tokens, text.target.tokens), text.links
    alone = [
        (1 - np.bincount(places, links.posteriors, len(words))).clip(0)
        for places, words in zip(links, sides, strict=False)
    ]
    left = np.concatenate([sides[0][links.source], sides[0], np.full_like(sides[1], NULL)])
    right = np.concatenate([sides[1][links.target], np.full_like(sides[0], NULL), sides[1]])
    keys, entries = np.unique(left << 32 | right, return_inverse=True)
    counts = np.bincount(entries, np.concatenate([links.posteriors, *alone]))
    shares = [counts / (np.bincount(words, counts)[words] + 0.5) for words in (keys >> 32, keys & 0xFFFFFFFF)]
    kept = (keys >> 32 != UNKNOWN) & (keys & 0xFFFFFFFF != UNKNOWN)
    return LexicalTable(keys[kept], np.stack(shares, axis=1)[kept].astype(np.float32))


def learn_table(
    text: AlignedText,
    lexicon: LexicalTable,
    model: LanguageModel,
    words: np.ndarray,
    origins: np.ndarray | None,
) -> PhraseTable:
    """`words` (2, V) has each target word's `LETTERS` and `SPELLING`.

    Given each pair's origin, a phrase of several words is kept only if it has several.
    """
    source, target, links = text
    sure = Links(*(each[links.posteriors > LINKED] for each in links))
    spans, weights, word_scores = _sightings(source, target, links, sure, lexicon)
    hashes = [
        np.where(end > start, span_hashes(side.tokens)[end - start - 1, start], 0)
        for side, start, end in ((source, spans.start, spans.end), (target, spans.low, spans.high))
    ]
    (source_hashes, sources), (_, targets) = (np.unique(each, return_inverse=True) for each in hashes)
    _, examples, pairs = np.unique(sources << 32 | targets, return_index=True, return_inverse=True)
    counts, sources, targets = np.bincount(pairs, weights), sources[examples], targets[examples]
    texts = Ragged(target.tokens, spans.low, spans.high - spans.low).select(examples)

    features = np.zeros((len(counts), STORED_FEATURES), np.float32)
    features[:, Feature.FORWARD] = np.log(counts / np.bincount(sources, counts)[sources])
    features[:, Feature.BACKWARD] = np.log(counts / np.bincount(targets, counts)[targets])
    features[:, Feature.FORWARD_WORDS] = np.bincount(pairs, word_scores[0] * weights) / counts
    features[:, Feature.BACKWARD_WORDS] = np.bincount(pairs, word_scores[1] * weights) / counts
    features[:, Feature.RARITY] = 1 / np.maximum(counts, 1)
    features[:, Feature.PHRASES] = 1
    features[:, Feature.WORDS] = texts.lengths
    features[:, [Feature.LETTERS, Feature.SPELLING]] = np.transpose(
        [texts.sums(each[texts.tokens]) for each in words]
    )
    features[:, Feature.DROPPED] = texts.lengths == 0

    kinds = pairs * 3 + _orientations(spans, source, target, sure)
    seen = np.bincount(kinds, weights, 3 * len(counts)).reshape(-1, 3) + 1e-3
    of_source = np.stack([np.bincount(sources, each) for each in seen.T], axis=1)
    orientations = _smoothed(seen, _smoothed(of_source, seen.sum(0) / seen.sum())[sources])

    fluency = model.score(texts, whole=False)
    merit = features @ STARTING_WEIGHTS[:STORED_FEATURES] + STARTING_WEIGHTS[Feature.LANGUAGE_MODEL] * fluency
    start, end = spans.start[examples], spans.end[examples]
    allowed = texts.sums(texts.tokens == UNKNOWN) + span_sums(source.tokens == UNKNOWN, start, end) == 0
    allowed &= (texts.lengths > 0) | (counts >= LEAST_DROPS)
    if origins is not None:
        is_one_word = (texts.lengths <= 1) & (end - start == 1)
        allowed &= is_one_word | is_shared(pairs, origins[source.owners[spans.start]])
    kept = np.flatnonzero(allowed)[np.lexsort((-merit[allowed], sources[allowed]))]
    kept = kept[np.arange(len(kept)) - np.searchsorted(sources[kept], sources[kept]) < TRANSLATIONS]
    phrases, entry_counts = np.unique(sources[kept], return_counts=True)
    texts = texts.select(kept)
    return PhraseTable(
        source_hashes[phrases],
        entry_counts.astype(np.uint8),
        texts.tokens.astype(np.int32),
        texts.lengths.astype(np.uint8),
        features[kept].astype(np.float16),
        np.log(orientations[kept]).astype(np.float16),
        fluency[kept].astype(np.float16),
    )


def _sightings(
    source: Ragged, target: Ragged, links: Links, sure: Links, lexicon: LexicalTable
) -> tuple[PhraseSpans, np.ndarray, np.ndarray]:
    """Phrases, single links and dropped words; what each counts; and its two word-by-word scores, (2, N)."""
    phrases = _phrases(source, target, sure)
    given_source, given_target = _word_scores(source.tokens, target.tokens, sure, lexicon)
    phrase_scores = span_sums(given_source, phrases.low, phrases.high), span_sums(given_target, *phrases[:2])

    lone = PhraseSpans(links.source, links.source + 1, links.target, links.target + 1)
    lone_scores = np.log(lexicon.look_up(source.tokens[links.source], target.tokens[links.target]).T + FLOOR)

    unlinked = np.setdiff1d(np.arange(len(source.tokens)), sure.source)
    dropped = PhraseSpans(unlinked, unlinked + 1, np.zeros_like(unlinked), np.zeros_like(unlinked))
    dropped_scores = np.zeros(len(unlinked)), given_target[unlinked]

    spans = PhraseSpans(*np.concatenate([phrases, lone, dropped], axis=1))
    weights = np.ones(len(phrases.start)), LONE_LINK * links.posteriors, np.ones(len(unlinked))
    scores = phrase_scores, lone_scores, dropped_scores
    return spans, np.concatenate(weights), np.concatenate(scores, axis=1)


def _phrases(source: Ragged, target: Ragged, links: Links) -> PhraseSpans:
    """The consistent spans, and the same with unlinked target words at their edges."""
    joined = np.append(np.diff(source.owners, prepend=-1) == 0, False)
    spans = consistent_spans(links.source, links.target, joined, len(target.tokens), LONGEST_PHRASE)
    sentences = np.append(target.owners, -1)
    free = np.append(np.bincount(links.target, minlength=len(target.tokens)) == 0, False)
    for edge, outside, step in ((2, -1, -1), (3, 0, 1)):
        found = [spans]
        for _ in range(LOOSE_EDGE):
            place = found[-1][edge] + outside
            wider = found[-1][:, free[place] & (sentences[place] == sentences[place - step])]
            wider[edge] += step
            found.append(wider)
        spans = np.concatenate(found, axis=1)
    return PhraseSpans(*spans[:, spans[3] - spans[2] <= LONGEST_PHRASE])


def _word_scores(
    source: np.ndarray, target: np.ndarray, links: Links, lexicon: LexicalTable
) -> list[np.ndarray]:
    """The log of each target word's mean probability given its partners, and of each source word's."""
    linked, null = lexicon.look_up(source[links.source], target[links.target]), np.array(NULL)
    alone = lexicon.look_up(null, target)[:, 0], lexicon.look_up(source, null)[:, 1]
    scores = []
    for places, each, unlinked in zip((links.target, links.source), linked.T, alone, strict=True):
        partners = np.bincount(places, minlength=len(unlinked))
        mean = np.bincount(places, each, len(unlinked)) / np.maximum(partners, 1)
        scores.append(np.log(np.where(partners > 0, mean, unlinked) + FLOOR))
    return scores


def _orientations(spans: PhraseSpans, source: Ragged, target: Ragged, links: Links) -> np.ndarray:
    """By the partner of the last linked target word before each phrase. Unlinked words do not count."""
    partners = np.full(len(target.tokens) + 1, -1)
    np.maximum.at(partners, links.target + 1, links.source)
    latest = np.maximum.accumulate(np.where(partners >= 0, np.arange(len(partners)), 0))
    opening = np.repeat(source.starts, source.lengths)[spans.start]
    after = np.maximum(partners[latest[spans.low]] + 1, opening)
    skipped = span_sums(np.bincount(links.source, minlength=len(source.tokens)), after, spans.start)
    kinds = np.where(after > spans.start, BACK, np.where(skipped > 0, AHEAD, IN_ORDER))
    return np.where(spans.high > spans.low, kinds, IN_ORDER)


def _smoothed(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return (counts + ORIENTATION_PRIOR * prior) / (counts.sum(1, keepdims=True) + ORIENTATION_PRIOR)
