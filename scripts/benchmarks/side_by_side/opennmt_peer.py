"""OpenNMT-py: an LSTM with additive attention, input feeding and tied embeddings, trained with Adam."""

import resource
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import yaml
from onmt.bin import train as train_command
from onmt.bin import translate as translate_command
from onmt.inference_engine import InferenceEnginePY
from onmt.trainer import Trainer
from onmt.utils.parse import ArgumentParser

from side_by_side.checkpoints import save_in_half_precision
from side_by_side.corpus import read_split
from side_by_side.plan import BEAM, DROPOUT, LABEL_SMOOTHING, SEED, SOURCE, TARGET, Plan
from side_by_side.translation import LoadedModel

SLOTS_PER_TOKEN = 1.53  # on Multi30k; its batch size counts padding and the longer side
NEVER = 10**9


def _settings(plan: Plan) -> dict[str, object]:
    files = {
        "path_src": str(plan.scratch / f"train.{SOURCE}"),
        "path_tgt": str(plan.scratch / f"train.{TARGET}"),
    }
    pairs = len(read_split(plan, "train")[0])
    return {
        "data": {"corpus_1": files},
        "src_vocab": str(plan.scratch / "vocabulary.txt"),
        "src_vocab_size": plan.pieces,
        "share_vocab": True,
        "save_model": str(plan.scratch / "opennmt"),
        "seed": SEED,
        **({"gpu_ranks": [0]} if plan.on_gpu else {}),
        "model_dtype": "fp16" if plan.on_gpu else "fp32",
        "encoder_type": "brnn",
        "decoder_type": "rnn",
        "rnn_type": "LSTM",
        "layers": plan.layers,
        "hidden_size": plan.width,  # half of it in each direction of the encoder
        "word_vec_size": plan.width,
        "input_feed": 1,
        "global_attention": "mlp",
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "dropout": [DROPOUT],
        "label_smoothing": LABEL_SMOOTHING,
        "optim": "adam",
        "learning_rate": 1e-3,
        "learning_rate_decay": 0.5,
        "start_decay_steps": plan.steps // 2 + 1,
        "decay_steps": plan.steps // 8 + 1,
        "max_grad_norm": 5,
        "normalization": "tokens",
        "batch_type": "tokens",
        "batch_size": round(plan.batch_tokens * SLOTS_PER_TOKEN),
        "batch_size_multiple": 8,
        # Its loaders repeat the corpus, so a bucket larger than a loader's share would hold pairs twice.
        "bucket_size": min(7000, pairs // max(1, plan.peer_workers)),
        "num_workers": plan.peer_workers,
        "prefetch_factor": 100,
        "train_steps": NEVER,
        "valid_steps": NEVER,
        "save_checkpoint_steps": NEVER,
    }


def train(plan: Plan, before_update: Callable[[Any, int], None]) -> None:
    update = Trainer._gradient_accumulation

    def watched_update(trainer: Any, batches: list, tokens: int, *statistics: Any) -> None:
        end_marks = sum(len(batch["tgt"]) for batch in batches)  # which its own count leaves out
        before_update(trainer, tokens + end_marks)
        update(trainer, batches, tokens, *statistics)

    Trainer._gradient_accumulation = watched_update
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # each prefetched tensor holds a file open; macOS refuses "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    config = plan.scratch / "opennmt.yaml"
    config.write_text(yaml.safe_dump(_settings(plan)), encoding="utf-8")
    train_command.train(train_command._get_parser().parse_known_args(["-config", str(config)])[0])


def save(trainer: Any, path: Path) -> None:
    trainer.model_saver.save(trainer.optim.training_step)
    written = Path(f"{trainer.model_saver.base_path}_step_{trainer.optim.training_step}.pt")
    checkpoint = torch.load(written, map_location="cpu", mmap=True)
    save_in_half_precision(checkpoint | {"optim": None}, path)
    written.unlink()


def load(plan: Plan, path: Path) -> LoadedModel:
    flags = {
        "model": path,
        "src": plan.scratch / f"valid.{SOURCE}",  # required, and never read
        "output": plan.scratch / "opennmt.out",
        "beam_size": BEAM,
        "length_penalty": "avg",
        "batch_type": "sents",
        "batch_size": plan.peer_batch,
        "precision": "fp16" if plan.on_gpu else "fp32",
        "gpu": 0 if plan.on_gpu else -1,
    }
    options = translate_command._get_parser().parse_args(
        [f"--{name}={value}" for name, value in flags.items()]
    )
    ArgumentParser.validate_translate_opts(options)
    ArgumentParser._get_all_transform_translate(options)
    ArgumentParser._validate_transforms_opts(options)
    ArgumentParser.validate_translate_opts_dynamic(options)
    engine = InferenceEnginePY(options)
    # Loading unties the embeddings, which must still count once.
    weights = dict(engine.translator.model.named_parameters())
    embeddings = {name for name in weights if "emb_luts" in name or name == "generator.weight"}
    parameters = sum(weights[name].numel() for name in [*weights.keys() - embeddings, embeddings.pop()])
    return LoadedModel(lambda lines: [best for best, *_ in engine.infer_list(lines)[1]], parameters)
