"""Sets a boosted model's size and speed beside its teacher's, on the CPU.

    python scripts/benchmarks/teacher.py BOOSTED google-t5/t5-small test.en

They take turns on the same lines: the model as `nmt translate` runs it, and the
teacher as `nmt boost` does. Speed is in processor time, without loading.
"""

import sys
from functools import partial
from pathlib import Path
from statistics import median

from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import Ratio, take_turns, timed
from nmt import Translator
from nmt.boosting.original import read_original
from nmt.boosting.plan import SOURCE
from nmt.boosting.teacher import open_teacher
from nmt.storage.boost_record import ORIGINAL
from nmt.storage.model_folder import StoredModel


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("boosted", type=Path)
    parser.add_argument("teacher")
    parser.add_argument("text", type=Path)
    parser.add_argument("--lines", type=int, default=250)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    lines = given.text.read_text("utf-8").splitlines()[: given.lines]
    teacher = open_teacher(given.teacher, read_original(given.boosted / ORIGINAL), False, "cpu")
    student = sum(weight.size for weight in StoredModel(given.boosted).weight_arrays().values())
    loaders = [teacher.engines[SOURCE].load, lambda: Translator.load(given.boosted, device="cpu").translate]

    def seconds(side: int) -> float:
        """Loaded anew, so that nothing is remembered from the round before."""
        return timed(partial(loaders[side](), lines))[1].processor

    times = take_turns([partial(seconds, 0), partial(seconds, 1)], given.rounds)
    print(header(processor_name(), "Parameters", "Lines a second", "Speed"))
    for name, size, own in zip(
        ("teacher", "student"), (teacher.record.parameters, student), times, strict=True
    ):
        print(row(name, f"{size:,}", f"{len(lines) / median(own):,.0f}", Ratio.of(times[0], own)))


if __name__ == "__main__":
    sys.exit(exit_status(main))
