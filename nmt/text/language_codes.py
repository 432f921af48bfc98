"""Look-ups of ISO 639's codes and names. langcodes is slow to import, so it is loaded only when needed."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

WORDS = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
COMMON = frozenset(WORDS["common"].split())
CODE = re.compile(r"([a-z]{2,3})((?:[-_@][a-z0-9]{1,8})*)")  # en, en-gb, zho_hans, ca-valencia, sr@latin
_USUAL_SUBTAGS = re.compile(r"(?:[-_](?:[a-z]{2}|\d{2,3}))*(?:@\w+)?")
_NEWER = {"tok"}  # than langcodes' copy of the registry
_MODIFIERS = {"latin": "latn", "cyrillic": "cyrl"}  # gettext's


class LanguageTag(NamedTuple):
    language: str  # its shortest code
    subtags: frozenset[str] = frozenset()  # script, region and variants, in lower case


@lru_cache(maxsize=4096)
def tag_of_code(code: str) -> LanguageTag | None:
    """For any registered code, in any case. Most words of three letters are one."""
    if not (match := CODE.fullmatch(code.lower())):
        return None
    language, rest = match.groups()
    subtags = frozenset(_MODIFIERS.get(part, part) for part in re.findall(r"[^-_@]+", rest))
    if (language in COMMON or language in _NEWER) and _USUAL_SUBTAGS.fullmatch(rest):
        return LanguageTag(language, subtags)
    import langcodes

    if not langcodes.tag_is_valid(language if _USUAL_SUBTAGS.fullmatch(rest) else code.partition("@")[0]):
        return None
    if language not in COMMON:
        found = langcodes.Language.get(language)
        language = (found if len(found.language or "") == 2 else found.prefer_macrolanguage()).language or ""
    return LanguageTag("tl" if language == "fil" else language, subtags) if language else None


def standard_code(code: str) -> str:
    """As XML formats want it: `pt-BR` for `pt_br`, and `de` for `deu`. A name of the user's own stays."""
    tag = tag_of_code(code) if code.lower() not in ("src", "tgt", "trg") else None
    if not tag:
        return code
    language, *subtags = re.split("[-_@]", code.lower())
    subtags = [_MODIFIERS.get(part, part) for part in subtags]
    cased = [{2: part.upper(), 4: part.title()}.get(len(part), part) for part in subtags]
    return "-".join([tag.language if len(tag.language) == 2 else language, *cased])


def gettext_code(code: str) -> str:
    """`pt_BR` for `pt-br`."""
    return standard_code(code).replace("-", "_")


def tag_of_name(name: str, written_in: str) -> LanguageTag | None:
    """For a language's whole name. `written_in` is a code, or `und` for any language."""
    code = _look_up(name, "language", written_in)
    return tag_of_code(code) if code else None


def subtag_of_name(name: str) -> str | None:
    """`br` for Brazil, and `hans` for Simplified."""
    code = _look_up(name, "territory", "und") or _look_up(name, "script", "en")
    return code and code.lower()


def is_widespread(language: str) -> bool:
    """Whether it is one of the 700 or so whose speakers CLDR counts, among the 8,000 that have a code."""
    if len(language) == 2:
        return True
    from language_data.population_data import LANGUAGE_SPEAKING_POPULATION

    return language in LANGUAGE_SPEAKING_POPULATION


def usual_script(tag: LanguageTag) -> str | None:
    """In lower case, as `latn`; None where the language is too rare to tell."""
    if written := [subtag for subtag in tag.subtags if len(subtag) == 4 and subtag.isalpha()]:
        return written[0]
    if not is_widespread(tag.language):
        return None
    import langcodes

    region = next((subtag.upper() for subtag in tag.subtags if len(subtag) == 2), None)
    script = langcodes.Language.make(tag.language, territory=region).maximize().script
    return script and script.lower()


def _look_up(name: str, category: str, written_in: str) -> str | None:
    """langcodes' own `find` also takes any word that starts with a name, such as Germany."""
    from language_data.names import normalize_name

    found = _names(category, written_in).get(normalize_name(name))
    return found[0].decode() if found else None


@cache
def _names(category: str, written_in: str) -> Any:
    from language_data.names import load_trie
    from language_data.util import data_filename

    file = data_filename(f"trie/{written_in}/name_to_{category}.marisa")
    return load_trie(file) if Path(file).is_file() else {}
