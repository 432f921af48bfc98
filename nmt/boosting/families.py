"""How each family of pretrained translation models names its languages, and is told which to write."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from nmt.formats.reader import Pair
from nmt.text.language_codes import LanguageTag, tag_of_code, usual_script
from nmt.text.languages import any_language_of

MODEL_TYPES = ("m2m_100", "nllb-moe", "marian", "t5")  # NLLB is built as M2M-100 is, and MADLAD as T5
# Languages that these models name by another code than their usual one.
ALIASES = {"ns": "nso", "nb": "no", "pbt": "ps", "quy": "qu", "fuv": "ff"}
FEWEST_TO_COUNT = 9  # languages, from which an error no longer lists them


class Prompt(NamedTuple):
    codes: Pair  # the model's own names for the two languages
    prefix: str = ""  # of the source text
    first_token: int | None = None  # of the translation; the tokeniser then marks the source's language


class KnownLanguages(NamedTuple):
    sources: list[str]
    targets: list[str]
    prompt: Callable[[Pair], Prompt | None]  # by its own codes

    def prompt_for(self, langs: Pair) -> Prompt | None:
        source, target = own_code(langs[0], self.sources), own_code(langs[1], self.targets)
        return self.prompt((source, target)) if source and target else None

    def described(self) -> str:
        reads, writes = (
            " ".join(sorted(set(codes)))
            if len(set(codes)) < FEWEST_TO_COUNT
            else f"{len(set(codes))} languages"
            for codes in (self.sources, self.targets)
        )
        return f"it reads {reads}, and writes {writes}" if reads and writes else "it names no language"


def languages_of(config: dict[str, Any], tokeniser: Any, card: str) -> KnownLanguages:
    """`card` is the text of the model's README."""
    vocabulary = tokeniser.get_vocab()

    def codes_in(pattern: str, texts: Iterable[str] = vocabulary) -> list[str]:
        return [found[1] for text in texts if (found := re.fullmatch(pattern, text))]

    if config["model_type"] == "marian":  # OPUS-MT needs a tag only if it has several targets
        sources, targets = (_opus_codes(side, tokeniser, card) for side in ("source", "target"))
        tags = codes_in(r">>(\w+)<<")
        return KnownLanguages(
            sources, tags or targets, lambda pair: Prompt(pair, f">>{pair[1]}<< " if tags else "")
        )
    if hasattr(tokeniser, "get_lang_id"):  # M2M-100
        codes = list(tokeniser.lang_code_to_id)
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, "", tokeniser.get_lang_id(pair[1])))
    if config["model_type"] != "t5":  # NLLB
        codes = codes_in(r"([a-z]{3}_[A-Z][a-z]{3})")
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, "", vocabulary[pair[1]]))
    if codes := codes_in(r"<2([a-z]{2,3}(?:_[A-Z]\w+)?)>"):  # MADLAD, whose <2CA> is Canada and not Catalan
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, f"<2{pair[1]}> "))
    prompts = {
        (found[1], found[2]): Prompt((found[1], found[2]), task.get("prefix", ""))
        for name, task in (config.get("task_specific_params") or {}).items()
        if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", name))
    }
    return KnownLanguages([pair[0] for pair in prompts], [pair[1] for pair in prompts], prompts.get)


def _opus_codes(side: str, tokeniser: Any, card: str) -> list[str]:
    """The tokeniser may name only a group, such as `ROMANCE` or `mul`, whose members the card lists."""
    listed = re.findall(rf"^[*-]\W*{side} language(?:s|\(s\))?\W*:(.*)", card, re.IGNORECASE | re.MULTILINE)
    names = re.split(r"[\s,+]+", " ".join([getattr(tokeniser, f"{side}_lang") or "", *listed]))
    return [name for name in names if name[:2].islower() and tag_of_code(name)]


def own_code(language: str, codes: Iterable[str]) -> str | None:
    """The nearest of `codes`: `zho_Hant` for `zh-TW`. A script that `language` spells out must agree."""
    wanted = _tag(language) if any_language_of(language) else None
    if not wanted:
        return None
    script, found = usual_script(wanted), []
    for code in codes:
        if (tag := _tag(code)) and tag.language == wanted.language:
            is_other_script = usual_script(tag) not in (script, None)
            if not (is_other_script and script in wanted.subtags):
                is_other_code = re.split("[-_]", code)[0] != re.split("[-_]", language.lower())[0]
                found.append((is_other_script, is_other_code, len(tag.subtags ^ wanted.subtags), code))
    return min(found)[-1] if found else None


def _tag(code: str) -> LanguageTag | None:
    tag = tag_of_code(ALIASES.get(code, code))
    return tag and tag._replace(language=ALIASES.get(tag.language, tag.language))
