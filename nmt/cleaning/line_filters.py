"""Faults that a pair shows by itself: stray markup, a broken encoding, and the wrong Unicode form."""

import html
import re
import unicodedata
from collections.abc import Sequence

import regex

from nmt.cleaning.reasons import Mend
from nmt.formats.reader import Pair
from nmt.text.profile import Form

FORMS: tuple[Form, Form] = ("NFC", "NFD")

# Only HTML's own tags: `<file>` and the like are part of the sentence.
TAG = re.compile(
    r"""</?(?P<name>(?P<block>br|p|div|li|ul|ol|h[1-6]|hr|t[dhr]|table|blockquote|img)
    |[abiu]|em|strong|span|font|su[bp]|small|big|code|tt|mark)
    (?>\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))*+\s*+/?>|\{\\an?\d\}""",
    re.IGNORECASE | re.VERBOSE,
)
ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
MOSES_ESCAPE = re.compile("&(?:apos|quot);")
# All UTF-8 that was read as Windows-1252 or Latin-1 has one of these, which are found much faster.
MAY_BE_GARBLED = re.compile("[\x80-\x9f]|Ã |Ã$|[Â-ô][\xa0-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]")
NO_TEXT = re.compile(r"[\0-\x08\x0e-\x1f\x80-\x9f\ud800-\udfff\ufffd]")
NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Surface:
    """How a corpus usually writes, so that the exceptions can be brought into line."""

    def __init__(self, sample: Sequence[Pair]) -> None:
        self.forms = usual_form([pair[0] for pair in sample]), usual_form([pair[1] for pair in sample])
        text = " ".join(side for pair in sample for side in pair)
        # Moses's tokeniser escapes every quotation mark, and its users' other files have them so too.
        self._keeps_escapes = len(MOSES_ESCAPE.findall(text)) > 10 * (text.count('"') + text.count("'") + 1)

    def mended(self, pair: Pair) -> tuple[Pair, tuple[Mend, ...]]:
        mends: tuple[Mend, ...] = ()
        text = "".join(pair)
        if MAY_BE_GARBLED.search(text) and (new := (_decoded(pair[0]), _decoded(pair[1]))) != pair:
            pair, mends = new, (Mend.ENCODING,)
        if "<" in text or "{" in text or "&" in text:
            new = self._without_stray_markup(*pair), self._without_stray_markup(pair[1], pair[0])
            pair, mends = new, mends + (Mend.MARKUP,) * (new != pair)
        source_form, target_form = self.forms
        new = (
            unicodedata.normalize(source_form, pair[0]) if source_form else pair[0],
            unicodedata.normalize(target_form, pair[1]) if target_form else pair[1],
        )
        return new, mends if new == pair else (*mends, Mend.UNICODE_FORM)

    def _without_stray_markup(self, text: str, other: str) -> str:
        """What the other side has too belongs to the text, as in a program's messages."""
        shared = {tag["name"].lower() for tag in TAG.finditer(other) if tag["name"]}
        bare = TAG.sub(
            lambda tag: tag[0] if f"{tag['name']}".lower() in shared else " " * bool(tag["block"]), text
        )
        if not self._keeps_escapes:
            bare = ENTITY.sub(
                lambda entity: entity[0] if entity[0] in other else html.unescape(entity[0]), bare
            )
        return text if bare == text else re.sub("[ \n]+", " ", bare).strip()


def _decoded(text: str) -> str:
    from ftfy import fix_encoding  # most corpora never need it

    return fix_encoding(text)


def usual_form(lines: Sequence[str]) -> Form | None:
    """None if most lines are in neither, as with the order of marks in which some scripts are typed."""
    beyond_ascii = [line for line in lines if not line.isascii()]
    counts = {form: sum(unicodedata.is_normalized(form, line) for line in beyond_ascii) for form in FORMS}
    form = max(FORMS, key=counts.__getitem__)
    return form if 2 * counts[form] >= len(beyond_ascii) else None


def is_broken(text: str) -> bool:
    """Of mended text: something of it is lost."""
    return "â€" in text or bool(NO_TEXT.search(text))


def spelling_key(text: str) -> str:
    """The same for a sentence in any case, Unicode form, tokenisation, punctuation and markup."""
    bare = html.unescape(TAG.sub("", text) if "<" in text else text)
    return NOT_SPELLING.sub("", unicodedata.normalize("NFKC", bare).casefold()) or text.strip()
