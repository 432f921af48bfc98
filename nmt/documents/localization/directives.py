"""What a program fills into a message, by the kinds of format that a PO entry's flags name."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from nmt.spans.patterns import NUMERIC, PRINTF_ARGUMENT, PRINTF_CONVERSION, PRINTF_SIZES


class FormatString(NamedTuple):
    directive: re.Pattern[str]
    ordered: re.Pattern[str]  # the directives that are filled in by their order
    doubled: str = ""  # the characters that are written twice to be text

    def directives(self, text: str) -> list[re.Match[str]]:
        pairs = [2 * character for character in self.doubled]
        return [match for match in self.directive.finditer(text) if match[0] not in pairs]

    def fitted(self, translation: str, source: str) -> str | None:
        """With the source's directives, and all else as text. None if it lacks one, or has one twice."""
        wanted = [match[0] for match in self.directives(source)]
        known = {*wanted, *(2 * each for each in self.doubled if 2 * each in source)}
        choices = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "(?!)"
        parts = re.split(f"({choices})", translation)
        doubling = {ord(each): 2 * each for each in self.doubled}
        parts[::2] = [text.translate(doubling) for text in parts[::2]]
        in_order = iter(filter(self.ordered.match, wanted))
        parts[1::2] = [
            next(in_order, each) if each in wanted and self.ordered.match(each) else each
            for each in parts[1::2]
        ]
        text = "".join(parts)
        found = [match[0] for match in self.directives(text)]
        return text if Counter(found) == Counter(wanted) else None


def _format(directive: str, ordered: str = "(?!)", doubled: str = "") -> FormatString:
    pairs = [re.escape(2 * character) for character in doubled]
    return FormatString(re.compile("|".join([*pairs, directive])), re.compile(ordered), doubled)


_FIELDS = f"{PRINTF_ARGUMENT}[-+ #0'I,]*+{PRINTF_SIZES}"
_PRINTF = f"%{_FIELDS}{PRINTF_CONVERSION}"
_UNNUMBERED = r"%(?![(\[{]|\d+[$%]|<(?!PRI)\w+>)"
_BRACES = r"\{(?>[^{}]|\{[^{}]*+\})*+\}"
_FORMATS = {
    "c objc python awk perl php javascript lua tcl elisp object-pascal go d modula2 ocaml": _format(
        _PRINTF, _UNNUMBERED, "%"
    ),
    "java-printf": _format(rf"%{_FIELDS}[tT][A-Za-z]|{_PRINTF}", _UNNUMBERED, "%"),
    "ruby": _format(rf"%\{{\w+\}}|%<\w+>{_FIELDS}[A-Za-z]|{_PRINTF}", _UNNUMBERED, "%"),
    "boost": _format(rf"%\d+%|%\|[^|]*+\||{_PRINTF}", _UNNUMBERED, "%"),
    "gcc-internal gfc-internal": _format(
        rf"%<(?>(?!%[<>]).)*+%>|%[<>']|%{_FIELDS}[qlw+#]*+(?:\.\*)?[A-Za-z@]", _UNNUMBERED, "%"
    ),
    "python-brace csharp rust c++": _format(_BRACES, r"\{[}:!]", "{}"),
    "java": _format(rf"'[{{}}][^']*+'|{_BRACES}|[{{}}]", doubled="'"),
    "perl-brace": _format(r"\{[A-Za-z_]\w*+\}"),
    "sh": _format(r"\$(?:\{\w+\}|[A-Za-z_][A-Za-z0-9_]*+|)"),
    "qt qt-plural kde smalltalk ycp": _format(r"%L?(?:\d{1,2}|n)"),
    "kde-kuit": _format(r"%\d{1,2}|<[^<>]*+>|<"),
    "lisp scheme": _format(r"~[-+\d,'v#:@]*+[^~]", "~", "~"),
}
_UNFLAGGED = _format(rf"%\d(?![\d$])|%n\b|(?!% ){_PRINTF}|\{{\{{[^{{}}]*+\}}\}}|{_BRACES}")
_BY_FLAG = {f"{name}-format": each for names, each in _FORMATS.items() for name in names.split()}


def formats_of(flags: Iterable[str]) -> list[FormatString]:
    return list(dict.fromkeys(_BY_FLAG[flag] for flag in flags if flag in _BY_FLAG))


def format_of_text(text: str, placeholders: str, doubled: str) -> FormatString:
    """Where no flag tells, a text is printf's if each of its percent signs can be read so."""
    printf = rf"%(?:\d\$)?#@\w+@|(?<!\d)(?!% ){_PRINTF}"
    is_printf = "%" in text and "%" not in re.sub(f"%%|{placeholders}|{printf}", "", text)
    return _format(f"{placeholders}|{printf}|{_BRACES}|[{{}}]", _UNNUMBERED, doubled + "%" * is_printf)


def count_in(text: str, formats: list[FormatString]) -> re.Match[str] | None:
    """The directive that shows a plural's number, if that is clear."""
    found = (formats[0] if formats else _UNFLAGGED).directives(text)
    numeric = [match for match in found if NUMERIC.search(match[0])] or found
    return numeric[0] if len(numeric) == 1 else None
