"""Times Marian's training on the CPU, at the size and batch of the `cpu` recipe.

    pip install --target PEERS pymarian
    python scripts/benchmarks/marian_training.py PEERS train.de train.en --threads 2

Its model is a layer-norm LSTM with attention and one tied vocabulary. The first third of the updates is left
out. Set the rate beside that of `training_speed.py`, from the same machine.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import run_command
from training_speed import recipe_settings

PROGRESS = re.compile(r"Time ([\d.]+)s : ([\d.]+) words/s")  # its words are target pieces


def options(folder: Path, threads: int, updates: int) -> dict[str, object]:
    recipe, vocabulary = recipe_settings(), folder / "pieces.spm"
    model, pieces = recipe["model"], recipe["vocab"]["size"]
    return {
        "type": "s2s",
        **dict.fromkeys(["enc-cell", "dec-cell"], "lstm"),
        **dict.fromkeys(["dim-emb", "dim-rnn"], model["width"]),
        **dict.fromkeys(["layer-normalization", "tied-embeddings-all", "quiet"], True),
        "enc-depth": model["encoder_layers"],
        "dec-depth": model["decoder_layers"],
        "dec-cell-base-depth": 1,
        "dropout-rnn": model["dropout"],
        "label-smoothing": 0.1,
        "cost-type": "ce-mean-words",
        "vocabs": [vocabulary] * 2,
        "dim-vocabs": [pieces] * 2,
        "mini-batch-words": recipe["training"]["batch_tokens"],
        "maxi-batch": 1000,
        "cpu-threads": threads,
        "after": f"{updates}u",
        "disp-freq": updates // 3,
        "model": folder / "model.npz",
        "log": folder / "log",
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("text", type=Path, nargs=2)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--updates", type=int, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        words: list[object] = [sys.executable, "-m", "pymarian", "train", "--train-sets", *given.text]
        for key, value in options(Path(name), given.threads, given.updates).items():
            words += [f"--{key}", *(value if isinstance(value, list) else [] if value is True else [value])]
        run_command(
            list(map(str, words)), os.environ | {"PYTHONPATH": str(given.peers), "OMP_NUM_THREADS": "1"}
        )
        timed = PROGRESS.findall(Path(name, "log").read_text(errors="replace"))[1:]
    rate = sum(float(spent) * float(each) for spent, each in timed) / sum(float(spent) for spent, _ in timed)
    print(
        header(processor_name(), "Target tokens/s"),
        row(f"Marian; threads: {given.threads}", f"{rate:,.0f}"),
        sep="\n",
    )


if __name__ == "__main__":
    sys.exit(exit_status(main))
