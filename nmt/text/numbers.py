"""Numbers as they are written: dates, times, prices and the like are one number each."""

import re
import unicodedata

SEPARATOR = r"[.,:/'’٫٬\-–]"
COMPACT = rf"\d++(?>{SEPARATOR}\d++)*+"
WRITTEN = rf"\d{{1,3}}(?>[^\S\t]\d{{3}}(?!\d))++(?:[.,]\d++)?|{COMPACT}"  # also with spaces between thousands
COMPACT_NUMBER, NUMBER = re.compile(COMPACT), re.compile(WRITTEN)
_QUANTITY = re.compile(r"(\d{1,3}(?:(\D)\d{3})(?:\2\d{3})*|\d+)(?:([.,٫])(\d+))?")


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
