"""How a model does on a test set as people might have written it: in capitals, joined, without stops."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from nmt.scoring.metrics import References, Scorer
from nmt.text.numbers import COMPACT_NUMBER, digits_of, zero_of
from nmt.text.words import gap_between_sentences

Translate = Callable[[list[str]], list[str]]

JOINED = 3  # sentences on a line
FORMS: dict[str, Callable[[str], str]] = {
    "clean": str,
    "upper": str.upper,
    "lower": str.lower,
    "title": lambda line: re.sub(r"\S+", lambda word: word[0][0].upper() + word[0][1:], line),
    "nfd": lambda line: unicodedata.normalize("NFD", line),
    "odd_spaces": lambda line: (
        line.replace(" ", "\xa0", 1).replace(" ", "\t", 1).replace(" ", "  ", 1).replace(" ", "\u2009")
    ),
    "no_stop": lambda line: line.rstrip().rstrip(".。।።۔").rstrip(),
}
INNER_NAME = regex.compile(r"(?<=[\w,] )\p{Lu}\p{Ll}{2,}\b")


class Kept(NamedTuple):
    kept: int
    total: int


class Robustness(NamedTuple):
    bleu: dict[str, float]  # lowercased, by form
    numbers: Kept
    names: Kept


def measure_robustness(
    translate: Translate, sources: Sequence[str], references: References, tokenize: str
) -> Robustness:
    scorer = Scorer(None, tokenize, lowercase=True)
    bleu = {}
    for name, form in FORMS.items():
        wanted = [list(map(form, lines)) for lines in references] if name == "no_stop" else references
        bleu[name] = scorer.bleu(translate(list(map(form, sources))), wanted).score
    bleu["joined"] = scorer.bleu(translate(_joined(sources)), list(map(_joined, references))).score
    return Robustness(bleu, _numbers_kept(translate, sources), _names_kept(translate, sources, references[0]))


def _joined(lines: Sequence[str]) -> list[str]:
    spaced = [line + gap_between_sentences(line, "x") for line in lines]
    return ["".join(spaced[start : start + JOINED]).strip() for start in range(0, len(lines), JOINED)]


def _numbers_kept(translate: Translate, sources: Sequence[str]) -> Kept:
    """Each number gets other digits, at least two, so that the model can neither know it nor spell it."""
    rng = random.Random(0)

    def other(digits: re.Match[str]) -> str:
        size = len(digits[0]) + (len(digits[0]) < 2)
        return "".join(chr(ord(zero_of(digits[0][0])) + rng.randint(3, 9)) for _ in range(size))

    def numbers(line: str) -> Counter[str]:
        return Counter(map(digits_of, COMPACT_NUMBER.findall(line)))

    lines = [re.sub(r"\d+", other, line) for line in sources if COMPACT_NUMBER.search(line)]
    pairs = [(numbers(line), numbers(output)) for line, output in zip(lines, translate(lines), strict=True)]
    kept = sum(count for ours, theirs in pairs for number, count in ours.items() if theirs[number] == count)
    return Kept(kept, sum(ours.total() for ours, _ in pairs))


def respelled(name: str) -> str:
    return name[0] + name[:1:-1] + name[1] + name[2:4]


def _names_kept(translate: Translate, sources: Sequence[str], references: Sequence[str]) -> Kept:
    """A name is capitalised inside both sides. It is respelled, so that the model cannot know it."""
    lines, names = [], []
    for source, reference in zip(sources, references, strict=True):
        for name in sorted(set(INNER_NAME.findall(source)) & set(INNER_NAME.findall(reference)))[:1]:
            names.append(respelled(name))
            lines.append(re.sub(rf"\b{name}\b", names[-1], source))
    return Kept(sum(name in output for name, output in zip(names, translate(lines), strict=True)), len(names))
