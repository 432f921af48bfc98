"""Attention as a picture: a source piece in each column, a target piece in each row."""

from collections.abc import Iterator, Sequence

import numpy as np

from nmt.reporting.markup import FONTS, escape, text_width

CELL = 22
FONT_SIZE = 13
GAP = 6
SLANT = 50  # degrees by which the source labels are turned
FAINTEST = 0.005  # weaker weights cannot be seen; leaving them out keeps a long sentence's file small
FULL_COLOUR_FROM = 0.5  # the strongest weight gets it if this high; a mean over heads is seldom near 1
OWN_DIRECTION = 'style="unicode-bidi: plaintext"'  # so that an Arabic piece starts on its right
INK, PAPER, HEAT = "#1f2430", "#f3f5f9", "#1746a2"


def attention_svg(source_pieces: Sequence[str], target_pieces: Sequence[str], attention: np.ndarray) -> str:
    """A complete SVG image that also works inline in HTML. `attention` is (T, S), with weights in [0, 1]."""
    rows, columns = len(target_pieces), len(source_pieces)
    if attention.shape != (rows, columns):
        raise ValueError(f"attention is {attention.shape}, for {rows} target and {columns} source pieces")
    longest_source = _widest(source_pieces)
    left = round(_widest(target_pieces)) + 2 * GAP
    top = round(longest_source * np.sin(np.radians(SLANT))) + FONT_SIZE + 2 * GAP
    width = left + columns * CELL + round(longest_source * np.cos(np.radians(SLANT))) + GAP
    height = top + rows * CELL + GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="heatmap" role="img" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" font-family="{FONTS}" '
            f'font-size="{FONT_SIZE}" fill="{INK}" aria-label="Attention of each target piece">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            f'<g transform="translate({left} {top})">',
            f'<rect width="{columns * CELL}" height="{rows * CELL}" fill="{PAPER}"/>',
            *_labels(source_pieces, target_pieces),
            *_cells(source_pieces, target_pieces, attention),
            "</g></svg>\n",
        ]
    )


def _widest(pieces: Sequence[str]) -> float:
    return max((text_width(piece, FONT_SIZE) for piece in pieces), default=0.0)


def _labels(source_pieces: Sequence[str], target_pieces: Sequence[str]) -> Iterator[str]:
    for column, piece in enumerate(source_pieces):
        place = f"translate({column * CELL + CELL // 2 + 2} {-GAP}) rotate({-SLANT})"
        yield f'<text transform="{place}" {OWN_DIRECTION}>{escape(piece)}</text>'
    for row, piece in enumerate(target_pieces):
        y = row * CELL + CELL - GAP
        yield f'<text x="{-GAP}" y="{y}" text-anchor="end" {OWN_DIRECTION}>{escape(piece)}</text>'


def _cells(
    source_pieces: Sequence[str], target_pieces: Sequence[str], attention: np.ndarray
) -> Iterator[str]:
    strongest = attention.max(initial=FULL_COLOUR_FROM)
    for row, column in np.argwhere(attention >= FAINTEST):
        weight = attention[row, column]
        yield (
            f'<rect x="{column * CELL}" y="{row * CELL}" width="{CELL}" height="{CELL}" fill="{HEAT}" '
            f'fill-opacity="{weight / strongest:.2f}"><title>{escape(target_pieces[row])} ← '
            f"{escape(source_pieces[column])}: {weight:.2f}</title></rect>"
        )
