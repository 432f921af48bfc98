"""JoeyNMT, with the same architecture and size as OpenNMT-py."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from joeynmt import prediction, training
from joeynmt.config import parse_global_args

from side_by_side.checkpoints import save_in_half_precision
from side_by_side.corpus import PeerSubwords, read_split
from side_by_side.plan import BEAM, DROPOUT, LABEL_SMOOTHING, SEED, SOURCE, TARGET, Plan
from side_by_side.translation import LoadedModel

FIRST_RATE, LAST_RATE = 1e-3, 2e-4
NEVER = 10**9


def _slots(plan: Plan) -> int:
    """It does not sort by length, so a larger batch holds more padding. Fitted on Multi30k."""
    return round(plan.batch_tokens * 2.56 * (plan.batch_tokens / 4096) ** 0.12)


def _settings(plan: Plan, fp16: bool, rate_decay: float = 1.0) -> dict[str, Any]:
    folder = plan.scratch / "joeynmt"
    folder.mkdir(exist_ok=True)
    side = {"level": "word", "max_length": 100, "voc_file": str(plan.scratch / "vocabulary.txt")}
    stack = {"type": "recurrent", "rnn_type": "lstm", "num_layers": plan.layers, "dropout": DROPOUT}
    return {
        "name": "benchmark",
        "model_dir": str(folder),
        "use_cuda": plan.on_gpu,
        "fp16": fp16,
        "random_seed": SEED,
        "data": {
            "train": str(plan.scratch / "train"),
            "dev": str(plan.scratch / "valid"),
            "dataset_type": "plain",
            "src": side | {"lang": SOURCE},
            "trg": side | {"lang": TARGET},
        },
        "testing": {
            "beam_size": BEAM,
            "beam_alpha": 1.0,
            "batch_type": "sentence",
            "batch_size": plan.peer_batch,
            "eval_metrics": ["bleu"],
        },
        "training": {
            "optimizer": "adam",
            "learning_rate": FIRST_RATE / rate_decay,  # it decays once before the first epoch
            "learning_rate_min": 1e-8,
            "scheduling": "exponential",
            "decrease_factor": rate_decay,
            "clip_grad_norm": None
            if fp16
            else 5.0,  # it would clip fp16 gradients while they are still scaled
            "label_smoothing": LABEL_SMOOTHING,
            "normalization": "tokens",
            "batch_type": "token",
            "batch_size": _slots(plan),
            "epochs": NEVER,
            "logging_freq": 50,
            "validation_freq": NEVER,
            "shuffle": True,
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "normal",
            "embed_init_weight": 0.1,
            "bias_initializer": "zeros",
            "lstm_forget_gate": 1.0,
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": {
                **stack,
                "hidden_size": plan.width // 2,
                "bidirectional": True,
                "embeddings": {"embedding_dim": plan.width},
            },
            "decoder": {
                **stack,
                "hidden_size": plan.width,
                "hidden_dropout": DROPOUT,
                "input_feeding": True,
                "attention": "bahdanau",
                "init_hidden": "bridge",
                "embeddings": {"embedding_dim": plan.width},
            },
        },
    }


def train(plan: Plan, before_update: Callable[[Any, int], None]) -> None:
    update = training.TrainManager._train_step

    def watched_update(trainer: Any, batch: Any) -> Any:
        before_update(trainer, int(batch.ntokens))
        return update(trainer, batch)

    training.TrainManager._train_step = watched_update
    targets = PeerSubwords(plan).split(read_split(plan, "train")[1])
    epochs = plan.steps * plan.batch_tokens / sum(len(line.split()) + 1 for line in targets)
    rate_decay = (LAST_RATE / FIRST_RATE) ** (1 / max(1, int(epochs)))
    training.train(rank=0, world_size=None, cfg=_settings(plan, plan.on_gpu, rate_decay), skip_test=True)


def save(trainer: Any, path: Path) -> None:
    save_in_half_precision({"model_state": trainer.model.state_dict()}, path)


def load(plan: Plan, path: Path) -> LoadedModel:
    settings = _settings(plan, fp16=False)  # its search fails in fp16
    settings["testing"]["load_model"] = str(path)
    options = parse_global_args(settings, mode="translate")
    model, _, _, stream = prediction.prepare(options, rank=0, mode="translate")

    def translate(lines: list[str]) -> list[str]:
        stream.reset_cache()
        for line in lines:
            stream.set_item(line)
        _, _, outputs, *_ = prediction.predict(
            model, stream, options.device, options.n_gpu, args=options.test, autocast=options.autocast
        )
        return outputs

    return LoadedModel(translate, sum(weight.numel() for weight in model.parameters()))
