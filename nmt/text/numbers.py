"""Numbers as they are written: dates, times, prices and the like are one number each."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

SEPARATOR = r"[.,:/'’٫٬\-–]"
COMPACT = rf"\d++(?>{SEPARATOR}\d++)*+"
WRITTEN = rf"\d{{1,3}}(?>[^\S\t]\d{{3}}(?!\d))++(?:[.,]\d++)?|{COMPACT}"  # also with spaces between thousands
COMPACT_NUMBER, NUMBER = re.compile(COMPACT), re.compile(WRITTEN)
_QUANTITY = re.compile(r"(\d{1,3}(\D)(?:\d{3}(?:\2\d{3})*|(?:\d\d\2)+\d{3})|\d+)(?:([.,٫])(\d+))?")


def digits_of(text: str) -> str:
    """In ASCII, whatever their script."""
    return "".join(str(unicodedata.decimal(character)) for character in text if character.isdecimal())


def separators_of(number: str, decimal_mark: str | None = None) -> list[str]:
    """Each with its role, such as `thousands ,`. A date or a time has none.

    Only its language's `decimal_mark` tells what 1.716 is; without that, it is taken for thousands.
    """
    quantity = _QUANTITY.fullmatch(number)
    if not quantity or quantity[2] in (":", "/", "-", "–"):
        return []
    marks = re.findall(r"\D", number)
    if len(marks) == 1 and (number[0] == "0" or marks[0] == decimal_mark):
        return [f"decimal {marks[0]}"]
    thousands = len(marks) - bool(quantity[3])
    return [f"{'thousands' if index < thousands else 'decimal'} {mark}" for index, mark in enumerate(marks)]


class NumberStyle(NamedTuple):
    """How a source's quantities are written in its target."""

    source_decimal: str | None
    decimal: str | None  # None if that is not known
    thousands: Mapping[str, list[str]]  # what the training text has for `thousands .` and the like
    zero: str | None  # of the target's digits, if they are not the source's

    def respelled(self, number: str) -> str:
        """Its separators change together or not at all, so that it keeps its value."""
        roles = separators_of(number, self.source_decimal)
        is_ambiguous = len(roles) == 1 and roles[0][-1] in ".," and not self.source_decimal
        is_foreign = (
            len(roles) == 1 and roles[0].startswith("decimal") and roles[0][-1] != self.source_decimal
        )
        if roles and not (is_ambiguous or is_foreign):
            marks = map(self._separator, roles)
            number = re.sub(r"\D", lambda _: next(marks), number)
        return with_zero(number, self.zero) if self.zero else number

    def _separator(self, role: str) -> str:
        if role.startswith("decimal"):
            return self.decimal or role[-1]
        taken = self.decimal or self.source_decimal
        return next(mark for mark in (*self.thousands.get(role, ()), role[-1], *",.") if mark != taken)


def gaps_in(number: str, like: str) -> list[str] | None:
    """What `number` has where `like`, of the same digits, has separators. None if it has any elsewhere."""
    found = re.fullmatch(r"(\D?)".join(rf"\d{{{len(group)}}}" for group in re.split(r"\D", like)), number)
    return list(found.groups()) if found else None


def with_zero(text: str, zero: str) -> str:
    """In the digits of the script whose zero is given."""
    return re.sub(r"\d", lambda digit: chr(ord(zero) + unicodedata.decimal(digit[0])), text)


def zero_of(digit: str) -> str:
    return chr(ord(digit) - unicodedata.decimal(digit))


def english_ordinal(digits: str) -> str:
    return digits + (
        "th" if digits[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")
    )
