"""Where the path of a file of messages names its language."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nmt.text.language_codes import CODE, standard_code
from nmt.text.languages import name_words, plain_tag

PLACE = "\0"
_ANDROID = re.compile(r"(?<![^/])values(?:-([a-z]{2,3}(?:-r[A-Z]{2})?|b\+[\w+]+))?(?=/[^/]+\.xml\Z)")


def split_at_languages(paths: Sequence[str], asked: Collection[str] = ()) -> list[tuple[str, str]]:
    """Each path with `PLACE` for its language, if it has one, and the language. A base file's is empty.

    Of several such places, that counts in which most of the paths differ.
    """
    places = [list(_places(path, asked)) or [(path, "")] for path in paths]
    shared = Counter(pattern for own in places for pattern, _ in own)
    return [max(own, key=lambda place: (shared[place[0]], place[1] in asked)) for own in places]


def _places(path: str, asked: Collection[str]) -> Iterator[tuple[str, str]]:
    if found := _ANDROID.search(path):
        language = (found[1] or "").removeprefix("b+").replace("+", "-").replace("-r", "-")
        yield f"{path[: found.start()]}values-{PLACE}{path[found.end() :]}", language
    if found := re.search(r"[^/]+(?=\.lproj/)", path):
        yield path[: found.start()] + PLACE + path[found.end() :], found[0].removeprefix("Base")
    stem, dot, suffix = path.rpartition(".")
    words = {
        name: re.sub(f"(?<![^/]){re.escape(name)}(?=/)", PLACE, path) for name in path.split("/")[-2::-1]
    }
    words |= {word.text: stem[: word.start] + PLACE + dot + suffix for word in name_words(stem)[-1:]}
    for word, pattern in words.items():
        if word in asked or (CODE.fullmatch(word.lower()) and plain_tag(word)):
            yield pattern, word
    if suffix == "properties":
        yield f"{stem}_{PLACE}.{suffix}", ""


def languages_apart(one: object, other: object) -> tuple[str, str]:
    """Of two paths that differ only in a language."""
    first, second = split_at_languages([Path(os.path.abspath(str(each))).as_posix() for each in (one, other)])
    return (first[1], second[1]) if first[0] == second[0] and first[1] != second[1] else ("", "")


def base_language(named: Collection[str], wanted: tuple[str, str] | None) -> str:
    """That of `values` or `app.properties` is English, unless English is among its translations."""
    return "en" if "en" not in named else wanted[0] if wanted and wanted[0] not in named else ""


def in_language(pattern: str, language: str) -> str:
    """Each platform spells a region in its own way."""
    code = standard_code(language)
    if f"values-{PLACE}/" in pattern:
        is_plain = re.fullmatch(r"\w+(-[A-Z]{2})?", code)
        code = code.replace("-", "-r") if is_plain else f"b+{code.replace('-', '+')}"
    elif pattern.endswith((f"_{PLACE}.properties", ".arb", "/messages.json")):
        code = code.replace("-", "_")
    return pattern.replace(PLACE, code)
