"""Takes rare names and numbers out of a model's notes on its training text, so that they can be shared."""

from collections.abc import Container
from dataclasses import replace
from itertools import compress

import numpy as np

from nmt.alignment.origins import PUBLIC_PAIRS
from nmt.alignment.word_table import WordTable
from nmt.text.casing import CASED_WORD
from nmt.text.profile import SideProfile, TextProfile

JUDGED_WORDS, NOUN_SHARE = 1000, 0.35  # if so many of the commonest have a capital, it marks no name
TRANSLATION = 0.1  # the least probability


def shareable(profile: TextProfile, table: WordTable | None) -> tuple[TextProfile, WordTable | None]:
    """It goes by the notes alone, as an older model has no text. In doubt, a rare word is a name."""
    if profile.is_shareable or not table:
        return profile, table
    # The target's words have no counts, but are in order, and about as many are common as are often linked.
    linked = np.bincount(table.targets, table.forward * table.counts[table.sources])
    common = _common(table.source_words, table.counts), _common(table.target_words, linked)
    alike = set(table.source_words).intersection(table.target_words)
    sides = profile.source, profile.target
    sources = _public(table.source_words, profile.source, common[0], alike, ())
    # Only a sample of the targets shows their case, but the translation of a word that is no name is none.
    entries = sources[table.sources] & (table.forward >= TRANSLATION)
    translations = {table.target_words[id] for id in table.targets[entries].tolist()}
    kept = sources, _public(table.target_words, profile.target, common[1], alike, translations)
    table = _with_only(table, *kept)
    source, target = map(_without_names, sides, ({*table.source_words}, {*table.target_words}), common)
    return profile.model_copy(update={"source": source, "target": target, "is_shareable": True}), table


def _common(words: list[str], counts: np.ndarray) -> set[str]:
    often = counts >= PUBLIC_PAIRS
    surely = words[: np.count_nonzero(counts >= 2 * PUBLIC_PAIRS)]  # also those that link to no word
    return {*surely, *compress(words[: np.count_nonzero(often)], often.tolist())}


def _public(
    words: list[str], side: SideProfile, common: set[str], alike: set[str], ordinary: Container[str]
) -> np.ndarray:
    is_lower = {word.lower(): word.islower() for word in side.words}
    first = [is_lower.get(word, True) for word in words[:JUDGED_WORDS]]
    marks_names = bool(is_lower) and first.count(False) < NOUN_SHARE * len(first)

    def is_public(word: str) -> bool:
        if word in alike or (not word.isalpha() and any(map(str.isdigit, word))):
            return False
        return not marks_names or is_lower.get(word, word in ordinary or not CASED_WORD.match(word))

    return np.array([word in common or is_public(word) for word in words], bool)


def _without_names(side: SideProfile, public: set[str], common: set[str]) -> SideProfile:
    lists = {
        name: [word for word in getattr(side, name) if word.lower() in allowed]
        for name, allowed in (("words", public), ("starters", common))
    }
    short = [word for word in side.abbreviations if word in public or len(word.replace(".", "")) <= 4]
    return side.model_copy(update=lists | {"abbreviations": short})


def _with_only(table: WordTable, sources: np.ndarray, targets: np.ndarray) -> WordTable:
    entries = sources[table.sources] & targets[table.targets]
    return replace(
        table,
        source_words=list(compress(table.source_words, sources.tolist())),
        target_words=list(compress(table.target_words, targets.tolist())),
        counts=table.counts[sources],
        coverage=table.coverage[sources],
        sources=(sources.cumsum() - 1)[table.sources[entries]],
        targets=(targets.cumsum() - 1)[table.targets[entries]],
        **{name: getattr(table, name)[entries] for name in ("forward", "backward", "signs")},
    )
