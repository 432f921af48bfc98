"""CTranslate2 and Marian with random weights, and so with each output held to a given length."""

import math
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece

from nmt.storage.card import read_card

SUBWORDS_FILE = "subwords.model"
LAYERS, WIDTH, FEED_FORWARD, HEADS = 3, 256, 1024, 4  # of CTranslate2's Transformer
MARIAN_MODEL = (
    "--type s2s --enc-cell lstm --dec-cell lstm --dec-cell-base-depth 1 --layer-normalization --skip "
    "--tied-embeddings-all --seed 1"
)
MARIAN_PROCESS = "--cpu-threads 1 --workspace 512 --quiet"
# Sentences. On one thread, larger batches are no faster and hold more padding.
CTRANSLATE2_BATCH, MARIAN_BATCH = {"float32": 32, "int8": 16}, 8

# Takes lines and the length that they are held to. Gives their texts, and the pieces in all of them.
HeldTranslate = Callable[[list[str], int], tuple[list[str], int]]


def load_ctranslate2(model: Path, scratch: Path, beam: int, fast: bool) -> HeldTranslate:
    import ctranslate2

    subwords, folder = _subwords(model), scratch / "ctranslate2"
    if not folder.exists():
        folder.mkdir()
        _transformer([subwords.id_to_piece(id) for id in range(len(subwords))]).save(str(folder))
    arithmetic = "int8" if fast else "float32"
    translator = ctranslate2.Translator(str(folder), compute_type=arithmetic, intra_threads=1)

    def translate(lines: list[str], length: int) -> tuple[list[str], int]:
        sources = subwords.encode(lines, out_type=str, num_threads=1)
        found = translator.translate_batch(
            sources,
            beam_size=beam,
            max_batch_size=CTRANSLATE2_BATCH[arithmetic],
            min_decoding_length=length,
            max_decoding_length=length,
        )
        return _joined(subwords, [each.hypotheses[0] for each in found])

    return translate


def load_marian(model: Path, scratch: Path, beam: int, fast: bool, length_factor: float) -> HeldTranslate:
    """It takes no length with a call, only one `length_factor` for all."""
    import pymarian

    subwords, folder = _subwords(model), scratch / "marian"
    if not folder.exists():
        _make_marian_model(model, folder)
    int8 = "--optimize --gemm-type packed8" if fast else ""
    translator = pymarian.Translator(
        f"--models {folder}/model.npz --vocabs {folder}/joint.spm {folder}/joint.spm {MARIAN_PROCESS} "
        f"--beam-size {beam} --normalize 1 --mini-batch {MARIAN_BATCH} --maxi-batch 1 --quiet-translation "
        f"--no-spm-decode --max-length-factor {length_factor} {int8}"
    )
    return lambda lines, _: _joined(subwords, [line.split() for line in translator.translate(lines)])


def marian_length_factor(calls: list[list[int]], wanted: int) -> float:
    """At which sources of these lengths yield `wanted` pieces in all.

    Marian stops a batch at the factor times its longest source, end mark included, rounded up.
    """
    batches = [call[at : at + MARIAN_BATCH] for call in calls for at in range(0, len(call), MARIAN_BATCH)]

    def pieces(factor: float) -> int:
        return sum(len(batch) * math.ceil(factor * (max(batch) + 1)) for batch in batches)

    return min((step / 256 for step in range(1, 1024)), key=lambda factor: abs(pieces(factor) - wanted))


def _subwords(model: Path) -> Any:
    return sentencepiece.SentencePieceProcessor(model_proto=(model / SUBWORDS_FILE).read_bytes())


def _joined(subwords: Any, outputs: list[list[str]]) -> tuple[list[str], int]:
    return [subwords.decode_pieces(pieces) for pieces in outputs], sum(map(len, outputs))


def _transformer(pieces: list[str]) -> Any:
    from ctranslate2.specs import TransformerSpec

    spec, rng = TransformerSpec.from_config((LAYERS, LAYERS), HEADS), np.random.default_rng(1)

    def matrix(outputs: int, inputs: int) -> np.ndarray:
        return rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)

    def fill(norm: Any, *linears: tuple[Any, int, int]) -> None:
        norm.gamma, norm.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
        for linear, outputs, inputs in linears:
            linear.weight, linear.bias = matrix(outputs, inputs), np.zeros(outputs, np.float32)

    def fill_attention(attention: Any, *fused: int) -> None:
        linears = zip(attention.linear, fused, strict=True)
        fill(attention.layer_norm, *((linear, count * WIDTH, WIDTH) for linear, count in linears))

    for stack in (spec.encoder, spec.decoder):
        fill(stack.layer_norm)
        for layer in stack.layer:
            fill_attention(layer.self_attention, 3, 1)
            ffn = layer.ffn
            fill(ffn.layer_norm, (ffn.linear_0, FEED_FORWARD, WIDTH), (ffn.linear_1, WIDTH, FEED_FORWARD))
    for layer in spec.decoder.layer:
        fill_attention(layer.attention, 1, 2, 1)
    tied = matrix(len(pieces), WIDTH)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = tied
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize()
    return spec


def _make_marian_model(model: Path, folder: Path) -> None:
    """Of our model's width and depth. One update writes it; then its end mark is ruled out."""
    shape = read_card(model).model
    folder.mkdir()
    shutil.copyfile(model / SUBWORDS_FILE, folder / "joint.spm")
    (folder / "text").write_text("a b\n")
    flags = (
        f"{MARIAN_MODEL} {MARIAN_PROCESS} --dim-emb {shape.width} --dim-rnn {shape.width} "
        f"--enc-depth {shape.encoder_layers} --dec-depth {shape.decoder_layers} "
        "--train-sets text text --vocabs joint.spm joint.spm --after 1u --model model.npz"
    )
    subprocess.run([sys.executable, "-m", "pymarian", "train", *flags.split()], cwd=folder, check=True)
    with np.load(folder / "model.npz") as stored:
        weights = dict(stored)
    weights["decoder_ff_logit_l2_b"][0, _subwords(model).eos_id()] = -30
    np.savez(folder / "model.npz", **weights)
