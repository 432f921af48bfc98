"""Synthetic test sets, and sacreBLEU's own command line to check against."""

import json
import random
import subprocess
import sys

WORDS = "the a Dog cat sees finds old, small house. Tree river's 3.5 über green (red) near far".split()


def sentences(count, seed=0, longest=14):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(4, longest))) for _ in range(count)]


def garbled(lines, chance, seed=0):
    """Replaces or drops each word with the given chance."""
    rng = random.Random(seed)
    return [
        " ".join(
            " ".join(
                rng.choice([*WORDS, "", ""]) if rng.random() < chance else word for word in line.split()
            ).split()
        )
        for line in lines
    ]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def sacrebleu(*words):
    command = [sys.executable, "-m", "sacrebleu", *words, "--width", "8", "--format", "json", "--quiet"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
