"""The graphs' inputs and outputs. They are the same for every model, and the page is written from here."""

from typing import NamedTuple

OPSET = 17  # the first with layer norm


class Port(NamedTuple):
    name: str
    type: str
    axes: str  # a letter each
    meaning: str


class Signature(NamedTuple):
    file: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


AXES = {
    "B": "sentences",
    "S": "source",
    "R": "hypotheses",
    "W": "state_width",
    "H": "width",
    "V": "pieces",
}

MEMORY = (
    Port("keys", "float32", "SBH", "What attention compares with. The same at every step."),
    Port("values", "float32", "SBH", "What attention reads. The same at every step."),
    Port("lengths", "int64", "B", "Each sentence's ids, without padding. The same at every step."),
)

ENCODER = Signature(
    "encoder.onnx",
    inputs=(Port("source", "int64", "BS", "Each sentence's ids, then the end mark, then padding."),),
    outputs=(*MEMORY, Port("state", "float32", "BW", "The decoder's first state, a row for each sentence.")),
)

DECODER = Signature(
    "decoder.onnx",
    inputs=(
        Port("previous", "int64", "R", "Each hypothesis's last piece: at first, the start mark."),
        Port("position", "int64", "", "The number of steps so far: at first, 0."),
        Port("sentences", "int64", "R", "The sentence that each hypothesis translates, from 0 to B - 1."),
        Port("state", "float32", "RW", "Its parent's row of `next_state`: at first, of the encoder's state."),
        *MEMORY,
    ),
    outputs=(
        Port("log_probabilities", "float32", "RV", "Of each next piece, as natural logarithms."),
        Port("attention", "float32", "RS", "The mean of the heads' weights. Zero on padding."),
        Port("next_state", "float32", "RW", "For the next step. Choose and repeat whole rows only."),
    ),
)
