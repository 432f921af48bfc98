"""Numbers, placeholders, warnings and the cost of the stages, for a German to English model.

    python scripts/benchmarks/real_text.py MODEL SOURCE REFERENCE

Numbers and placeholders take the place of words in the source's own lines. One is beside the right words if
a neighbour is the one that the word's translation has. Lines count only if the model translates that word.
The lists are model-written.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple
from unittest.mock import patch

from harness.report import argument_parser, exit_status
from harness.timing import timed
from nmt import Translation, Translator, evaluate
from nmt.search.searcher import Searcher
from nmt.storage.model_folder import load_model
from nmt.text.lines import read_lines
from nmt.translate.postprocess.checks import Checker

NOUNS = {
    "Mann": "man", "Frau": "woman", "Hund": "dog", "Junge": "boy", "Mädchen": "girl", "Kind": "child",
    "Ball": "ball", "Hut": "hat", "Tisch": "table", "Fahrrad": "bike", "Gitarre": "guitar", "Bank": "bench",
    "Gebäude": "building", "Baum": "tree", "Boot": "boat", "Straße": "street", "Strand": "beach",
    "Wasser": "water", "Schnee": "snow", "Kleid": "dress",
}  # fmt: skip
COUNTS = {"zwei": "two", "drei": "three", "vier": "four"}
NUMBERS = ["37", "4711", "12,5", "1.250.000", "14:30", "12.05.2026", "19,99 €", "2026", "0,75", "86 %", "007"]
PLACEHOLDERS = [
    "%s",
    "%1$s",
    "%(name)s",
    "{name}",
    "{0}",
    "{}",
    "{ $name }",
    "%{name}",
    "$NAME",
    ":name",
    "[X4X]",
]
TAGS = [("<b>", "</b>"), ('<a href="/x?y=1">', "</a>"), ('<g id="1">', "</g>"), ("<g0>", "</g0>")]
DATED = [
    "Am {} spielt eine Band auf einer Bühne.", "Ein Mann kauft ein Buch für {}.", "Der Zug fährt um {} Uhr.",
    "Der {}. Läufer rennt über die Straße.",
]  # fmt: skip
FILLINGS = [
    ["12.05.2026", "3.10.1990", "2026-12-24", "1/2/99"], ["12,99 €", "$5", "1.499,00 Euro", "£0.75"],
    ["14:30", "7.05", "23:59:59", "9"], ["1", "3", "21", "112"],
]  # fmt: skip
NEGATED = [
    "Der Mann trägt keinen Hut.", "Die Frau trägt keine Schuhe.", "Das Kind hat keinen Ball.",
    "Ein Mann ohne Hemd steht am Strand.", "Eine Frau ohne Schuhe sitzt auf einer Bank.",
    "Der Hund springt nicht.", "Die Kinder spielen nicht im Park.", "Der Junge schaut nicht in die Kamera.",
    "Ein Radfahrer ohne Helm fährt auf der Straße.", "Das Mädchen lächelt nicht.",
]  # fmt: skip
NEGATION = re.compile(r" ?\b(?:not|no|never)\b|n't\b|(?<=\bwith)out\b|\b\w+less ")


class Trial(NamedTuple):
    source: str
    inserted: Sequence[str]
    is_right: Callable[[str], bool]


def replaced(
    lines: Sequence[tuple[str, str]], words: dict[str, str], article: str, by: list[str]
) -> Iterator[Trial]:
    fillers = cycle(by)
    for source, plain in lines:
        for german, english in words.items():
            ours = re.findall(rf"(?i)\b{article}{german}\b", source)
            theirs = re.findall(
                rf"(?i)(^|\w+\W+)(?:an? |the )?\b{english}\b(\W*(?:is |are )?\w{{0,4}})", plain
            )
            if len(ours) == len(theirs) == 1 and not re.search(r"\d", source):
                yield _beside(source, ours[0], next(fillers), plain, english)
                break


def _beside(source: str, phrase: str, filler: str, plain: str, english: str) -> Trial:
    def neighbours(text: str, middle: str) -> list[str]:
        sides = re.split(middle, text, maxsplit=1, flags=re.I)
        before, after = (
            re.findall(r"\w+", re.sub(r"(?i)\b(an?|the|is|are)\b", "", s.lower())) for s in sides
        )
        return [f"<{''.join(before[-1:])[:4]}", f">{''.join(after[:1])[:4]}"]

    wanted = set(neighbours(plain, rf"\b{english}\b"))
    return Trial(
        source.replace(phrase, filler, 1),
        [filler],
        lambda output: not wanted.isdisjoint(neighbours(output, _pattern(filler))),
    )


def wrapped(lines: Sequence[tuple[str, str]]) -> Iterator[Trial]:
    for (source, plain), (opening, closing) in zip(lines, cycle(TAGS)):
        for german, english in reversed(NOUNS.items()):
            if len(re.findall(rf"\b{german}\b", source)) == len(re.findall(rf"\b{english}\b", plain)) == 1:
                around = re.compile(rf"{re.escape(opening)}(\S+ )?{english}( \S+)?{re.escape(closing)}")
                text = re.sub(rf"\b{german}\b", opening + german + closing, source)
                yield Trial(text, [opening, closing], around.search)  # type: ignore[arg-type]
                break


def _pattern(filler: str) -> str:
    """A number's separators may change."""
    if not filler[-1].isdigit() and not filler[0].isdigit():
        return re.escape(filler)
    return r"(?<!\d)" + r"[.,:/-]?".join(re.findall(r"\d+", filler)) + r"(?!\d)"


def report_kept(translator: Translator, name: str, trials: list[Trial], placed: bool = True) -> None:
    outputs = translator.translate([trial.source for trial in trials], protect=True)
    kept = [
        (trial, output)
        for trial, output in zip(trials, outputs, strict=True)
        if all(len(re.findall(_pattern(each), output)) == 1 for each in trial.inserted)
    ]
    right = sum(bool(trial.is_right(output)) for trial, output in kept)
    beside = f", {right / len(trials):.1%} beside the right words" if placed else ""
    print(f"{name}: {len(kept)} of {len(trials)} kept{beside}")


def report_warnings(path: str, translator: Translator, sources: list[str], found: list[Translation]) -> None:
    names = sorted(name for each in found for name in each.warnings)
    counts = ", ".join(f"{name} {names.count(name)}" for name in dict.fromkeys(names))
    share = sum(bool(each.warnings) for each in found) / len(found)
    print(f"Clean lines with a warning: {share:.1%} ({counts})")
    model = load_model(path)
    checker, subwords = Checker(model.profile(), model.word_table(), model.card.langs), model.vocabulary
    pairs = list(zip(sources, (each.text for each in found), strict=True))
    negated = [pair for pair in pairs if re.search(r"\b(nicht|kein\w*|ohne)\b", pair[0])]
    negated += zip(NEGATED, translator.translate(NEGATED), strict=True)
    cuts = {
        "a negation": [(source, NEGATION.sub("", output)) for source, output in negated],
        "a common noun": [
            (source, re.sub(rf" ?\b{english}\b", "", output))
            for source, output in pairs
            for german, english in NOUNS.items()
            if re.search(rf"\b{german}\b", source) and len(re.findall(rf"\b{english}\b", output)) == 1
        ],
    }
    for name, cut in cuts.items():
        sizes = [(len(subwords.source.encode([s])[0]), len(subwords.target.encode([o])[0])) for s, o in cut]
        warned = sum(bool(checker.of_text(*pair, size, "")) for pair, size in zip(cut, sizes, strict=True))
        print(f"With {name} cut from the output: {warned} of {len(cut)} warned ({warned / len(cut):.0%})")


def report_confidence(found: list[Translation], references: list[str]) -> None:
    order = sorted(range(len(found)), key=lambda index: found[index].confidence or 0)
    least, rest = (
        evaluate([found[at].text for at in part], [references[at] for at in part]).scores["chrf"].score
        for part in (order[: len(order) // 10], order[len(order) // 10 :])
    )
    print(f"chrF of the least sure tenth: {least:.1f}; of the rest: {rest:.1f}")


def seconds_without_search(work: Callable[[], object]) -> float:
    """The search's answers are recorded once, and then played back."""
    answer, answers = Searcher.answer, []

    def recorded(*arguments: Any) -> Any:
        answers.append(answer(*arguments))
        return answers[-1]

    with patch.object(Searcher, "answer", recorded):
        work()
    times = []
    for _ in range(9):
        with patch.object(Searcher, "answer", side_effect=answers):
            times.append(timed(work)[1].processor)
    return min(times)


def report_cost(translator: Translator, lines: list[str]) -> None:
    def cost(method: Callable[..., Any], text: list[str], **options: Any) -> float:
        return 1e6 * seconds_without_search(lambda: list(method(text, beam=1, **options))) / len(lines)

    raw = cost(translator.translate, lines, raw=True)
    print(f"Microseconds that the stages add to the {raw:.0f} of a raw line, without its search:")
    print(f"    text only: {cost(translator.translate, lines) - raw:.0f}")
    print(f"    with pieces, confidence and warnings: {cost(translator.search, lines) - raw:.0f}")
    for size in (10, len(lines)):
        joined = [" ".join(lines[start : start + size]) for start in range(0, len(lines), size)]
        print(
            f"    and for each of {size:,} sentences on a line: {cost(translator.search, joined) - raw:.0f}"
        )


def main() -> None:
    parser = argument_parser(__doc__)
    for name in ("model", "source", "reference"):
        parser.add_argument(name)
    parser.add_argument("--lines", type=int, help="use only the first")
    arguments = parser.parse_args()
    sources, references = (
        list(read_lines(path))[: arguments.lines] for path in (arguments.source, arguments.reference)
    )
    translator = Translator.load(arguments.model)
    found = [best for best, *_ in translator.search(sources)]
    lines = list(zip(sources, (each.text for each in found), strict=True))
    dated = [
        Trial(frame.format(each), [each.removesuffix(" Euro")], bool)
        for frame, fillings in zip(DATED, FILLINGS, strict=True)
        for each in fillings
    ]
    report_kept(translator, "Numbers", list(replaced(lines, COUNTS, "", NUMBERS)))
    report_kept(translator, "Dates, prices, times and ordinals", dated, placed=False)
    report_kept(translator, "Placeholders", list(replaced(lines, NOUNS, r"ein\w* ", PLACEHOLDERS))[:300])
    report_kept(translator, "Paired tags", list(wrapped(lines))[:300])
    report_warnings(arguments.model, translator, sources, found)
    report_confidence(found, references)
    report_cost(translator, [line for line in sources if line.endswith(".") and not re.search(r"\d", line)])


if __name__ == "__main__":
    sys.exit(exit_status(main))
