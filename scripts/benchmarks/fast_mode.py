"""What `--fast` costs a German to English model: BLEU, numbers and names, beside fp32 on the CPU.

    python scripts/benchmarks/fast_mode.py MODEL valid.de valid.en

The text's numbers, and its names, are those that stand in both source and reference; a name is capitalised
inside the sentence. Each name is also respelled, and the lists of `copying.py` add unseen items.
An item is kept if it is in the translation as a word of its own.
"""

import re
import sys
from collections.abc import Iterator, Sequence

import regex

from copying import NUMBERS, PEOPLE, PLACES, all_cases, items
from harness.report import argument_parser, exit_status, header, row
from nmt import Translator, evaluate
from nmt.scoring.robustness import INNER_NAME, respelled
from nmt.text.lines import read_lines

NUMBER = regex.compile(r"\b\d+\b")

Item = tuple[str, str]  # a source, and a number or name in it


def has(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def all_items(sources: Sequence[str], references: Sequence[str]) -> dict[str, list[Item]]:
    found = {}
    for kind, pattern in {"Numbers": NUMBER, "Names": INNER_NAME}.items():
        found[f"{kind} in the text"] = [
            (source, word)
            for source, reference in zip(sources, references, strict=True)
            for word in sorted(set(pattern.findall(source)) & set(pattern.findall(reference)))
        ]
    found["Those names, respelled"] = [
        (re.sub(rf"\b{name}\b", respelled(name), source), respelled(name))
        for source, name in found["Names in the text"]
    ]
    framed = [source for cases in all_cases().values() for source, _ in cases]
    for kind, words in {"numbers": items(NUMBERS), "names": items(PEOPLE) + items(PLACES)}.items():
        found[f"Unseen {kind}"] = [(source, word) for source in framed for word in words if has(source, word)]
    return found


def comparison(
    exact: Translator, fast: Translator, sources: list[str], references: list[str], raw: bool
) -> Iterator[str]:
    groups = all_items(sources, references)
    lines = list(dict.fromkeys([*sources, *(source for group in groups.values() for source, _ in group)]))
    outputs = [dict(zip(lines, each.translate(lines, raw=raw), strict=True)) for each in (exact, fast)]
    bleu = [
        evaluate([output[line] for line in sources], references, lang="en", metrics=["bleu"])
        .scores["bleu"]
        .score
        for output in outputs
    ]
    yield header("`--raw`" if raw else "", "Items", "fp32", "`--fast`", "Lost by `--fast`")
    yield row("BLEU", f"{len(sources):,}", f"{bleu[0]:.2f}", f"{bleu[1]:.2f}", f"{bleu[0] - bleu[1]:.2f}")
    losses = []
    for name, group in groups.items():
        kept = [{item for item in group if has(output[item[0]], item[1])} for output in outputs]
        losses += sorted(lost := kept[0] - kept[1])
        yield row(name, len(set(group)), len(kept[0]), len(kept[1]), len(lost))
    yield ""
    for source, word in losses:
        yield f"Lost {word}: {outputs[0][source]} -> {outputs[1][source]}"


def main() -> None:
    parser = argument_parser(__doc__)
    for name in ("model", "source", "reference"):
        parser.add_argument(name, metavar=name.upper())
    arguments = parser.parse_args()
    sources, references = (list(read_lines(path)) for path in (arguments.source, arguments.reference))
    exact, fast = (Translator.load(arguments.model, device="cpu", fast=fast) for fast in (False, True))
    for raw in (False, True):
        print(*comparison(exact, fast, sources, references, raw), sep="\n")


if __name__ == "__main__":
    sys.exit(exit_status(main))
