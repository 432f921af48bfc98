"""Puts the same substitute in the place of an aligned span on both sides."""

import numpy as np

from nmt.alignment.word_alignment import AlignedSide, AlignedSpans
from nmt.alignment.word_table import FUNCTION_WORDS
from nmt.arrays.ragged import Ragged, ranges
from nmt.arrays.store import Sentences
from nmt.data.augmentation.substitutes import Substitutes
from nmt.text.special import UNK
from nmt.text.subwords import Subwords, Vocabulary

SWAPS = (1, 1, 2, 2, 3, 4)  # tried in one pair
OTHER_CONTENT = 0.15  # the weight of a word that nothing shows to be a noun or a number
GLUE = "\ue000"  # merges with nothing, so what follows it is cut as it is after a bracket


def draw_swaps(spans: AlignedSpans, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some spans of each wanted pair, none touching another: a word, or one with its article or the like."""
    source = spans.source
    nouns = spans.ends_in_noun() | source.words.number[source.last]
    short = source.last - source.first <= (source.ranks[source.first] < FUNCTION_WORDS)
    weights = np.where(nouns, 1.0, OTHER_CONTENT * spans.ends_in_content()) * (short & wanted[spans.pairs])

    chosen = np.flatnonzero(weights)
    waits = rng.standard_exponential(len(chosen)) / weights[chosen]
    chosen = chosen[np.argsort(spans.pairs[chosen] + waits / (1 + waits), kind="stable")]
    pairs, most = spans.pairs[chosen], rng.choice(SWAPS, len(wanted))
    chosen = chosen[np.arange(len(chosen)) - np.searchsorted(pairs, pairs) < most[pairs]]
    clear, pairs = np.ones(len(chosen), bool), spans.pairs[chosen]
    for starts, ends in (spans.source.bounds(chosen), spans.target.bounds(chosen)):
        for back in range(1, max(SWAPS)):
            apart = (ends[:-back] < starts[back:]) | (ends[back:] < starts[:-back])
            clear[back:] &= apart | (pairs[:-back] != pairs[back:])
    return chosen[clear]


def swap(
    pairs: tuple[Ragged, Ragged],
    spans: AlignedSpans,
    chosen: np.ndarray,
    substitutes: Substitutes,
    vocabulary: Vocabulary,
    rng: np.random.Generator,
) -> tuple[Ragged, Ragged]:
    source, target = spans.source, spans.target
    texts, picks = substitutes.draw(source.words.number[source.last[chosen]], rng)
    forms = np.stack([picks * 2 + side.words.spaced[side.first[chosen]] for side in (source, target)])
    if vocabulary.shared:
        both = _encoded(vocabulary.source, texts, forms)
        new = [Ragged(both.tokens, both.starts[side], both.lengths[side]) for side in (0, 1)]
    else:
        new = [_encoded(subwords, texts, each) for subwords, each in zip(vocabulary, forms, strict=True)]
    known = is_spelled(new[0]) & is_spelled(new[1])
    sources = _spliced(pairs[0], source, chosen, new[0], known)
    return sources, _spliced(pairs[1], target, chosen, new[1], known)


def _encoded(subwords: Subwords, texts: list[str], forms: np.ndarray) -> Ragged:
    """A form is twice a text's index, and 1 more if a space goes before it."""
    distinct, rows = np.unique(forms, return_inverse=True)
    lines = [("" if form % 2 else GLUE) + texts[form // 2] for form in distinct.tolist()]
    encoded, rows = Sentences.from_rows(subwords.encode_text(lines)), rows.reshape(forms.shape)
    glue = np.minimum(np.where(distinct % 2, 0, len(subwords.encode_text([GLUE])[0])), encoded.lengths)
    return Ragged(encoded.tokens, (encoded.offsets[:-1] + glue)[rows], (encoded.lengths - glue)[rows])


def is_spelled(text: Ragged) -> np.ndarray:
    """A user's own vocabulary may be unable to spell a new word."""
    unknown = np.append(0, np.cumsum(text.tokens == UNK))
    return (text.lengths > 0) & (unknown[text.starts] == unknown[text.starts + text.lengths])


def _spliced(text: Ragged, side: AlignedSide, chosen: np.ndarray, new: Ragged, known: np.ndarray) -> Ragged:
    """`text` with each chosen span replaced by its row of `new`, where that is known."""
    order = np.flatnonzero(known)[np.argsort(side.first[chosen[known]])]
    starts, ends = side.bounds(chosen[order])
    # Kept stretches and new ones take turns.
    firsts, sizes = np.empty((2, 2 * len(order) + 1), np.int64)
    firsts[::2], firsts[1::2] = np.append(0, ends), len(text.tokens) + new.starts[order]
    sizes[::2], sizes[1::2] = np.append(starts, len(text.tokens)) - firsts[::2], new.lengths[order]
    lengths = text.lengths.copy()
    np.add.at(lengths, np.searchsorted(text.starts, starts, "right") - 1, sizes[1::2] - (ends - starts))
    return Ragged.packed(np.concatenate([text.tokens, new.tokens])[ranges(firsts, sizes)], lengths)
