"""Faults that one line shows by itself: markup, a broken encoding, and the wrong Unicode form."""

import html
import re
import unicodedata
from collections.abc import Sequence

import regex

from nmt.formats.reader import Pair
from nmt.text.profile import Form

FORMS: tuple[Form, Form] = ("NFC", "NFD")

# Only HTML's own tags: `<file>` and the like are part of the sentence.
_ATTRIBUTES = r"""(?>\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))*+\s*+/?>"""
BLOCK_TAG = re.compile(rf"</?(?:br|p|div|li|ul|ol|h[1-6]|hr|t[dhr]|table|blockquote|img){_ATTRIBUTES}", re.I)
INLINE_TAG = re.compile(
    rf"</?(?:[abiu]|em|strong|span|font|su[bp]|small|big|code|tt|mark){_ATTRIBUTES}|\{{\\an?\d\}}", re.I
)
ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
MOSES_ESCAPE = re.compile("&(?:apos|quot);")

# UTF-8 that was read as Windows-1252 or Latin-1, where no language spells so; and what is no text at all.
_NEXT = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_NO_TEXT = r"\0-\x08\x0e-\x1f\x80-\x9f\ud800-\udfff\ufffd"
SUSPECT = re.compile(f"[{_NO_TEXT}{_NEXT[1:]}")  # one class of characters is found much faster
BROKEN = re.compile(
    rf"[{_NO_TEXT}]|[ÂÃ](?![»”’…]){_NEXT}|â€|á[º»]{_NEXT}"
    rf"|[Ä-ß]{_NEXT}[Ä-ß]{_NEXT}|[à-ï]{_NEXT}{_NEXT}[à-ï]{_NEXT}{_NEXT}"
)
NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Surface:
    """How a corpus usually writes, so that the exceptions can be brought into line."""

    def __init__(self, sample: Sequence[Pair]) -> None:
        self.forms = usual_form([pair[0] for pair in sample]), usual_form([pair[1] for pair in sample])
        text = " ".join(side for pair in sample for side in pair)
        # Moses's tokeniser escapes every quotation mark, and its users' other files have them so too.
        self._keeps_escapes = len(MOSES_ESCAPE.findall(text)) > 10 * (text.count('"') + text.count("'") + 1)

    def without_markup(self, text: str) -> str:
        if "<" not in text and "{" not in text and (self._keeps_escapes or "&" not in text):
            return text
        bare = INLINE_TAG.sub("", BLOCK_TAG.sub(" ", text))
        if not self._keeps_escapes:
            bare = ENTITY.sub(lambda entity: html.unescape(entity[0]), bare)
        return text if bare == text else re.sub("[ \n]+", " ", bare).strip()

    def in_usual_form(self, pair: Pair) -> Pair:
        (source, target), (source_form, target_form) = pair, self.forms
        return (
            unicodedata.normalize(source_form, source) if source_form else source,
            unicodedata.normalize(target_form, target) if target_form else target,
        )

    def mended(self, pair: Pair) -> Pair:
        return self.in_usual_form((self.without_markup(pair[0]), self.without_markup(pair[1])))


def usual_form(lines: Sequence[str]) -> Form | None:
    """None if most lines are in neither, as with the order of marks in which some scripts are typed."""
    beyond_ascii = [line for line in lines if not line.isascii()]
    counts = {form: sum(unicodedata.is_normalized(form, line) for line in beyond_ascii) for form in FORMS}
    form = max(FORMS, key=counts.__getitem__)
    return form if 2 * counts[form] >= len(beyond_ascii) else None


def is_broken(text: str) -> bool:
    return bool(SUSPECT.search(text) and BROKEN.search(text))


def spelling_key(text: str) -> str:
    """The same for a sentence in any case, Unicode form, tokenisation and punctuation."""
    return NOT_SPELLING.sub("", unicodedata.normalize("NFKC", html.unescape(text)).casefold())
