"""A translator's loop on a test set, and the time of a repaired line beside a plain one.

python scripts/benchmarks/translation_memory.py RUN SOURCE REFERENCE --units 1000 1000000

loop   Each line is translated, and its reference is then saved as a correction.
time   The memory has a near match of each line, among units that are made of the text's words.
"""

import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from harness.report import argument_parser, exit_status, header, row
from harness.timing import timed
from nmt import Translation, Translator, evaluate
from nmt.formats.reader import Pair
from nmt.formats.tables import tsv_header, tsv_row
from nmt.storage.card import read_card
from nmt.text.lines import read_lines
from nmt.translate.corrections import CorrectionsFile

TURN = 20  # lines, after which the two that are timed change places


def looped(translator: Translator, pairs: list[Pair], langs: Pair, folder: Path) -> Iterator[Translation]:
    file = CorrectionsFile(folder / "corrections.tmx")
    for source, reference in pairs:
        yield next(translator.search([source], corrections=file.path))[0]
        file.add([(source, reference)], langs)


def report_loop(translator: Translator, pairs: list[Pair], langs: Pair, folder: Path) -> None:
    sources, references = map(list, zip(*pairs, strict=True))
    systems = {
        "`--no-memory`": [each[0] for each in translator.search(sources, no_memory=True)],
        "no flags": [each[0] for each in translator.search(sources)],
        "with the loop": list(looped(translator, pairs, langs, folder)),
    }
    print(header("Translation", "BLEU", "chrF", "Characters to retype", "Lines from a memory"))
    for name, found in systems.items():
        texts = [each.text for each in found]
        scores = evaluate(texts, references, lang=langs[1]).scores
        retyped = sum(map(Levenshtein.distance, texts, references))
        helped = sum(each.origin != "machine" for each in found)
        print(
            row(
                name, *(f"{scores[each].score:.2f}" for each in ("bleu", "chrf")), f"{retyped:,}", str(helped)
            )
        )


def write_memory(path: Path, pairs: list[Pair], langs: Pair, units: int) -> None:
    rng, lines = random.Random(1), [[side.split() for side in pair] for pair in pairs]
    words = [[word for pair in lines for word in pair[side]] for side in (0, 1)]

    def varied(pair: list[list[str]], share: float) -> Pair:
        """The words at the same places of both sides are others."""
        places = [rng.random() for _ in range(max(round(share * len(pair[0])), 1))]
        changed = [{int(place * len(side)) for place in places} for side in pair]
        source, target = (
            " ".join(
                rng.choice(words[side]) if at in changed[side] else word for at, word in enumerate(pair[side])
            )
            for side in (0, 1)
        )
        return source, target

    with path.open("w", encoding="utf-8") as file:
        file.write(tsv_header(langs))
        file.writelines(tsv_row(varied(rng.choice(lines), 2)) for _ in range(units - len(lines)))
        file.writelines(tsv_row(varied(pair, 0)) for pair in lines)


def report_time(
    translator: Translator, pairs: list[Pair], langs: Pair, folder: Path, sizes: list[int]
) -> None:
    def search(lines: list[str], at_once: bool, **options: Any) -> list[Translation]:
        calls = [lines] if at_once else [[line] for line in lines]
        return [each[0] for call in calls for each in translator.search(call, no_memory=True, **options)]

    print(header("Units", "Read and indexed, in plain lines", "Repaired", "One line a call", "In batches"))
    for units in sizes:
        write_memory(path := folder / f"{units}.tsv", pairs, langs, units)
        _, reading = timed(partial(search, ["not in it"], True, memory=path))
        seconds, repaired = defaultdict[tuple[bool, bool], float](float), 0
        for start in range(0, len(pairs), TURN):
            lines, at_once = [source for source, _ in pairs[start : start + TURN]], start % (2 * TURN) > 0
            for memory in None, path:
                found, taken = timed(partial(search, lines, at_once, memory=memory))
                seconds[at_once, bool(memory)] += taken.processor
                repaired += sum(each.origin == "repaired" for each in found)
        ratios = (f"{seconds[each, True] / seconds[each, False]:.2f}×" for each in (False, True))
        plain = 2 * seconds[False, False] / len(pairs)
        print(row(f"{units:,}", f"{reading.processor / plain:,.0f}", f"{repaired / len(pairs):.0%}", *ratios))


def main() -> None:
    parser = argument_parser(__doc__)
    for name in "model", "source", "reference":
        parser.add_argument(name)
    parser.add_argument("--units", type=int, nargs="*", default=[1000, 1_000_000])
    arguments = parser.parse_args()
    pairs = list(zip(read_lines(arguments.source), read_lines(arguments.reference), strict=True))
    translator, langs = Translator.load(arguments.model, device="cpu"), read_card(arguments.model).langs
    with tempfile.TemporaryDirectory() as folder:
        report_loop(translator, pairs, langs, Path(folder))
        print()
        report_time(translator, pairs, langs, Path(folder), arguments.units)


if __name__ == "__main__":
    sys.exit(exit_status(main))
