"""nmt: trained by its command line and read from its own metrics, then timed through its Python API."""

import json
import shutil
import time
from functools import partial
from itertools import count, takewhile
from typing import Any

import torch

import nmt
from nmt.config.schema import ModelConfig
from nmt.model.network import Network
from nmt.storage.model_folder import load_model
from side_by_side.corpus import read_split, text_file, write_lines
from side_by_side.plan import BEAM, DROPOUT, LABEL_SMOOTHING, SEED, SOURCE, TARGET, Plan
from side_by_side.processes import run_python
from side_by_side.results import Progress, Results, Training, Validation, record, steady_speed
from side_by_side.speed_recipe import measure_speed_recipe
from side_by_side.translation import LoadedModel, time_translation

SLOTS_PER_TOKEN = {"cuda": 1.15, "cpu": 1.1}  # on Multi30k; a batch's size counts its longer side
WIDTH_STEP = 16
FEW_LINES = 8  # nmt always validates at the end; this is all it gets when BLEU is not measured


def measure_nmt(plan: Plan) -> None:
    if plan.trains:
        record(plan.results, "nmt", _train(plan))
    if "translate" in plan.measures:
        path = plan.nmt_model or plan.kept_model("nmt")
        translate = partial(nmt.Translator.load(path, device=plan.device).translate, beam=BEAM)
        model = LoadedModel(translate, _parameters(load_model(path).network))
        record(plan.results, "nmt", time_translation(plan, model))
    if "recipe" in plan.measures:
        measure_speed_recipe(plan)


def _train(plan: Plan) -> Training:
    run, recipe = plan.scratch / "nmt", plan.scratch / "nmt.yaml"
    recipe.write_text(json.dumps(_recipe(plan), ensure_ascii=False), encoding="utf-8")  # JSON is YAML
    overrides = [word for setting in plan.nmt_settings for word in ("--set", setting)]
    launched = time.time()
    run_python(plan, "nmt", ["-m", "nmt", "train", str(recipe), "--out", str(run), *overrides], {})
    shutil.copytree(run / "best", plan.kept_model("nmt"), dirs_exist_ok=True)
    with (run / "metrics.jsonl").open(encoding="utf-8") as file:
        return _figures(plan, [json.loads(line) for line in file], launched)


def _recipe(plan: Plan) -> dict[str, object]:
    measures_bleu = "bleu" in plan.measures
    valid_files = [
        str(write_lines(plan.scratch / f"nmt-valid.{lang}", lines if measures_bleu else lines[:FEW_LINES]))
        for lang, lines in zip((SOURCE, TARGET), read_split(plan, "valid"), strict=True)
    ]
    return {
        "seed": SEED,
        "device": plan.nmt_device,
        "data": {
            "train": [{"files": [str(text_file(plan, "train", lang)) for lang in (SOURCE, TARGET)]}],
            "valid": {"files": valid_files},
            "langs": [SOURCE, TARGET],
        },
        "vocab": {"size": plan.pieces},
        "model": _model(plan, _width(plan)).model_dump(),
        "optimizer": {"learning_rate": 2e-3},
        "training": {
            "steps": plan.steps,
            "max_time": plan.max_time,
            "batch_tokens": round(plan.batch_tokens * SLOTS_PER_TOKEN[plan.device]),
            "label_smoothing": LABEL_SMOOTHING,
            # A log line waits for the GPU, but costs a CPU nothing.
            "log_every": max(1, min(50, plan.steps // 5)) if plan.on_gpu else 1,
        },
        "validation": {
            "every": plan.validate_every if measures_bleu else plan.steps,
            "stop_at_bleu": plan.target_bleu if measures_bleu else None,
        },
        "search": {"beam": BEAM},
    }


def _model(plan: Plan, width: int) -> ModelConfig:
    return ModelConfig(width=width, encoder_layers=plan.layers, decoder_layers=plan.layers, dropout=DROPOUT)


def _width(plan: Plan) -> int:
    """The peers' width or, for equal parameters, the least at which nmt is as large as they are."""
    peers = [found.parameters for name, found in Results.read(plan.results).training.items() if name != "nmt"]
    if not (plan.equal_parameters and peers):
        return plan.width
    with torch.device("meta"):
        widths = count(WIDTH_STEP, WIDTH_STEP)
        return next(
            width for width in widths if _parameters(Network(_model(plan, width), plan.pieces)) >= max(peers)
        )


def _parameters(network: Network) -> int:
    return sum(weight.numel() for weight in network.parameters())


def _figures(plan: Plan, rows: list[dict[str, Any]], launched: float) -> Training:
    start = next(row for row in rows if row["kind"] == "start")
    logged = [row for row in rows if row["kind"] == "train"]
    history = [Progress(row["step"], row["seconds"], row["tokens"]) for row in logged]
    before_validation = [row for row in takewhile(lambda row: row["kind"] != "valid", rows) if row in logged]
    validated = [row for row in rows if row["kind"] == "valid" and "bleu" in plan.measures]
    return Training(
        parameters=start["parameters"],
        arithmetic=start["path"],
        steps=history[-1].step,
        seconds=history[-1].seconds,
        tokens_per_update=history[-1].tokens / history[-1].step,
        tokens_per_second=steady_speed(history),
        seconds_to_first_update=start["time"] - launched,
        peak_memory=max(row["peak_memory"] for row in before_validation or logged),
        target_bleu=plan.target_bleu,
        validations=[Validation(row["step"], row["seconds"], row["bleu"]) for row in validated],
    )
