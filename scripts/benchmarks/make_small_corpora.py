"""Makes the small corpora that the automatic settings and `nmt boost` are measured on.

    python scripts/benchmarks/make_small_corpora.py M all.en-fr.tmx FOLDER

FOLDER/multi30k-N has the first N pairs of Multi30k, and in mono.en the English of the others.
FOLDER/tico-N has N random French-English pairs of TICO-19. Each has the same validation set at every size.
"""

import argparse
import shutil
from pathlib import Path

from fine_tuning import split

MULTI30K_SIZES, TICO_SIZES, TICO_VALID = (1_000, 3_000, 10_000), (1_000, 2_500), 400


def first_of_multi30k(multi30k: Path, pairs: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = {
        side: (multi30k / f"train.{side}").read_bytes().splitlines(keepends=True) for side in ("de", "en")
    }
    for side in lines:
        (folder / f"train.{side}").write_bytes(b"".join(lines[side][:pairs]))
        for name in ("valid", "test"):
            shutil.copyfile(multi30k / f"{name}.{side}", folder / f"{name}.{side}")
    (folder / "mono.en").write_bytes(b"".join(lines["en"][pairs:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("multi30k", "tico", "folder"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    for pairs in MULTI30K_SIZES:
        first_of_multi30k(given.multi30k, pairs, given.folder / f"multi30k-{pairs}")
    for pairs in TICO_SIZES:
        split(given.tico, "fr", {"valid": TICO_VALID, "train": pairs}, given.folder / f"tico-{pairs}")


if __name__ == "__main__":
    main()
