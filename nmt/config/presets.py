"""The settings for a run without a recipe, by its text and its device."""

from math import inf
from typing import NamedTuple


class TextSize(NamedTuple):
    pairs: int
    length: float  # about how many pieces a pair's longer side has
    alphabet: int  # different characters
    borrowed: float = 0.0  # reversed and related pairs, for each of these


class Preset(NamedTuple):
    most: float  # pieces on the longer sides; for a model of words, pairs
    vocabulary: int
    width: int
    layers: int
    dropout: float
    weight_decay: float
    rdrop: float
    batch_tokens: int
    learning_rate: float
    warmup: int
    average: float
    epochs: int
    steps: int  # the run ends at this or at `epochs`, whichever comes first


NARROWEST_IN_BF16 = 128
LONG_SENTENCES = 22  # pieces, from which attention takes long to form at the full rate
CALMER = 2 / 3  # the share of the rate that they get
BORROWED_TIME = 0.8  # that a borrowed pair gets, of an own pair's: the two teach each other
PRESETS = {
    "cuda": [
        Preset(300_000, 4_000, 256, 1, 0.4, 0.1, 2.5, 1024, 4e-3, 200, 0.998, 100, 10_000),
        Preset(1_200_000, 8_000, 256, 2, 0.3, 0.1, 2.5, 4096, 5e-3, 200, 0.998, 120, 11_000),
        Preset(12_000_000, 8_000, 512, 2, 0.2, 0.1, 2.5, 8192, 3e-3, 200, 0.998, 24, 20_000),
        Preset(inf, 32_000, 1024, 2, 0.1, 0.1, 0.0, 16_384, 1.5e-3, 1000, 0.999, 25, 150_000),
    ],
    "cpu": [
        Preset(60_000, 2_000, 128, 1, 0.15, 0.3, 0.0, 768, 8e-3, 200, 0.998, 40, 4_000),
        Preset(300_000, 4_000, 128, 1, 0.2, 0.1, 0.0, 1536, 6e-3, 200, 0.998, 60, 10_000),
        Preset(1_200_000, 4_000, 128, 1, 0.15, 0.1, 0.0, 1536, 6e-3, 200, 0.998, 60, 10_000),
        Preset(inf, 4_000, 192, 1, 0.1, 0.1, 0.0, 1536, 6e-3, 200, 0.998, 10, 12_000),
    ],
}
# For a model that reads single words, as characters or symbols.
WORD_PRESETS = {
    "cuda": [
        Preset(3_000, 2_000, 128, 1, 0.3, 0.1, 0.0, 512, 8e-3, 100, 0.99, 100, 2_000),
        Preset(30_000, 2_000, 256, 1, 0.3, 0.1, 0.0, 1024, 5e-3, 200, 0.998, 60, 6_000),
        Preset(inf, 4_000, 256, 2, 0.2, 0.1, 0.0, 4096, 5e-3, 200, 0.998, 40, 20_000),
    ],
    "cpu": [
        Preset(3_000, 2_000, 128, 1, 0.2, 0.1, 0.0, 512, 8e-3, 100, 0.99, 60, 1_000),
        Preset(30_000, 2_000, 128, 1, 0.15, 0.1, 0.0, 768, 8e-3, 100, 0.995, 30, 3_000),
        Preset(inf, 4_000, 192, 1, 0.1, 0.1, 0.0, 1536, 6e-3, 200, 0.998, 15, 10_000),
    ],
}


def precision_for(width: int) -> str:
    """A narrow model's matmuls are too small to repay the conversions to bf16, and its copies."""
    return "auto" if width >= NARROWEST_IN_BF16 else "fp32"


def choose_settings(
    text: TextSize, device_type: str, for_words: bool = False
) -> dict[str, dict[str, object]]:
    table, size = (WORD_PRESETS, text.pairs) if for_words else (PRESETS, text.pairs * text.length)
    preset = next(preset for preset in table[device_type] if size <= preset.most)
    is_long = text.length >= LONG_SENTENCES and not for_words
    longer = 1 + BORROWED_TIME * text.borrowed
    return {
        "vocab": {"size": preset.vocabulary + text.alphabet // 500 * 1000},  # for Chinese, say
        "model": {
            "width": preset.width,
            "encoder_layers": preset.layers,
            "decoder_layers": preset.layers,
            "dropout": preset.dropout,
            "word_dropout": 0.0 if for_words else min(preset.dropout / 2, 0.1),
        },
        "optimizer": {
            "learning_rate": round(preset.learning_rate * CALMER, 5) if is_long else preset.learning_rate,
            "warmup": preset.warmup,
            "average": preset.average,
            "weight_decay": preset.weight_decay,
        },
        "training": {
            "batch_tokens": preset.batch_tokens,
            "rdrop": preset.rdrop,
            "epochs": round(preset.epochs * longer / (1 + text.borrowed)),
            "steps": round(preset.steps * longer),
        },
    }
