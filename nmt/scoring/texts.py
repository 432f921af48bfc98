"""Lines up the files of a test set, and notices what would make their scores mislead."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.scoring.metrics import Scorer
from nmt.text.units import is_unspaced

BLEU_ORDER = 4

_SUBWORD_MARK = re.compile(r"▁|￭|@@(?= |$)|(?<=\w )##(?=\w)")
_MARKUP = re.compile(r'\s*(?:</?(?:seg|doc|p|[a-z]{3}set)\b|\{\s*"[^"]*"\s*:)', re.IGNORECASE)
WORD_TOKENISERS = ("13a", "intl")


class Text(NamedTuple):
    name: str
    lines: list[str]


def align(texts: Collection[Text]) -> None:
    """Drops surplus blank lines from the ends of the texts, and refuses any other difference in length."""
    shortest = min(texts, key=lambda text: len(text.lines))
    count = len(shortest.lines)
    if not count:
        raise UsageError(f"{shortest.name} is empty")
    for text in texts:
        if any(line.strip() for line in text.lines[count:]):
            raise UsageError(
                f"{text.name} has {len(text.lines):,} lines but {shortest.name} has {count:,}; "
                "they must match line by line"
            )
        del text.lines[count:]


def doubts(
    systems: Sequence[Text], references: Sequence[Text], scorer: Scorer, metrics: Sequence[str]
) -> Iterator[str]:
    """Reasons why the scores may not mean what the reader takes them to."""
    texts = {text.name: text for text in (*systems, *references)}.values()
    for text in texts:
        yield from _marks_of_preprocessing(text, scorer)
    if is_unspaced(references[0].lines):
        problem = f"{references[0].name} is in a script without spaces between words"
        if "bleu" in metrics and scorer.tokenize in WORD_TOKENISERS:
            yield f"{problem}, so its BLEU means little with --tokenize {scorer.tokenize}"
        if "ter" in metrics:
            yield f"{problem}, so its TER means little; use chrF"
    for system in systems:
        if "bleu" in metrics and all(scorer.token_count(line) < BLEU_ORDER for line in system.lines):
            yield f"no line of {system.name} has {BLEU_ORDER} tokens, so its BLEU is always 0; use chrF"


def _marks_of_preprocessing(text: Text, scorer: Scorer) -> Iterator[str]:
    for number, line in enumerate(text.lines, 1):
        if mark := _SUBWORD_MARK.search(line):
            yield (
                f"{text.name}, line {number}: holds the subword mark {mark[0]!r}; "
                "join the pieces into words before scoring"
            )
            break
    if 2 * sum(bool(_MARKUP.match(line)) for line in text.lines) > len(text.lines):
        yield (
            f"{text.name} looks like SGML or JSON, but is scored as plain text, markup and all; "
            "give it as a file whose suffix tells its format, such as .sgm or .jsonl"
        )
    if all("\t" in line.strip() for line in text.lines):
        yield f"each line of {text.name} has a tab, but is scored whole; for a table, give --columns"
    endings = [line.rstrip()[-2:] for line in text.lines if line.rstrip().endswith(".")]
    if scorer.tokenize != "none" and 2 * endings.count(" .") > len(endings):
        yield (
            f"{text.name} looks tokenised: its lines end in ' .'. Score plain text, "
            "or give --tokenize none to compare with scores on the same tokens"
        )
