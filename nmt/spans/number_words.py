"""The value of numbers that are spelled out. Their words are in `number_words.tsv`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

from nmt.text.words import MARKS

WORDS_FILE = Path(__file__).with_suffix(".tsv")
JOINING = 0  # the value of a word such as "and"
LONGEST = 12  # words of one number
_WORD = re.compile(rf"(?:[^\W\d_]|[{MARKS}])+")


class NumberWord(NamedTuple):
    start: int
    end: int
    value: int


class NumberWords:
    def __init__(self, values: Mapping[str, int]) -> None:
        """Words in lower case, without spaces and hyphens."""
        self._values, self._named = values, set(values.values())
        self._starts = {word[:size] for word in values for size in range(1, len(word) + 1)}
        self._may_count = lru_cache(maxsize=50_000)(self._has_number)
        self._may_start = lru_cache(maxsize=50_000)(self._is_start)
        self._parts = lru_cache(maxsize=50_000)(self._split)

    def __bool__(self) -> bool:
        return bool(self._values)

    def may_be_in(self, text: str) -> bool:
        return bool(self) and any(map(self._may_count, text.split()))

    def _is_start(self, word: str) -> bool:
        return word.lower() in self._starts or bool(self._split(word.lower()))

    def _has_number(self, token: str) -> bool:
        return any(self._search(token))

    def values(self, text: str) -> list[int]:
        return sorted(each.value for each in self.find(text))

    def find(self, text: str) -> list[NumberWord]:
        """Those over one, since many languages use that as an article."""
        return list(self._search(text)) if self.may_be_in(text) else []

    def _search(self, text: str) -> Iterator[NumberWord]:
        words, done = list(_WORD.finditer(text)), -1
        for first, word in enumerate(words):
            if first <= done or not self._may_start(word[0]):
                continue
            letters, best = "", None
            for last in range(first, min(first + LONGEST, len(words))):
                gap = text[words[last - 1].end() : words[last].start()] if last > first else " "
                letters += words[last][0].lower()
                parts = self._parts(letters)
                if gap not in (" ", "-") or not (parts or best or letters in self._starts):
                    break
                if parts and not self._ends_in_two_numbers(parts) and (value := value_of(parts)):
                    best = last, value
            if best and best[1] > 1:
                yield NumberWord(words[first].start(), words[best[0]].end(), best[1])
            done = best[0] if best else done

    def _ends_in_two_numbers(self, parts: list[int]) -> bool:
        """Ten nine is no nineteen, nor zwanzig einem 21, where the language has a word for the sum."""
        tens, unit = [0, *parts][-2:]
        return (
            (tens == 10 or (unit == 1 and 20 <= tens < 100)) and 0 < unit < 10 and tens + unit in self._named
        )

    def _split(self, letters: str, most: int = LONGEST) -> list[int]:
        """The values of the words that they are made of, with long ones first. Empty if they are of none."""
        starts = takewhile(self._starts.__contains__, accumulate(letters if most else ""))
        for word in reversed([start for start in starts if start in self._values]):
            rest = self._split(letters[len(word) :], most - 1)
            if rest or word == letters:
                return [self._values[word], *rest]
        return []


def value_of(parts: Sequence[int]) -> int:
    """Of (2, 100, 40, 2) and the like. Zero unless they make one number."""
    thousands, value, room = 0, 0, 1000
    for part in filter(None, parts):
        if part == 1000 and not thousands:
            thousands, value, room = 1000 * (value or 1), 0, 1000
        elif part == 100 and value < 100:
            value, room = 100 * (value or 1), 100
        elif part < room:
            value, room = value + part, 100 if part % 100 == 0 else 10 if part % 10 == 0 else 1
        else:
            return 0
    return 0 if JOINING in (parts[0], parts[-1]) else thousands + value


@cache
def number_words(language: str | None) -> NumberWords:
    """Without any if the language is not listed."""
    row = WORDS_FILE.read_bytes().partition(f"\n{language}\t".encode())[2].partition(b"\n")[0].decode()
    return NumberWords({word: int(value) for word, value in (each.split("=") for each in row.split())})
