"""A language's plural forms as gettext states them, and the words that each form needs."""

import gettext
import re
from collections.abc import Callable
from os.path import commonprefix
from typing import NamedTuple

from babel.messages.plurals import PLURALS

from nmt.text.language_codes import gettext_code
from nmt.text.languages import any_language_of

DEFAULT_RULE = "nplurals=2; plural=(n != 1);"  # what gettext assumes
MOST_FORMS = 12
# In the order in which a form's example is chosen. Small numbers come last, as a model may spell them out.
_COUNTS = (*range(21, 200), *range(2, 21), 1, 0, 1_000_000)
_RULE = re.compile(r"\s*nplurals\s*=\s*(\d{1,9})\s*;\s*plural\s*=([^;]*)")


class PluralForm(NamedTuple):
    example: int  # a count that takes it
    is_singular: bool  # 1 takes it, and 2 does not
    is_for_one_count: bool  # so its text need not show the number


def plural_forms(rule: str) -> list[PluralForm]:
    """For a `Plural-Forms` value; none if it is not one."""
    if not (match := _RULE.match(rule)) or not 0 < (count := int(match[1])) <= MOST_FORMS:
        return []
    try:
        form_of: Callable[[int], int] = gettext.c2py(match[2])
        counts = [[n for n in _COUNTS if form_of(n) == form] for form in range(count)]
    except (ValueError, ArithmeticError, SyntaxError, RecursionError):
        return []
    if sum(map(len, counts)) < len(_COUNTS):
        return []
    return [
        PluralForm(1, True, len(own) == 1)
        if 1 in own and 2 not in own
        else PluralForm(next(iter(own), _COUNTS[0]), False, len(own) == 1)
        for own in counts
    ]


def rule_of(language: str) -> str | None:
    """CLDR's, if it has one."""
    code = gettext_code(language)
    found = PLURALS.get(code) or PLURALS.get(any_language_of(language) or "")
    found = found or (PLURALS.get("fil") if code == "tl" else None)
    return f"nplurals={found[0]}; plural={found[1]};" if found else None


def inflected(plain: str, counted: str, count: int, placeholder: str) -> str:
    """`counted` translates the message with a real count in it, so its words agree with that count.

    It is used where it differs from `plain` only by endings and short words: `plain` may be from a memory.
    """
    counted, found = re.subn(rf"(?<![\w%.,]){count}(?![.,]?\d)", lambda _: placeholder, counted)
    ours, theirs = plain.split(), counted.split()
    if found != 1 or len(ours) != len(theirs):
        return plain
    for one, other in zip(ours, theirs, strict=True):
        longest = max(len(one), len(other))
        if longest > 4 and 2 * len(commonprefix([one, other])) < min(len(one), len(other)):
            return plain
    return counted
