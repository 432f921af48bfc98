"""The settings for a run without a recipe, by the corpus's size and the device."""

from typing import NamedTuple


class Preset(NamedTuple):
    most_pairs: float
    vocabulary: int
    width: int
    layers: int
    dropout: float
    rdrop: float
    batch_tokens: int
    learning_rate: float
    epochs: int


PRESETS = {
    "cuda": [Preset(float("inf"), 8000, 256, 2, 0.3, 0, 4096, 4e-3, 30)],
    "cpu": [Preset(float("inf"), 4000, 128, 1, 0.1, 0, 1024, 6e-3, 6)],
}


def choose_settings(pairs: int, device_type: str) -> dict[str, dict[str, object]]:
    preset = next(preset for preset in PRESETS[device_type] if pairs <= preset.most_pairs)
    return {
        "vocab": {"size": preset.vocabulary},
        "model": {"width": preset.width, "dropout": preset.dropout},
        "training": {"batch_tokens": preset.batch_tokens, "epochs": preset.epochs},
    }
