"""The rare names and numbers of a training text, which nothing that is shared may spell."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby, zip_longest
from textwrap import wrap

import numpy as np

from nmt.alignment.origins import PUBLIC_PAIRS, origins_of
from nmt.phrases import tokens

NOUN_SHARE = 0.2  # of a language's words; if more always have a capital, a capital marks no name
PARTS = re.compile("['’-]")
SHORTEST_STEM = 5  # letters of a name that is still known with an ending

TokenPair = tuple[list[str], list[str]]


def private_words(pairs: Sequence[TokenPair]) -> set[str]:
    """In lower case: numbers, words that both sides spell alike, and those that a capital marks as names."""
    names = _capitalised([source for source, _ in pairs]) | _capitalised([target for _, target in pairs])
    origins, seen, bare = pair_origins(pairs), Counter[str](), cache(tokens.bare)
    for _, rows in groupby(np.argsort(origins).tolist(), origins.tolist().__getitem__):
        words: set[str] = set()
        for row in rows:
            source, target = set(map(bare, pairs[row][0])), set(map(bare, pairs[row][1]))
            names |= source & target
            words.update(source, target)
        seen.update(words)
    rare = {word for word, count in seen.items() if count < PUBLIC_PAIRS}
    names = {name for name in names & rare if any(map(str.isalpha, name))}
    return {word for word in rare if _spells(word, names) or any(map(str.isdigit, word)) or "@" in word}


def without_private_words(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """For a vocabulary to be learned from. The last pairs keep their characters, which are no secret."""
    split = cache(tokens.split)  # most words come often
    sides = [[pair[side].split(" ") for pair in pairs] for side in (0, 1)]
    tokenised = ([[*chain.from_iterable(map(split, line))] for line in lines] for lines in sides)
    private = private_words(list(zip(*tokenised, strict=True)))
    lost: tuple[set[str], set[str]] = set(), set()

    def public(word: str, side: int) -> str:
        for token, (start, end) in zip(*tokens.split_with_spans(word), strict=True):
            if tokens.bare(token) in private:
                lost[side].update(word[start:end])
                word = word[:start] + " " * (end - start) + word[end:]
        return word

    def filtered(side: int) -> list[str]:
        words = set(chain.from_iterable(sides[side]))
        new = {
            word: public(word, side)
            for word in words
            if not private.isdisjoint(map(tokens.bare, split(word)))
        }
        return [" ".join(map(new.get, line, line)) for line in sides[side]]

    lines = list(zip(filtered(0), filtered(1), strict=True))
    sources, targets = (wrap(" ".join(sorted(side))) for side in lost)  # SentencePiece skips long lines
    return [*lines, *zip_longest(sources, targets, fillvalue="")]


def pair_origins(pairs: Sequence[TokenPair]) -> np.ndarray:
    return origins_of((hash(tuple(source)), hash(tuple(target))) for source, target in pairs)


def _spells(word: str, names: set[str]) -> bool:
    """Also in a compound, or with a short ending."""
    stems = (word[:-cut] for cut in (1, 2) if len(word) - cut >= SHORTEST_STEM)
    return not names.isdisjoint([word, *PARTS.split(word), *stems])


def _capitalised(lines: Sequence[list[str]]) -> set[str]:
    """The words that have a capital inside sentences, and are never without one."""
    inner = Counter(chain.from_iterable(line[(tokens.first_word(line) or 0) + 1 :] for line in lines))
    common = set(filter(str.islower, set(chain.from_iterable(lines))))
    always = [word for word in inner if word != word.lower() and word.lower() not in common]
    are_names = sum(map(inner.__getitem__, always)) < NOUN_SHARE * inner.total()
    return set(map(tokens.bare, always)) if are_names else set()
