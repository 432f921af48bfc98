"""Writes nmt/spans/number_words.tsv from CLDR's rules for spelling numbers. Needs `pip install unicode-rbnf`.

Reading the rules themselves would add a tenth of a second to every start.
"""

import re
from collections.abc import Callable

from unicode_rbnf import RbnfEngine  # type: ignore[import-not-found, unused-ignore]

from nmt.spans.number_words import JOINING, WORDS_FILE, NumberWords

HEADER = """\
# Each language's number words and their values, as written by scripts/write_number_words.py.
# From the Unicode CLDR, copyright Unicode, Inc., under the Unicode License v3: https://www.unicode.org/license.txt
"""
# These leave no spaces around a number word, or have short ones that mostly mean other things.
LEFT_OUT = {"ja", "km", "ko", "lo", "my", "th", "vi", "yue", "zh"}


def squeezed(form: str) -> str:
    return re.sub(r"[\s\xad-]", "", form)


def values_of(forms: Callable[[int], set[str]]) -> dict[str, int]:
    """Only the words that the others do not add up to."""
    values: dict[str, int] = {}
    for scale in (100, 1000):
        for times in (1, 2, 5):
            for whole in map(squeezed, sorted(forms(times * scale))):
                factors = [each for each in map(squeezed, forms(times)) if whole.startswith(each)]
                if len(stem := whole.removeprefix(max(factors, key=len, default=whole))) > 2:
                    values.setdefault(stem, scale)
        for first, *rest in map(str.split, sorted(forms(scale + 2))):  # ciento dos, and not cien dos
            if rest and first not in forms(1) and len(first) > 2:
                values.setdefault(first, scale)
    for number in (*range(1, 102), *range(200, 1001, 100)):
        for form in sorted(forms(number)):
            first, *inner, last = form.split() if " " in form else (form, "")
            if number > 20 and len(inner) == 1 and len(inner[0]) < 4 and {first, last} <= values.keys():
                values.setdefault(inner[0], JOINING)
            if NumberWords(values).find(form) != [(0, len(form), number)] and squeezed(form):
                values.setdefault(squeezed(form), number)
    return values


def row_of(language: str) -> str:
    engine = RbnfEngine.for_language(language)

    def forms(number: int) -> set[str]:
        texts = engine.format_number(number).text_by_ruleset.values()
        return {text.lower().replace("\xad", "") for text in texts if not re.search(r"[\d=]", text)}

    values = values_of(forms) | ({"and": JOINING} if language == "en" else {})
    words, spelled = NumberWords(values), {n: engine.format_number(n).text for n in range(2, 10_000, 37)}
    texts = {number: text.replace("\xad", "") for number, text in spelled.items()}
    if any(words.find(text) not in ([], [(0, len(text), number)]) for number, text in texts.items()):
        return ""  # its numbers are built in another way, and would be misread
    return f"{language}\t{' '.join(f'{word}={value}' for word, value in values.items())}\n"


if __name__ == "__main__":
    languages = [each for each in RbnfEngine.get_supported_languages() if "_" not in each]
    rows = (row_of(language) for language in languages if language not in LEFT_OUT)
    WORDS_FILE.write_text(HEADER + "".join(rows), "utf-8")
