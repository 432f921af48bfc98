"""What cleaning did: the table of reasons, and the rows of the rejected file."""

import codecs
import csv
from collections import Counter
from typing import IO

from nmt.cleaning.cleaner import Outcome
from nmt.formats.reader import excerpt
from nmt.formats.tables import REJECTED_HEADER

EXCERPT = 30  # characters
FORMULA_STARTS = ("=", "+", "-", "@")


class CleaningSummary:
    def __init__(self) -> None:
        self.kept = self.mended = self.removed = 0
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], Outcome] = {}

    def add(self, outcome: Outcome) -> None:
        if outcome.is_leftover:  # its fault is counted with its source
            return
        self.removed += bool(outcome.removed)
        self.kept += not outcome.removed
        self.mended += bool(outcome.mends)
        for fault in [outcome.removed] if outcome.removed else outcome.mends:
            kind = "removed" if outcome.removed else "mended", fault
            self._counts[kind] += 1
            self._examples.setdefault(kind, outcome)

    def table(self, name_files: bool) -> str:
        read = self.kept + self.removed
        rows = [("", "Pairs", "", "The first")]
        for kind in sorted(self._counts, key=lambda kind: (kind[0] == "mended", -self._counts[kind])):
            example, count = self._examples[kind], self._counts[kind]
            place = f"{example.file}, line {example.line}" if name_files else f"line {example.line}"
            shown = " -> ".join(excerpt(side, EXCERPT) for side in example.pair)
            rows.append((": ".join(kind), f"{count:,}", f"{count / read:.1%}", f"{place}: {shown}"))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{a:<{widths[0]}}  {b:>{widths[1]}}  {c:>{widths[2]}}  {d}" for a, b, c, d in rows]
        total = f"Kept {self.kept:,} of {read:,}, with {self.mended:,} mended; removed {self.removed:,}."
        return "\n".join([*lines, total] if self._counts else [total])


class RejectedTable:
    """For a spreadsheet. Every cell is quoted, so that no separator inside it can start a cell of its own."""

    def __init__(self, file: IO[str] | codecs.StreamWriter, separator: str) -> None:
        file.write("\ufeff")  # or Excel reads it in a legacy encoding
        self._writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
        self._writer.writerow(REJECTED_HEADER)

    def add(self, outcome: Outcome) -> None:
        cells = outcome.file, str(outcome.line), outcome.removed, *outcome.pair
        self._writer.writerow(map(_as_text, cells))


def _as_text(cell: str) -> str:
    cell = cell.replace("\0", "\ufffd").encode(errors="backslashreplace").decode()
    return "'" + cell if cell.lstrip().startswith(FORMULA_STARTS) else cell
