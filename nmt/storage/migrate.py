"""Upgrades what an earlier nmt stored, as it is opened. No other module asks what made a run or a model.

A run stores every setting and resumes with those, so defaults, presets and built-in recipes may change
freely. Only a new setting needs a row here.
"""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.config.settings import nest
from nmt.corpus.manifests import Manifest, digest, load_manifest

if TYPE_CHECKING:
    from nmt.data.survey import Survey

# Each setting that a stored run or model may lack, with the value at which nmt behaves as it did without it.
ADDED_SETTINGS: dict[str, object] = {
    "training.copy_share": 0.0,
    "training.phrase_share": 0.0,
    "validation.raw": True,
    "vocab.extend": False,
    "vocab.source_units": "subwords",
    "vocab.target_units": "subwords",
    "training.replay": 0.0,
    "training.ranking": False,
    "vocab.stand_ins": False,
    "data.clean": False,
    "data.keep_mt": True,
    "data.language_tags": [],
    "data.both_ways": False,
    "data.related": [],
    "speed.whole_pass": False,  # it draws other dropout masks
    "training.related_share": 0.7,
}
# A checkpoint or a student that names no built-in recipe shows it by how its description begins.
RECIPE_DESCRIPTIONS = {
    "cpu": "A small model for your own files, in about ten minutes",
    "demo": "Learns a synthetic English-German grammar",
    "iwslt15": "IWSLT 2015 English to Vietnamese on a GPU",
    "multi30k": "Multi30k German to English on a GPU",
    "multi30k-tok": "Tokenised Multi30k English to German on a GPU",
    "speed": "The model of the speed benchmarks",
}
# A run that was begun with these presets gets their name among its fingerprints, and keeps it as it resumes.
EARLIER_PRESETS = Path(__file__).with_name("presets-0.1.0.csv")


def upgraded_card(card: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `model.json`."""
    config = _upgraded_config(card)
    return {**card, **{name: config[name] for name in ("model", "search") if name in card}}


def upgraded_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """The record in a checkpoint."""
    fields = {name: value for name, value in header.items() if name != "baseline"}
    if "recipe" not in header:
        fields["fingerprints"] = header["fingerprints"] | {"presets": EARLIER_PRESETS.name}
        if "baseline" in header:
            fields["recipe"] = next(iter(header["baseline"]["recipes"]), None)
        else:
            fields["recipe"] = recipe_described_by(header["config"]["description"])
    return fields | {"config": _upgraded_config(header["config"]), "card": upgraded_card(header["card"])}


def earlier_preset(
    fingerprints: Mapping[str, str], pairs: int, device_type: str, for_words: bool
) -> dict[str, float]:
    """What the nmt that made a run chose for it, by dotted name. Empty if that is what this one chooses."""
    if fingerprints.get("presets") != EARLIER_PRESETS.name:
        return {}
    rows = csv.DictReader(EARLIER_PRESETS.read_text("ascii").splitlines())
    kind = device_type, "words" if for_words else "text"
    row = next(r for r in rows if (r["device"], r["reads"]) == kind and pairs <= float(r["most_pairs"]))
    return {key: float(value) for key, value in row.items() if "." in key}


def recipe_described_by(description: str) -> str | None:
    return next((name for name, start in RECIPE_DESCRIPTIONS.items() if description.startswith(start)), None)


def has_files_of(header: Mapping[str, Any], data_folder: Path, found: "Survey") -> bool:
    """Whether a survey read the very bytes that the run was trained on. `header` is as stored."""
    if "files" in header["fingerprints"]:
        return bool(found.files_fingerprint == header["fingerprints"]["files"])
    key = digest(header["config"]["data"], found.checksums, version=1)  # of the run's first survey
    return load_manifest(Manifest, data_folder / "survey.json", key) is not None


def _upgraded_config(stored: Mapping[str, Any]) -> dict[str, Any]:
    config = nest(ADDED_SETTINGS)
    for name, value in stored.items():
        is_section = isinstance(value, dict) and name in config
        config[name] = config[name] | value if is_section else value
    return config
