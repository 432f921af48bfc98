"""The memories that a line is looked up in: the corrections, the user's own, and a run's training pairs."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from nmt.text.normalising import canonical
from nmt.translate.memory.new_words import NewWords
from nmt.translate.memory.repair import Repairer
from nmt.translate.memory.units import TranslationMemory, Unit
from nmt.translate.results import MemoryMatch, Origin

LEAST_LIKENESS, SURE_LIKENESS = 0.5, 0.8
MARGIN = 0.1  # by which a likeness between those two must be above the machine's confidence
# How far a repair keeps a person's words right beside those that differ. A model has learned its own pairs.
TRUST, TRUST_IN_TRAINING = 1.2, 0.0


class UsedMemory(NamedTuple):
    units: TranslationMemory
    origin: Origin  # of an exact match
    new_words: NewWords | None = None
    trust: float = TRUST
    least: float = LEAST_LIKENESS
    sure: float = SURE_LIKENESS


def training_layer(pairs: dict[str, str], least: float) -> UsedMemory:
    return UsedMemory(TranslationMemory(pairs), "memory", None, TRUST_IN_TRAINING, least, least)


class Answer(NamedTuple):
    text: str
    origin: Origin


Matches = list[tuple[UsedMemory, Unit]]


class Memories:
    def __init__(self, layers: Sequence[UsedMemory], repairer: Repairer) -> None:
        """The most trusted comes first."""
        self.layers, self._repairer = layers, repairer

    def exact(self, text: str) -> Answer | None:
        """The most trusted, unless another is known to be newer."""
        answer, date = None, ""
        for layer in self.layers:
            if unit := layer.units.exact(text):
                own = layer.units.dates.get(unit.source, "")
                if not answer or "" < date < own:
                    answer, date = Answer(unit.target, layer.origin), own
        return answer

    def matches(self, text: str) -> Matches:
        found = (
            (each, each.units.exact(text) or each.units.closest(text, each.least)) for each in self.layers
        )
        return [(layer, unit) for layer, unit in found if unit]

    def repaired(
        self, matches: Matches, text: str, translation: str, kept: Sequence[str] = (), confidence: float = 0
    ) -> str | None:
        """The most trusted has the last word. None if no match helps. `kept` are terms that must stay."""
        best = None
        for layer, unit in reversed(matches):
            if unit.likeness < min(confidence + MARGIN, layer.sure):
                continue
            new = self._repairer.repaired(unit, canonical(text), best or translation, layer.trust)
            is_whole = new and all(new.count(term) >= min(translation.count(term), 1) for term in kept)
            if is_whole and (new != translation or best or unit.likeness == 1):
                best = new
        return best

    def closest(self, matches: Matches, text: str) -> MemoryMatch | None:
        scores = [
            100 * Levenshtein.normalized_similarity(canonical(text), unit.source) for _, unit in matches
        ]
        if not scores:
            return None
        unit, score = matches[scores.index(max(scores))][1], max(scores)
        return MemoryMatch(unit.source, unit.target, score if score == 100 else min(round(score, 1), 99.9))
