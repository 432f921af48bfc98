"""Which settings may change when a run resumes, and which would make it another run."""

import json
from contextlib import suppress
from pathlib import Path

from nmt.config.schema import Config, ModelConfig
from nmt.config.settings import PATH_SETTINGS, all_values
from nmt.data.survey import Survey
from nmt.errors import UsageError
from nmt.files import sha256_of
from nmt.model.card import read_card
from nmt.run.checkpoints import Checkpoint

SHAPE = tuple(f"model.{name}" for name in ModelConfig.model_fields if name not in ("dropout", "word_dropout"))
FIXED = (
    "seed",
    "data.synthetic",
    "data.max_length",
    "data.max_ratio",
    "data.holdout",
    "vocab.size",
    "vocab.shared",
    *SHAPE,
    "optimizer.name",
    "validation.tokenize",  # these two would make new scores incomparable with the best so far
    "validation.lowercase",
)
ADVICE = "Use another --out for a new run, with --init {} to start from this one's best model"


def fingerprints(config: Config, found: Survey) -> dict[str, str]:
    """Files are known by their content, so a run resumes after they, or it, have moved."""
    values = all_values(config)
    return {"data": found.fingerprint} | {key: _fingerprint(key, values[key]) for key in PATH_SETTINGS}


def check_settings(checkpoint: Checkpoint, config: Config) -> None:
    old, new = all_values(checkpoint.record.config), all_values(config)
    refused = [key for key in FIXED if old[key] != new[key]]
    refused += [
        key
        for key in PATH_SETTINGS
        if old[key] != new[key] and _fingerprint(key, new[key]) != checkpoint.record.fingerprints[key]
    ]
    differences = [_change(key, old[key], new[key]) for key in refused]
    mixes = [
        [(corpus.weight, corpus.tag) for corpus in c.data.train] for c in (checkpoint.record.config, config)
    ]
    if mixes[0] != mixes[1]:
        differences.append("data.train has other corpora, weights or tags")
    if differences:
        raise _refusal(checkpoint, "; ".join(differences))


def check_data(checkpoint: Checkpoint, found: Survey) -> None:
    if found.fingerprint != checkpoint.record.fingerprints["data"]:
        raise _refusal(checkpoint, "the data (data.train, data.valid) is not the text that it was trained on")
    record = checkpoint.record
    if found.data.langs != record.config.data.langs and found.data.langs and found.langs != record.card.langs:
        raise _refusal(checkpoint, _change("data.langs", record.card.langs, found.langs))


def changes(before: Config, after: Config) -> list[str]:
    old, new = all_values(before), all_values(after)
    unremarkable = ("description", "device", "data.train", "data.valid", *PATH_SETTINGS)  # at most moved
    return [
        _change(key, old[key], new[key]) for key in old if old[key] != new[key] and key not in unremarkable
    ]


def _refusal(checkpoint: Checkpoint, cause: str) -> UsageError:
    run = checkpoint.path.parent.parent
    return UsageError(f"cannot resume the run in {run}: {cause}. {ADVICE.format(run)}")


def _change(key: str, old: object, new: object) -> str:
    return f"{key} was {json.dumps(old, ensure_ascii=False)} and is now {json.dumps(new, ensure_ascii=False)}"


def _fingerprint(key: str, path: str | None) -> str:
    if path is None:
        return ""
    with suppress(OSError, UsageError):  # whoever needs the file reports it
        if key == "training.init":
            return " ".join(sorted(read_card(path).checksums.values()))
        return sha256_of(Path(path))
    return "unreadable"
