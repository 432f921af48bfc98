"""What a corpus copies from source to target, and how its sentences start, as a sample of it shows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.arrays.ragged import Ragged
from nmt.arrays.store import TokenCorpus
from nmt.data.encode import decoded_rows
from nmt.formats.reader import Pair
from nmt.text.subwords import Vocabulary
from nmt.text.words import MARKS, UNSPACED

SAMPLE_TOKENS = 20_000  # of source, and as many again in pairs with digits
SEARCHED_TOKENS = 500_000  # for those pairs
NAMES_COPIED = 0.01  # the share of rare words that a corpus must copy; most of them are not names
NUMBERS_COPIED = 1 / 3  # the others may be spelled out
RAREST_LETTER = 2e-5  # as a share of all
SEPARATORS = ".,:-/"
LETTER_RUN = re.compile(rf"(?:[^\W\d_{UNSPACED}]|[{MARKS}]){{3,}}")
DIGIT_RUN = re.compile("[0-9]+")
SEPARATED = re.compile(f"[0-9]+([{re.escape(SEPARATORS)}])[0-9]+")


class CopyStatistics(NamedTuple):
    copies_names: bool
    copies_numbers: bool
    separators: str  # those that are not seen to change between digits
    capitals: tuple[bool, bool]  # the sentences of each side start with one
    letters: str  # the source's, in lower case and without the rarest


def count_copies(corpus: TokenCorpus, vocabulary: Vocabulary, digits: np.ndarray) -> CopyStatistics:
    """`digits` tells for each source piece whether it starts with one."""

    def sample(rows: np.ndarray) -> list[Pair]:
        step = len(rows) * len(corpus.source.tokens) // len(corpus.source) // SAMPLE_TOKENS + 1
        return decoded_rows(corpus, rows[::step].tolist(), vocabulary)

    rows = np.arange(0, len(corpus.source), len(corpus.source.tokens) // SEARCHED_TOKENS + 1)
    searched = Ragged.read(corpus.source, rows)
    numeric = rows[np.logical_or.reduceat(digits[searched.tokens], searched.starts)]
    pairs, with_digits = sample(rows), sample(numeric)

    sides = [source for source, _ in pairs], [target for _, target in pairs]
    sources, targets = ([LETTER_RUN.findall(line.lower()) for line in lines] for lines in sides)
    capitals = [2 * sum(line[:1].isupper() for line in lines) > len(lines) for lines in sides]
    return CopyStatistics(
        # Between scripts, the few names that stay are foreign ones.
        copies_names=_script(sides[0]) == _script(sides[1]) and _copies_rare_words(sources, targets),
        copies_numbers=_copies_numbers(with_digits),
        separators=_kept_separators(with_digits),
        capitals=(capitals[0], capitals[1]),
        letters=_alphabet(sources),
    )


def _script(lines: Sequence[str]) -> str:
    """The commonest, by the first word of its letters' Unicode names."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if character.isalpha():
            scripts[unicodedata.name(character, "").partition(" ")[0]] += count
    return max(scripts, key=scripts.__getitem__, default="")


def _alphabet(lines: list[list[str]]) -> str:
    counts = Counter("".join(word for line in lines for word in line))
    total = counts.total()
    return "".join(sorted(letter for letter, count in counts.items() if count >= RAREST_LETTER * total))


def _copies_rare_words(sources: list[list[str]], targets: list[list[str]]) -> bool:
    counts, pairs = Counter(word for line in sources for word in line), zip(sources, targets, strict=True)
    copied = [word in target for source, target in pairs for word in source if counts[word] == 1]
    return sum(copied) > NAMES_COPIED * len(copied)


def _copies_numbers(pairs: Sequence[Pair]) -> bool:
    numbers = [(DIGIT_RUN.findall(source), DIGIT_RUN.findall(target)) for source, target in pairs]
    copied = [number in target for source, target in numbers for number in source]
    return sum(copied) > NUMBERS_COPIED * len(copied)


def _kept_separators(pairs: Sequence[Pair]) -> str:
    votes: Counter[str] = Counter()
    for source, target in pairs:
        for number in SEPARATED.finditer(source):
            votes[number[1]] += 1 if number[0] in target else -1
    return "".join(mark for mark in SEPARATORS if votes[mark] >= 0)
