"""nmt alone: whole commands of the `speed` recipe by the wall clock, and translation with its model."""

import json
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

import nmt
from side_by_side.corpus import read_split, text_file
from side_by_side.plan import BEAM, SOURCE, TARGET, Plan
from side_by_side.processes import run_python
from side_by_side.results import Command, Results
from side_by_side.translation import LoadedModel, time_translation

VARIANTS = ("training.batch_tokens=4096", "training.batch_tokens=16384", "validation.stop_at_bleu=42")


def measure_speed_recipe(plan: Plan) -> None:
    """Each variant runs twice, first with an empty cache of kernels."""
    results = Results.read(plan.results)
    for number, setting in enumerate(VARIANTS):
        run, kernels = plan.scratch / "speed", plan.scratch / f"kernels{number}"
        cold, warm = (_train(plan, setting, run, kernels) for _ in range(2))
        results.commands[setting] = warm.model_copy(update={"cold_seconds": cold.whole_seconds})
        if setting == VARIANTS[0]:
            shutil.copytree(run / "best", plan.kept_speed_model, dirs_exist_ok=True)
        results.write(plan.results)
    translator = nmt.Translator.load(plan.kept_speed_model, device=plan.device)
    translate = partial(translator.translate, beam=BEAM, raw=True)
    everything = {"translate_split": "train", "translate_lines": len(read_split(plan, "train")[0])}
    model = LoadedModel(translate, results.commands[VARIANTS[0]].parameters)
    results.raw_translation = time_translation(plan.model_copy(update=everything), model)
    results.write(plan.results)


def _train(plan: Plan, setting: str, run: Path, kernels: Path) -> Command:
    shutil.rmtree(run, ignore_errors=True)
    words = ["train", "speed", "--out", str(run), "--device", plan.nmt_device]
    for split in ("train", "valid"):
        words += [f"--{split}", *(str(text_file(plan, split, lang)) for lang in (SOURCE, TARGET))]
    words += [word for each in (*plan.nmt_settings, setting) for word in ("--set", each)]
    launched = time.time()
    run_python(plan, "speed", ["-m", "nmt", *words], {"TRITON_CACHE_DIR": str(kernels)})
    ended = time.time()
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_bytes().splitlines()]
    return command_figures(rows, launched, ended)


def command_figures(rows: list[dict[str, Any]], launched: float, ended: float) -> Command:
    start, trained = rows[0], [row for row in rows if row["kind"] == "train"][-1]
    return Command(
        parameters=start["parameters"],
        tokens=trained["tokens"],
        bleu=max(row["bleu"] for row in rows if row["kind"] == "valid"),
        peak_memory=trained["peak_memory"],
        start_seconds=start["time"] - launched,
        training_seconds=trained["seconds"],
        validation_seconds=rows[-1]["time"] - start["time"] - trained["seconds"],
        ending_seconds=ended - rows[-1]["time"],
    )
