"""Languages as people name them in flags, column headers and file names."""

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from nmt.text.language_codes import (
    CODE,
    COMMON,
    WORDS,
    LanguageTag,
    is_widespread,
    subtag_of_name,
    tag_of_code,
    tag_of_name,
    usual_script,
)
from nmt.text.lines import COMPRESSED, InputFile

FILLER = re.compile(r"(?<![^\W_])(texts?|sentences?|segments?|phrases?)(?![^\W_])|[(（][^()（）]*[)）]")
FILE_KINDS = set(WORDS["file_kinds"].split())
NOT_CODES = FILE_KINDS | set(WORDS["not_codes"].split())
SIDES = {"src": 0, "source": 0, "tgt": 1, "trg": 1, "target": 1}
MOST_WORDS = 8  # in a column's name
MOST_DESCRIBING = 25  # words in a header's cell that is a sentence, as a form's question is
SENTENCE_MARK = re.compile(r"[.?!。？！؟।…]['\"»”)]*$|[.?!] \w")
_WORD = re.compile(r"[^\s_.,:：;?!/|()（）\[\]<>=→-]+")
_ASKS_FOR_TEXT = re.compile(
    r"\b(sentence|text|phrase|translat|version|original|source|target)", re.IGNORECASE
)
_DECIMAL_MARKS = dict.fromkeys(WORDS["decimal_comma"].split(), ",")
_DECIMAL_MARKS |= dict.fromkeys(WORDS["decimal_point"].split(), ".")
_LOWER_CASE_REGIONS = {"pt-br", "zh-cn", "zh-tw", "zh-hk", "en-us", "en-gb", "es-mx"}


class Closeness(IntEnum):
    NONE = 0
    MENTIONED = 1  # `de` and `German notes`
    LANGUAGE = 2  # `en` and `EN-GB`
    VARIETY = 3  # `en-GB` and `English (United Kingdom)`
    SAME = 4


class NameWord(NamedTuple):
    """A word of a file's name. A code with its region, script or variant is one."""

    text: str
    start: int
    end: int


def bare_name(name: str) -> str:
    """`Source text` and `text_en` without what every column has in common."""
    return FILLER.sub("", name.casefold()).strip(" _-:：*")


def words_of(name: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name))


def language_of(name: str) -> str | None:
    """The shortest code for `EN-GB`, `eng`, `Kikuyu` or `Source (English)`; None if it names no language.

    A rare language does not count, since its code or name is more often a word: see `any_language_of`.
    """
    tag = plain_tag(name) or _mentioned_tag(name)
    return tag.language if tag else None


def any_language_of(name: str) -> str | None:
    """For where a language is expected, so that `bzd` is Bribri."""
    tag = _any_tag(name)
    return tag.language if tag else None


def decimal_mark_of(name: str) -> str | None:
    """None if that is not known, or not the same in all of the language's countries."""
    tag = _any_tag(name)
    if not tag or not tag.subtags.isdisjoint(("ch", "li", "za")):
        return None
    return _DECIMAL_MARKS.get(tag.language)


def language_in_tag(tag: str) -> str | None:
    """`fr` for a source tag such as `<2fr>` or `>>fr<<`."""
    match = re.fullmatch(r"<2([\w@-]+)>|>>([\w@-]+)<<", tag)
    return code if match and tag_of_code(code := match[1] or match[2]) else None


def plain_tag(name: str) -> LanguageTag | None:
    """Of a name that is a language and no more, but for words such as `text` and a remark in brackets."""
    bare = bare_name(name)
    if not bare or bare in NOT_CODES or SENTENCE_MARK.search(bare) or bare.count(" ") >= MOST_WORDS:
        return None
    if tag := tag_of_code(bare):
        return tag if is_widespread(tag.language) else None
    if not (tag := _tag_of_name(bare)) or not is_widespread(tag.language):
        return None
    if remark := re.search(r"[(（]([^()（）]+)[)）]", name):
        coded = tag_of_code(remark[1].strip())
        if coded and coded.language == tag.language:
            return coded
        subtag = remark[1].lower() if len(remark[1]) == 2 else subtag_of_name(remark[1])
        return LanguageTag(tag.language, tag.subtags | {subtag}) if subtag else tag
    return tag


def _tag_of_name(name: str) -> LanguageTag | None:
    """Short names in other languages than English are too often words: `men` is Manx in one of them."""
    if name.isascii() and len(name) < 4:
        return None
    is_long = len(name) > 4 or not name.isascii()
    return tag_of_name(name, "en") or (tag_of_name(name, "und") if is_long else None)


@lru_cache(maxsize=4096)
def _mentioned_tag(name: str) -> LanguageTag | None:
    """The one language in a short name such as `German translation`, `Target (de)` or `title_de`."""
    words = words_of(name)
    if not 2 <= len(words) <= MOST_DESCRIBING:
        return None
    if len(words) > MOST_WORDS or SENTENCE_MARK.search(name):
        return _named_in_sentence(words) if _ASKS_FOR_TEXT.search(name) else None
    bracketed = filter(None, map(plain_tag, re.findall(r"[(（\[]([^()（）\[\]]+)[)）\]]", name)))
    found = list(bracketed) or list(_names_among(words)) or list(_codes_in(name))
    return found[0] if len({tag.language for tag in found}) == 1 else None


def _named_in_sentence(words: list[str]) -> LanguageTag | None:
    """Among so many words, only a name in English is no chance."""
    tags = (tag_of_name(word, "en") for word in words if len(word) > 3 and word.istitle())
    named = {tag for tag in tags if tag and is_widespread(tag.language)}
    return named.pop() if len(named) == 1 else None


def _names_among(words: list[str]) -> Iterator[LanguageTag]:
    start = 0
    while start < len(words):
        for count in (3, 2, 1):
            tag = _tag_of_name(" ".join(words[start : start + count]))
            if tag and is_widespread(tag.language):
                yield tag
                break
        start += count


def _codes_in(name: str) -> Iterator[LanguageTag]:
    """A code counts in capitals, as part of an identifier, or beside `source` or the like; not in `It is`."""
    words = name_words(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", "_", name).replace(":", " "))
    is_heading = " " not in name or re.search("source|target|translation|original", name, re.IGNORECASE)
    for word in (words[0], words[-1]) if words else ():
        tag = plain_tag(word.text) if CODE.fullmatch(word.text.lower()) else None
        in_capitals = word.text[:2].isupper() and not name.isupper()
        if tag and tag.language in COMMON and tag.language != "id" and (is_heading or in_capitals):
            yield tag


def _any_tag(name: str) -> LanguageTag | None:
    if name.lower() in ("src", "tgt", "trg"):
        return None
    bare = bare_name(name)
    rare_name = bare not in NOT_CODES and len(bare) > 3 and not SENTENCE_MARK.search(bare)
    tag = plain_tag(name) or _mentioned_tag(name) or tag_of_code(bare)
    return tag or (tag_of_name(bare, "en") if rare_name else None)


def as_code(name: str) -> str:
    """What a model calls the language: a code stays as it is, and a known name becomes its code."""
    name = name.strip()
    code = CODE.fullmatch(name.lower())
    if code and (not code[2] or tag_of_code(name)):
        return code[1] + name[len(code[1]) :]
    return any_language_of(name) or name


@lru_cache(maxsize=4096)
def closeness(wanted: str, name: str) -> Closeness:
    """How well `name` answers to `wanted`. `en-US` and `en-GB` do not match."""
    if wanted.strip().casefold().replace("_", "-") == name.strip().casefold().replace("_", "-"):
        return Closeness.SAME
    first, second = _any_tag(wanted), _any_tag(name)
    if not first or not second:  # a code of the user's own still has regions
        first, second = _unregistered_tag(wanted), _unregistered_tag(name)
    if not first or not second or first.language != second.language or not _compatible(first, second):
        return Closeness.NONE
    if not plain_tag(name) and _mentioned_tag(name):
        return Closeness.MENTIONED
    alike = first.subtags & second.subtags or first.subtags == second.subtags
    return Closeness.VARIETY if alike else Closeness.LANGUAGE


def _unregistered_tag(name: str) -> LanguageTag | None:
    code = CODE.fullmatch(name.strip().lower())
    return LanguageTag(code[1], frozenset(code[2][1:].split())) if code else None


def _compatible(first: LanguageTag, second: LanguageTag) -> bool:
    if first.subtags <= second.subtags or second.subtags <= first.subtags:
        return True
    script_and_region = sorted(map(len, (*first.subtags, *second.subtags))) == [2, 4]  # zh-Hans and zh-CN
    return script_and_region and usual_script(first) == usual_script(second)


def unpacked_name(path: InputFile) -> Path:
    """`train.de` for `corpus/train.de.gz`."""
    name = Path(path.name)
    return Path(name.stem) if name.suffix.lower() in COMPRESSED else name


def name_words(name: str) -> list[NameWord]:
    words: list[NameWord] = []
    for match in re.finditer(r"[^-_. /]+", name):
        word = NameWord(match[0], match.start(), match.end())
        if words and word.start == words[-1].end + 1 and name[word.start - 1] in "-_":
            joined = name[words[-1].start : word.end]
            if _is_subtag(word.text, joined):
                word = NameWord(joined, words.pop().start, word.end)
        words.append(word)
    return words


def _is_subtag(word: str, joined: str) -> bool:
    """`fr-CA` is one language, where `fr-ca` and `FR-CA` are two."""
    if not CODE.fullmatch(joined.lower()) or joined[:3].lower() in NOT_CODES:
        return False
    is_region = len(word) == 2 and word.isupper() and joined[:2].islower()
    likely = is_region or joined.lower() in _LOWER_CASE_REGIONS or len(word) >= 4 or word == "419"
    return likely and bool(tag_of_code(joined))


def language_in_name(path: InputFile) -> str | None:
    """`de` for `train.de`, `train.en-de.de.gz`, `film.de.srt` or `train_de.txt`."""
    name = unpacked_name(path)
    while name.suffix[1:].lower() in FILE_KINDS:
        name = Path(name.stem)
    words = name_words(name.name)
    last = words[-1].text if words else ""
    is_suffix = last == name.suffix[1:] and CODE.fullmatch(last.lower())
    return as_code(last) if is_suffix or plain_tag(last) else None


def in_other_languages(path: Path) -> list[Path]:
    """`old.en` beside `old.de`."""
    if not (own := language_in_name(path)):
        return []
    before, _, after = path.name.rpartition(own)
    return [each for each in path.parent.iterdir() if each.name == f"{before}{language_in_name(each)}{after}"]


def languages_of_files(source: InputFile, target: InputFile) -> tuple[str, str] | None:
    """Beside `train.en`, `train.tok` is Toki Pona."""
    names, found = [unpacked_name(source), unpacked_name(target)], [*map(language_in_name, (source, target))]
    if names[0].stem == names[1].stem and found.count(None) == 1:
        suffix = names[found.index(None)].suffix[1:]
        if suffix not in ("txt", "ref", "hyp", "out", "in") and any_language_of(suffix):
            found[found.index(None)] = suffix
    roles = [SIDES.get(name.suffix[1:].lower()) for name in names]
    if not any(found) and set(roles) == {0, 1}:  # `deu-eng/train.src` and `deu-eng/train.trg`
        named = languages_in_name(source) or languages_in_name(Path(str(source)).parent)
        return named and (named if roles[0] == 0 else (named[1], named[0]))
    return (found[0], found[1]) if found[0] and found[1] and found[0] != found[1] else None


def languages_in_name(path: InputFile, asked: Collection[str] = ()) -> tuple[str, str] | None:
    """(`en`, `de`) for `news.en-de.tsv`, `en_de.csv` or `en-to-de.txt`. What was `asked` for counts too."""
    name = re.sub(r"(?<=[A-Za-z]{2})(?:[-_ ]to[-_ ]|2)(?=[A-Za-z]{2})", "-", unpacked_name(path).name)
    given = {each.casefold() for each in asked}
    for part in name.split("."):
        for first, second in reversed(list(pairwise(words := name_words(part)))):
            texts = first.text, second.text
            if part[first.end] == " " or closeness(*texts):
                continue
            sure = [text.casefold() in given or bool(plain_tag(text)) for text in texts]
            other = texts[sure[0]].lower()
            # A rare code needs a known language beside it, and nothing else between the dots.
            if all(sure) or any(sure) and len(words) == 2 and other not in NOT_CODES and tag_of_code(other):
                return as_code(texts[0]), as_code(texts[1])
    return None
