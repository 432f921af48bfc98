"""Takes rare names and numbers out of a model's notes on its training text, so that they can be shared."""

from dataclasses import replace
from itertools import compress

import numpy as np

from nmt.alignment.word_table import WordTable
from nmt.phrases.learning import NOUN_SHARE, PUBLIC_PAIRS
from nmt.text.profile import SideProfile, TextProfile


def shareable(profile: TextProfile, table: WordTable | None) -> tuple[TextProfile, WordTable | None]:
    """It goes by the notes alone, as an older model has no text. In doubt, a rare word is a name."""
    if profile.is_shareable or not table:
        return profile, table
    # A target word is seen at least as often as it is linked.
    linked = np.bincount(table.targets, table.forward * table.counts[table.sources], len(table.target_words))
    common = [
        set(compress(words, (counts >= PUBLIC_PAIRS).tolist()))
        for words, counts in ((table.source_words, table.counts), (table.target_words, linked))
    ]
    alike = set(table.source_words).intersection(table.target_words)
    sides = profile.source, profile.target
    names = alike.union(*map(_capitalised, sides))
    kept = [
        np.array([word in public or (word not in names and not _has_digit(word)) for word in words], bool)
        for words, public in zip((table.source_words, table.target_words), common, strict=True)
    ]
    table = _with_only(table, *kept)
    source, target = map(_without_names, sides, ({*table.source_words}, {*table.target_words}), common)
    return profile.model_copy(update={"source": source, "target": target, "is_shareable": True}), table


def _has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def _capitalised(side: SideProfile) -> set[str]:
    """None in a language that capitalises its nouns."""
    words = [word for word in side.words if not word.islower()]
    return set(map(str.lower, words)) if len(words) < NOUN_SHARE * len(side.words) else set()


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
