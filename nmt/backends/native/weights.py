"""Checks a model's weights against its settings, and lists them in the order that `model.c` takes."""

from collections.abc import Mapping

import numpy as np

from nmt.config.schema import ModelConfig

Weights = list[np.ndarray | None]  # None for a part that the model lacks


def uncovered_part(config: ModelConfig) -> str | None:
    """What the engine has no code for, if this model has any."""
    for cell in (config.encoder_cell, config.decoder_cell):
        if cell != "lstm":
            return f"the {cell} cell"
    return "self-attention" if config.self_attention_layers else None


def list_weights(
    weights: Mapping[str, np.ndarray], config: ModelConfig, source_size: int, target_size: int | None
) -> Weights:
    """With no `target_size`, the vocabulary is shared. Raises ValueError unless all weights fit."""
    width, directions, unused = config.width, 1 + config.bidirectional, set(weights)

    def take(name: str, *shape: int, present: bool = True) -> np.ndarray | None:
        if not present:
            return None
        if name not in weights or weights[name].shape != shape:
            raise ValueError(f"{name} must have the shape {shape}")
        unused.discard(name)
        return np.require(weights[name], np.float32, ["C_CONTIGUOUS", "ALIGNED"])

    def norm(name: str) -> Weights:
        return [take(f"{name}.gain", width), take(f"{name}.bias", width)]

    def cells(name: str, count: int, inputs: int, recurrent: int, normalised: bool) -> Weights:
        parts = [
            take(f"{name}.input_weight", count, 4 * width, inputs),
            take(f"{name}.recurrent_weight", count, 4 * width, recurrent),
            take(f"{name}.gate_norm.gain", count, 4 * width, present=normalised),
            take(f"{name}.gate_norm.bias", count, 4 * width),
            take(f"{name}.carry_norm.gain", count, width, present=normalised),
            take(f"{name}.carry_norm.bias", count, width, present=normalised),
        ]
        return [None if part is None else part[direction] for direction in range(count) for part in parts]

    tied, pieces = config.tie_embeddings, target_size or source_size
    by_head = config.heads, width // config.heads
    source_table = take("source_embedding.weight", source_size, width)
    target_table = (
        source_table if tied and not target_size else take("target_embedding.weight", pieces, width)
    )

    listed = [source_table, take("source_embedding.position_scale", 1)]
    for layer in range(config.encoder_layers):
        listed += cells(f"encoder.layers.{layer}.cell", directions, width, width, config.encoder_norm)
        listed += [take(f"encoder.layers.{layer}.merge.weight", width, directions * width)]
    listed += [
        *norm("encoder.norm"),
        take(
            "bridge.project.weight", config.decoder_layers * width, directions * width, present=config.bridge
        ),
        target_table,
        take("target_embedding.position_scale", 1),
        *cells("decoder.layers.0", 1, width, 2 * width, config.decoder_norm),
    ]
    for layer in range(1, config.decoder_layers):
        listed += cells(f"decoder.layers.{layer}", 1, 2 * width, width, config.decoder_norm)
    listed += [
        take("decoder.attention.keys.weight", width, width),
        take("decoder.attention.query_weight", width, width),
        take("decoder.attention.vector", *by_head, present=config.attention == "additive"),
        take("decoder.attention.coverage", *by_head, present=config.coverage),
        take("decoder.output.weight", width, 2 * width),
        *norm("decoder.norm"),
        target_table if tied else take("untied_weight", pieces, width),
    ]
    if unused:
        raise ValueError(f"{min(unused)} is no weight of this network")
    return listed
