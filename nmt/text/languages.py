"""Languages as people name them in column headers and file names."""

import re
from functools import lru_cache
from pathlib import Path

from nmt.text.lines import COMPRESSED

# A code, then its other names. Any language can be used; these are recognised without being told.
_NAMES = """
af afr afrikaans; am amh amharic; ar ara arb arabic العربية; as asm assamese; ay aym aymara;
az aze azerbaijani; be bel belarusian; bg bul bulgarian; bm bam bambara; bn ben bengali; bo bod tibetan;
br bre breton; bs bos bosnian; ca cat catalan català; cs ces cze czech čeština; cy cym welsh cymraeg;
da dan danish dansk; de deu ger german deutsch allemand alemán; ee ewe; el ell gre greek ελληνικά;
en eng english englisch anglais inglés; eo epo esperanto; es spa spanish español spanisch espagnol;
et est estonian eesti; eu eus basque euskara; fa fas persian farsi; ff ful fula; fi fin finnish suomi;
fo fao faroese; fr fra fre french français französisch francés; ga gle irish gaeilge; gd gla gaelic;
gl glg galician; gn grn guarani; gu guj gujarati; ha hau hausa; he heb hebrew עברית; hi hin hindi हिन्दी;
hr hrv croatian hrvatski; ht hat haitian; hu hun hungarian magyar; hy hye armenian; id ind indonesian;
ig ibo igbo; is isl icelandic; it ita italian italiano; iu iku inuktitut; ja jpn japanese 日本語;
jv jav javanese; ka kat georgian; kk kaz kazakh; km khm khmer; kn kan kannada; ko kor korean 한국어;
ku kur kurdish; ky kir kyrgyz; la lat latin; lb ltz luxembourgish; lg lug luganda; ln lin lingala; lo lao;
lt lit lithuanian; lv lav latvian; mg mlg malagasy; mi mri maori; mk mkd macedonian; ml mal malayalam;
mn mon mongolian; mr mar marathi; ms msa malay; mt mlt maltese; my mya burmese; nb nob bokmål;
ne nep nepali; nl nld dut dutch nederlands; nn nno nynorsk; no nor norwegian norsk; ny nya chichewa;
oc oci occitan; om orm oromo; or ori odia; pa pan punjabi; pl pol polish polski; ps pus pashto;
pt por portuguese português; qu que quechua; ro ron romanian română; ru rus russian русский;
rw kin kinyarwanda; sa san sanskrit; sd snd sindhi; se sme; si sin sinhala; sk slk slovak;
sl slv slovene slovenian; sn sna shona; so som somali; sq sqi albanian; sr srp serbian; st sot sesotho;
sv swe swedish svenska; sw swa swh swahili kiswahili; ta tam tamil; te tel telugu; tg tgk tajik;
th tha thai; ti tir tigrinya; tk tuk turkmen; tl tgl tagalog; tn tsn setswana; tr tur turkish türkçe;
tt tat tatar; tw twi; ug uig uyghur; uk ukr ukrainian українська; ur urd urdu; uz uzb uzbek;
vi vie vietnamese; wo wol wolof; xh xho xhosa; yi yid yiddish; yo yor yoruba;
zh zho chi cmn chinese mandarin 中文; zu zul zulu
"""
CODES = {name: entry.split()[0] for entry in _NAMES.split(";") for name in entry.split()}
CODE = re.compile(r"([a-z]{2,3})((?:[-_](?:[a-z]{2}|[a-z]{4}|\d{2,3}))*)")  # en, en-gb, zho_hans
FILLER = re.compile(r"(?<![^\W_])(texts?|sentences?|segments?|phrases?)(?![^\W_])|\([^()]*\)")
FILE_KINDS = {"txt", "src", "tgt", "trg", "ref", "hyp", "tok", "bpe", "raw", "dev", "val", "tst", "out", "in"}


def bare_name(name: str) -> str:
    """`Source text` and `text_en` without what every column has in common."""
    return FILLER.sub("", name.casefold()).strip(" _-")


@lru_cache(maxsize=1024)
def language_of(name: str) -> str | None:
    """The two-letter code for `EN-GB`, `eng` or `English text`; None if it names no known language."""
    name = bare_name(name)
    code = CODE.fullmatch(name)
    return CODES.get(code[1] if code else name)


def as_code(name: str) -> str:
    """What a model calls the language: a code stays as it is, and a known name becomes its code."""
    if code := CODE.fullmatch(name.strip().lower()):
        return code[1] + name.strip()[len(code[1]) :]
    return language_of(name) or name


@lru_cache(maxsize=1024)
def closeness(wanted: str, name: str) -> int:
    """2 for the same name, 1 for the same language (`en` and `EN-GB`, not `en-US` and `en-GB`), else 0."""
    wanted, name = (text.strip().casefold().replace("_", "-") for text in (wanted, name))
    if wanted == name:
        return 2
    first, second = CODE.fullmatch(wanted), CODE.fullmatch(name)
    if first and second and first[2] and second[2] and first[2] != second[2]:
        return 0
    language = language_of(wanted) or (first and first[1])
    return int(bool(language) and language == (language_of(name) or (second and second[1])))


def unpacked_name(path: Path) -> Path:
    """`train.de` for `corpus/train.de.gz`."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)


def language_in_name(path: Path) -> str | None:
    """`de` for `train.de`, `train.en-de.de.gz` or `train_de.txt`."""
    name = unpacked_name(path)
    while name.suffix[1:].lower() in FILE_KINDS:
        name = Path(name.stem)
    if CODE.fullmatch(name.suffix[1:].lower()):
        return as_code(name.suffix[1:])
    last_word = re.split("[-_. ]", name.name)[-1]
    return as_code(last_word) if language_of(last_word) else None


def languages_in_name(path: Path) -> tuple[str, str] | None:
    """(`en`, `de`) for `news.en-de.tsv`."""
    for part in re.split("[_. ]", path.name.lower()):
        words = part.split("-")[-2:]
        if len(words) == 2 and all(map(language_of, words)):
            return as_code(words[0]), as_code(words[1])
    return None
