"""Puts a made-up name or number, of a kind that the corpus copies, in the place of an aligned span."""

import numpy as np

from nmt.alignment.word_alignment import AlignedSide, AlignedSpans
from nmt.alignment.word_table import FUNCTION_WORDS
from nmt.arrays.ragged import Ragged, ranges
from nmt.data.augmentation.copy_statistics import CopyStatistics
from nmt.text.special import UNK
from nmt.text.subwords import WORD_START, Subwords, Vocabulary

SWAPS = (1, 1, 2, 2, 3, 4)  # tried in one pair
OTHER_CONTENT = 0.15  # the weight of a word that nothing shows to be a noun or a number
GLUE = "\ue000"  # merges with nothing, so what follows it is cut as it is after a bracket
NUMBER_SHARE = 0.2  # of the substitutes for words, where both kinds are copied
USES = 2  # of each substitute, in one window: encoding is most of the cost
LONGEST_START, LONGEST_SEQUEL = 5, 5  # letters; longer pieces are words, and seldom part of a name
SEQUELS = (1, 1, 2, 2, 2, 3)  # pieces after a name's first
LETTER_SHARE = 0.3  # of a name's pieces
TWO_WORD_SHARE = 0.12
SEPARATED_SHARE = 0.2
DIGITS = (1, 2, 2, 3, 3, 4, 4, 5, 6)


class Substitutes:
    def __init__(self, habits: CopyStatistics, pieces: list[str], real_words: frozenset[str]) -> None:
        self._habits, self._real_words = habits, real_words
        self.any = habits.copies_names or habits.copies_numbers
        self._capitals, alphabet = all(habits.capitals), {WORD_START, *habits.letters}
        pieces = [piece for piece in pieces if alphabet.issuperset(piece.lower())]
        starts = [piece[1:] for piece in pieces if piece[0] == WORD_START and len(piece) <= LONGEST_START + 1]
        self._starts = [text for text in starts if text and text[0].isupper() == self._capitals]
        self._sequels = [
            piece
            for piece in pieces
            if len(piece) <= LONGEST_SEQUEL and piece == piece.lower() and WORD_START not in piece
        ]

    def draw(self, for_numbers: np.ndarray, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
        """Some substitutes, and which of them each place takes. `for_numbers` marks the places of numbers."""
        share = NUMBER_SHARE if self._habits.copies_names else 1
        numeric = (for_numbers | (rng.random(len(for_numbers)) < share)) & self._habits.copies_numbers
        texts: list[str] = []
        picks = np.zeros(len(numeric), np.int64)
        for places, make in ((numeric, self._numbers), (~numeric, self._names)):
            if size := int(places.sum()):
                # In turn, so that the places of one sentence get different ones.
                count = min(size, size // USES + 8)
                picks[places] = len(texts) + np.arange(size) % count
                texts += make(count, rng)
        return texts, picks

    def _names(self, count: int, rng: np.random.Generator) -> list[str]:
        """Short pieces drawn evenly, since a model copies only the pieces that it has seen copied."""
        sizes = rng.choice(SEQUELS, count)
        ends = sizes.cumsum().tolist()
        starts, sequels = self._pieces(self._starts, count, rng), self._pieces(self._sequels, ends[-1], rng)
        bounds = zip(starts, [0, *ends], ends, strict=False)
        names = [(start + "".join(sequels[first:end])).lower() for start, first, end in bounds]
        names = [name * 3 if name in self._real_words else name for name in names]
        if self._capitals:
            names = [name.capitalize() for name in names]
        for index in np.flatnonzero(rng.random(count) < TWO_WORD_SHARE).tolist():
            names[index] += " " + names[index - count // 2].partition(" ")[0]
        return names

    def _pieces(self, pieces: list[str], count: int, rng: np.random.Generator) -> list[str]:
        letters = self._habits.letters
        choices, single = [*letters, *pieces], (rng.random(count) < LETTER_SHARE) | (not pieces)
        return [choices[pick] for pick in rng.integers(np.where(single, len(letters), len(choices))).tolist()]

    def _numbers(self, count: int, rng: np.random.Generator) -> list[str]:
        values = rng.integers(10 ** rng.choice(DIGITS, count))
        numbers = [str(value) for value in values.tolist()]
        if marks := self._habits.separators:
            for index in np.flatnonzero((rng.random(count) < SEPARATED_SHARE) & (values < 10_000)).tolist():
                numbers[index] += f"{marks[index % len(marks)]}{values[index - 1] % 100:02}"
        return numbers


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
    encoded, rows = Ragged.of(subwords.encode_text(lines)), rows.reshape(forms.shape)
    glue = np.minimum(np.where(distinct % 2, 0, len(subwords.encode_text([GLUE])[0])), encoded.lengths)
    return Ragged(encoded.tokens, (encoded.starts + glue)[rows], (encoded.lengths - glue)[rows])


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
