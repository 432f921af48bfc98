"""Source sentences with every way to translate their parts, and what a path through those says."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from nmt.arrays.ragged import Ragged, look_up, ranges, span_sums
from nmt.phrases import tokens
from nmt.phrases.decoder import Decoder, Options, Paths
from nmt.phrases.model import PhraseModel
from nmt.phrases.table import AHEAD, BACK, IN_ORDER, PAIR_FEATURES, STORED_FEATURES, Feature, span_hashes
from nmt.phrases.unknown_words import most_unlike, word_kinds

RARE = 2  # sightings, up to which a word may also be copied
NAME_RATE = 0.4  # an unknown word of a kind that is copied this often is taken for a name
GUESSED_ENTRIES = 4  # of each word that stands in for another
GIVEN_ORIENTATIONS = np.log([0.7, 0.15, 0.15])


class GivenPhrase(NamedTuple):
    """Words that stand for `source[start:end]` and come from no entry: a copy or a glossary's term."""

    start: int
    end: int
    words: list[str]
    log_probability: float = 0.0


class PhraseSource(NamedTuple):
    words: list[str]  # at least one
    terms: Sequence[GivenPhrase] = ()  # they do not overlap, and nothing else may translate their words


class SourceOptions:
    """A place counts words from the start of the first sentence. The given phrases are the first options."""

    def __init__(self, model: PhraseModel, sources: Sequence[PhraseSource]) -> None:
        self._model, self.sources, table = model, sources, model.table
        self.text = Ragged.of([model.source_ids(source.words) for source in sources])
        self._owners = self.text.owners
        # Nothing moves over a punctuation mark (Koehn and Haddow 2009).
        marks = [not any(map(str.isalnum, word)) for source in sources for word in source.words]
        self._walls = np.maximum.accumulate(np.arange(1, len(marks) + 1) * marks)
        phrases = look_up(table.hashes, span_hashes(self.text.tokens))
        self.names: list[list[str]] = []  # of each sentence: the unknown words that can only be copied
        self._given: list[GivenPhrase] = []
        guesses = self._add_given(np.where(phrases[0] >= 0, model.source.counts[self.text.tokens], 0))
        starts, ends, entries, distances = self._entries(phrases, guesses)

        self._starts = np.append(np.array([each.start for each in self._given], int), starts)
        self._ends = np.append(np.array([each.end for each in self._given], int), ends)
        given = Ragged.of([model.target_ids(each.words) for each in self._given])
        self._targets = Ragged.joined([given, table.targets.select(entries)])
        stored = np.pad(table.features[entries], ((0, 0), (0, PAIR_FEATURES - STORED_FEATURES)))
        self._features = np.concatenate([_features_of(self._given), stored])
        self._features[len(self._given) :, Feature.GUESSED] = distances
        usual = np.tile(GIVEN_ORIENTATIONS, (len(self._given), 1))
        self._orientations = np.concatenate([usual, table.orientations[entries]])
        alone = given.sums(model.language_model.log_probabilities[given.tokens + 1])
        self._fluency = np.append(alone, table.fluency[entries])

    def _add_given(self, counts: np.ndarray) -> list[tuple[int, str, float]]:
        """Adds terms and copies. Returns guesses: a word's place, a word like it, and how unlike that is."""
        guesses: list[tuple[int, str, float]] = []
        self._in_terms = np.zeros(len(counts), bool)
        for (words, terms), first in zip(self.sources, self.text.starts.tolist(), strict=True):
            self.names.append([])
            for term in terms:
                self._given.append(term._replace(start=first + term.start, end=first + term.end))
                self._in_terms[first + term.start : first + term.end] = True
            own = slice(first, first + len(words))
            rare = np.flatnonzero((counts[own] <= RARE) & ~self._in_terms[own]).tolist()
            for at, kind in zip(rare, word_kinds(words, rare), strict=True):
                place, word = first + at, words[at]
                rate = self._model.copy_rates.get(kind, 1.0) if kind else 1.0
                self._given.append(GivenPhrase(place, place + 1, [word], log(rate / (counts[place] + 1))))
                if counts[place]:
                    continue
                if rate < NAME_RATE:
                    most = most_unlike(kind or "", self._model.copy_rates)
                    guesses += [(place, *near) for near in self._model.spellings.nearest(word.lower(), most)]
                elif any(map(str.isalnum, word)):
                    self.names[-1].append(word.strip())
        return guesses

    def _entries(self, phrases: np.ndarray, guesses: list[tuple[int, str, float]]) -> tuple[np.ndarray, ...]:
        """Of each option from the table: its start, its end, its entry, and how far it is a guess."""
        table, (sizes, starts) = self._model.table, np.nonzero(phrases >= 0)
        ends = starts + sizes + 1
        whole = ends <= (self.text.starts + self.text.lengths)[self._owners[starts]]
        whole &= span_sums(self._in_terms, starts, ends.clip(max=len(self._owners))) == 0
        runs = [[starts[whole], ends[whole], phrases[sizes, starts][whole], np.zeros(whole.sum())]]
        if guesses:
            places, words, distances = zip(*guesses, strict=True)
            near = look_up(table.hashes, span_hashes(np.array(self._model.source_ids(words)))[0])
            runs.append([np.array(each)[near >= 0] for each in (places, np.add(places, 1), near, distances)])
        starts, ends, found, unlike = map(np.concatenate, zip(*runs, strict=True))
        counts = table.entry_counts[found].astype(int)
        counts = np.where(unlike > 0, np.minimum(counts, GUESSED_ENTRIES), counts)
        entries = ranges(table.first_entries[found], counts)
        return np.repeat(starts, counts), np.repeat(ends, counts), entries, np.repeat(unlike, counts)

    def best_paths(self, decode: Decoder, weights: np.ndarray, count: int) -> Paths:
        scores = self._features @ weights[:PAIR_FEATURES]
        estimates = scores + weights[Feature.LANGUAGE_MODEL] * self._fluency
        sizes, shares = self._ends - self._starts, np.full(len(self._owners), -np.inf)
        np.maximum.at(shares, ranges(self._starts, sizes), np.repeat(estimates / sizes, sizes))
        expected = span_sums(shares, self._starts, self._ends)
        order = np.lexsort((-estimates, self._starts << 32 | self._ends))
        starts = self._starts[order]
        firsts = self.text.starts[self._owners[starts]]
        options = Options(
            np.append(starts.searchsorted(self.text.starts), len(starts)),
            starts - firsts,
            self._ends[order] - firsts,
            self._walls[self._ends[order] - 1] - firsts,
            Ragged(self._targets.tokens, self._targets.starts[order], self._targets.lengths[order]),
            _on_grid(scores - expected)[order],
            _on_grid(estimates - expected)[order],
            self._orientations[order] * weights[Feature.ORIENTATION],
            float(weights[Feature.LANGUAGE_MODEL]),
            float(weights[Feature.DISTORTION]),
        )
        sentences, steps = decode(self._model.language_model, options, count)
        return Paths(sentences, steps._replace(tokens=order[steps.tokens]))

    def features(self, paths: Paths) -> np.ndarray:
        """(paths, len(Feature))"""
        steps, firsts = paths.options, self.text.starts[paths.sentences]
        starts, ends = self._starts[steps.tokens], self._ends[steps.tokens]
        before = np.roll(ends, 1)
        before[steps.starts] = firsts
        kinds = np.where(starts == before, IN_ORDER, np.where(starts > before, AHEAD, BACK))
        to_the_end = firsts + self.text.lengths[paths.sentences] - ends[steps.starts + steps.lengths - 1]
        words = self._targets.select(steps.tokens)
        features = np.empty((len(firsts), len(Feature)))
        features[:, :PAIR_FEATURES] = np.add.reduceat(self._features[steps.tokens], steps.starts)
        features[:, Feature.DISTORTION] = steps.sums(np.abs(starts - before)) + to_the_end
        features[:, Feature.ORIENTATION] = steps.sums(self._orientations[steps.tokens, kinds])
        text = Ragged.packed(words.tokens, steps.sums(words.lengths))
        features[:, Feature.LANGUAGE_MODEL] = self._model.language_model.score(text)
        return features

    def written(self, paths: Paths) -> list[list[str]]:
        """Each path's tokens, with the capital that its sentence should have."""
        steps, names = paths.options, self._model.target.words
        targets = self._targets.select(steps.tokens)
        words = [names[id] for id in targets.tokens.tolist()]
        given = steps.tokens < len(self._given)
        for option, at in zip(steps.tokens[given].tolist(), targets.starts[given].tolist(), strict=True):
            words[at : at + len(self._given[option].words)] = self._given[option].words
        capitals = [
            self._model.capitals[not tokens.first_letter(each.words).islower()] for each in self.sources
        ]
        starts = targets.starts[steps.starts].tolist()
        lines = (words[start:end] for start, end in zip(starts, [*starts[1:], len(words)], strict=True))
        return [
            tokens.capitalised(line) if capitals[sentence] else line
            for sentence, line in zip(paths.sentences.tolist(), lines, strict=True)
        ]

    def origins(self, paths: Paths) -> Ragged:
        """For each token of each path, the source words of its phrase: (start, end) within the sentence."""
        steps = paths.options
        sizes, firsts = self._targets.lengths[steps.tokens], self.text.starts[paths.sentences][steps.owners]
        spans = np.stack([self._starts[steps.tokens] - firsts, self._ends[steps.tokens] - firsts], axis=1)
        return Ragged.packed(np.repeat(spans, sizes, axis=0), steps.sums(sizes))


def _on_grid(scores: np.ndarray) -> np.ndarray:
    """Without the rounding errors of sums over a batch, so that no sentence depends on its neighbours."""
    return np.round(scores * 4096) / 4096


def _features_of(given: Sequence[GivenPhrase]) -> np.ndarray:
    features = np.zeros((len(given), PAIR_FEATURES))
    features[:, Feature.FORWARD] = features[:, Feature.FORWARD_WORDS] = [
        each.log_probability for each in given
    ]
    features[:, [Feature.PHRASES, Feature.COPIED]] = 1
    features[:, Feature.WORDS] = [len(each.words) for each in given]
    features[:, Feature.LETTERS] = [len("".join(each.words).strip()) / 10 for each in given]
    return features
