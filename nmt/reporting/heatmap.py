"""Attention as a picture: a source piece in each column, a target piece in each row."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from nmt.reporting.markup import render

CELL = 22
FAINTEST = 0.005  # weaker weights cannot be seen; leaving them out keeps a long sentence's file small
FULL_COLOUR_FROM = 0.5  # the strongest weight gets it if this high; a mean over heads is seldom near 1


def attention_svg(source_pieces: Sequence[str], target_pieces: Sequence[str], attention: np.ndarray) -> str:
    """A complete SVG image that also works inline in HTML. `attention` is (T, S), with weights in [0, 1]."""
    rows, columns = len(target_pieces), len(source_pieces)
    if attention.shape != (rows, columns):
        raise ValueError(f"attention is {attention.shape}, for {rows} target and {columns} source pieces")
    return render(
        "heatmap.svg",
        sources=source_pieces,
        targets=target_pieces,
        widest_source=max(map(_width, source_pieces), default=0),
        widest_target=max(map(_width, target_pieces), default=0),
        cell=CELL,
        attention=attention,
        visible=np.argwhere(attention >= FAINTEST).tolist(),
        strongest=attention.max(initial=FULL_COLOUR_FROM),
    )


def _width(text: str) -> float:
    """A generous estimate in ems: the reader's fonts are not known."""
    return sum(1.05 if unicodedata.east_asian_width(letter) in "WF" else 0.66 for letter in text)
