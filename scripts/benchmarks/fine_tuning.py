"""What fine-tuning a German to English run of Multi30k gains, and what it forgets.

    python scripts/benchmarks/fine_tuning.py domain RUN deu.txt FOLDER --old-test test.de test.en
    python scripts/benchmarks/fine_tuning.py language RUN all.en-fr.tmx FOLDER

`domain` takes 300 German-English pairs of Tatoeba, and `language` 1,000 French-English pairs of TICO-19.
No training has a recipe. The runs stay in FOLDER, so the same command goes on.
"""

import random
import sys
from collections.abc import Mapping
from pathlib import Path

import nmt
from harness.report import argument_parser, exit_status
from nmt.corpus.corpora import corpora_at
from nmt.formats.reader import ReadOptions
from nmt.scoring.metrics import Scorer

TATOEBA = {"train": 300, "valid": 1000, "test": 1000}  # `valid` is for choosing defaults; no run is given it
TICO = {"train": 1000, "valid": 200, "test": 1000}


def split(corpus: Path, source: str, sizes: Mapping[str, int], folder: Path) -> dict[str, list[Path]]:
    """Random parts, of which no two share a source or a target."""
    read = corpora_at([corpus], ReadOptions(columns=(1, 2)))[0].open()  # Tatoeba has English first
    pairs = [(text, english) for english, text in read.pairs]
    random.Random(1).shuffle(pairs)
    pairs = [(text, target) for target, text in {t: s for s, t in dict(pairs).items() if s and t}.items()]
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: [folder / f"{name}.{source}", folder / f"{name}.en"] for name in sizes}
    for name, size in sizes.items():
        part, pairs = pairs[:size], pairs[size:]
        for side, path in enumerate(files[name]):
            path.write_text("".join(f"{pair[side]}\n" for pair in part), encoding="utf-8")
    return files


def scores(model: Path, files: list[Path]) -> str:
    sources, references = (path.read_text(encoding="utf-8").removesuffix("\n").split("\n") for path in files)
    translations, scorer = nmt.Translator.load(model).translate(sources), Scorer("en")
    bleu, chrf = (scorer.measure(n, translations, [references]).corpus_score() for n in ("bleu", "chrf"))
    return f"BLEU {bleu.score:.1f}, chrF {chrf.score:.1f}"


def new_domain(parent: Path, corpus: Path, folder: Path, old_test: list[Path]) -> None:
    files = split(corpus, "de", TATOEBA, folder)
    for name, settings in {"default": {}, "no-replay": {"training.replay": 0}}.items():
        nmt.train(train=files["train"], init=parent, out=folder / name, settings=settings)
    for run in (parent, folder / "default", folder / "no-replay"):
        print(f"{run}: Multi30k {scores(run, old_test)}; Tatoeba {scores(run, files['test'])}")


def new_language(parent: Path, corpus: Path, folder: Path) -> None:
    files = split(corpus, "fr", TICO, folder)
    for name, init in {"from-nothing": None, "default": parent}.items():
        result = nmt.train(train=files["train"], valid=files["valid"], init=init, out=folder / name)
        print(f"{result.folder}: {scores(result.folder, files['test'])}")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("what", choices=["domain", "language"])
    for name in ("parent", "corpus", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--old-test", nargs=2, type=Path, help="Multi30k's test set, for `domain`")
    given = parser.parse_args()
    if given.what == "language":
        new_language(given.parent, given.corpus, given.folder)
    elif given.old_test:
        new_domain(given.parent, given.corpus, given.folder, given.old_test)
    else:
        parser.error("`domain` needs --old-test")


if __name__ == "__main__":
    sys.exit(exit_status(main))
