"""Whether a file, a sheet or a row is named as a validation or a test set."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from nmt.text.languages import FILE_KINDS, SIDES, plain_tag

Purpose = Literal["train", "valid", "test"]

_BEFORE, _AFTER = "(news|newsdiscuss|dis?cuss|general|wmt|flores|wiki|blind)?", "(s|sets?|data|files?)?"
SET_NAMES: dict[Purpose, re.Pattern[str]] = {
    "test": re.compile(f"{_BEFORE}((dev)?test[ab]?|tst|testing){_AFTER}|eval(uation)?(sets?|data)?"),
    "valid": re.compile(
        f"{_BEFORE}(dev|devel|development|val|valid|validate|validation|h[eo]ldout)(sets?|data|files?)?"
    ),
    "train": re.compile(f"train(ing)?{_AFTER}"),
}
SET_TITLES = {"valid": "a validation set", "test": "a test set"}
_PLAIN = re.compile(f"{_BEFORE}|{_AFTER}|corpus|pairs|split|ref|of|v")  # words that name no subject
_WORD = re.compile(r"[^\W\d_]+")


@lru_cache(maxsize=4096)
def purpose_of(word: str) -> Purpose | None:
    word = word.strip().lower()
    return next((purpose for purpose, pattern in SET_NAMES.items() if pattern.fullmatch(word)), None)


def purposes_in_names(paths: Sequence[str]) -> list[Purpose]:
    """`news.test.de` is a test set, and so is `news-test.de` beside `news-train.de`; `blood-test` is none.

    A file's own name counts before its folder's.
    """
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path).lower() for path in paths)
    names = [re.sub(r"(?<=h[eo]ld)[-_ ](?=out)", "", path).split("/") for path in spaced]
    beside: dict[tuple[str, ...], set[Purpose]] = {}
    for parts in names:
        for depth, part in enumerate(parts):
            beside.setdefault((*parts[:depth], *_subject(part)), set()).add(_named(part) or "train")

    def purpose(parts: list[str]) -> Purpose:
        for depth, part in reversed(list(enumerate(parts))):
            stands_alone = any(map(_is_a_set, part.split(".")))
            if (named := _named(part)) and (stands_alone or len(beside[*parts[:depth], *_subject(part)]) > 1):
                return named
        return "train"

    return list(map(purpose, names))


def _is_a_set(name: str) -> bool:
    """It says nothing else, or is a year's set, as `test_2016_flickr` is."""
    dated = re.match(r"([a-z]+)[-_]?(?:19|20)\d\d", name)
    return bool(dated and purpose_of(dated[1]) or _named(name) and not _subject(name))


def _named(name: str) -> Purpose | None:
    return next(filter(None, map(purpose_of, _WORD.findall(name))), None)


def _subject(name: str) -> list[str]:
    """The words that name no set, language or format."""
    words = (word for word in _WORD.findall(name) if word not in FILE_KINDS and word not in SIDES)
    return [word for word in words if not (purpose_of(word) or _PLAIN.fullmatch(word) or plain_tag(word))]


def names_sets(cells: Sequence[str]) -> bool:
    """Whether a column divides the rows into sets. Its first rows may all be for one."""
    values = {cell.strip() for cell in cells} - {""}
    return bool(values) and len(values) < len(cells) and all(map(purpose_of, values))


def of_other_sets(paths: Sequence[str], purpose: Purpose | None) -> dict[str, str]:
    """Those that are named for another purpose, each with the reason to leave it."""
    return {
        path: "for training" if own == "train" else f"named as {SET_TITLES[own]} (see --{own})"
        for path, own in zip(paths, purposes_in_names(paths), strict=True)
        if own != purpose
    }
