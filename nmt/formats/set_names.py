"""Whether a file, a sheet or a row is named as a validation or a test set."""

import re
from collections.abc import Iterable
from typing import Literal

Purpose = Literal["train", "valid", "test"]

_BEFORE, _AFTER = "(news|newsdiscuss|dis?cuss|general|wmt|flores|wiki|blind)?", "(s|sets?|data|files?)?"
SET_NAMES: dict[Purpose, re.Pattern[str]] = {
    "test": re.compile(f"{_BEFORE}((dev)?test[ab]?|tst|testing){_AFTER}|eval(uation)?(sets?|data)?"),
    "valid": re.compile(
        f"{_BEFORE}(dev|devel|development|val|valid|validate|validation|h[eo]ldout)(sets?|data|files?)?"
    ),
}
SET_TITLES = {"valid": "a validation set", "test": "a test set"}


def purpose_in_name(inner: str) -> Purpose:
    """By whole words, so that a testament is trained on. The file's own name counts before its folder's."""
    for part in reversed(inner.split("/")):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part).lower()
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=h[eo]ld)[-_ ](?=out)", "", spaced))
        for purpose, pattern in SET_NAMES.items():
            if any(map(pattern.fullmatch, words)):
                return purpose
        if {"train", "training"}.intersection(words):
            break
    return "train"


def names_sets(cells: Iterable[str]) -> bool:
    """Whether a column divides the rows into sets. Its first rows may all be for training."""
    values = {cell.strip().lower() for cell in cells} - {""}
    others = values - {"train", "training"}
    return others < values and all(any(each.fullmatch(v) for each in SET_NAMES.values()) for v in others)


def why_left(named: Purpose) -> str:
    return "for training" if named == "train" else f"named as {SET_TITLES[named]} (see --{named})"
