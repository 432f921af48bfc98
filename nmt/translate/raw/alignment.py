"""Word alignments from attention over pieces."""

from collections.abc import Sequence

import numpy as np

from nmt.text.subwords import Subwords


def word_numbers(subwords: Subwords, ids: Sequence[int], words: int) -> np.ndarray:
    """(T,) which of the text's `words` each piece is in; -1 for white space and tags.

    Decoding each beginning finds the words that `str.split` does, even where bytes spell the space.
    """
    texts = subwords.decode([ids[: end + 1] for end in range(len(ids))])
    numbers = [len(text.split()) - 1 if text[-1:].strip() else -1 for text in texts]
    return np.minimum(np.array(numbers, np.int64), words - 1)


def align(attention: np.ndarray, source_words: np.ndarray, target_words: np.ndarray) -> list[tuple[int, int]]:
    """Links each target word j to the source word i that its pieces attended to most, as (i, j).

    attention is (T + 1, S + 1), with the end marks last. The word numbers are (S,) and (T,).
    """
    sources, targets = (np.unique(words[words >= 0]) for words in (source_words, target_words))
    if not len(sources):
        return []
    by_word = (targets[:, None] == target_words) @ attention[:-1, :-1] @ (source_words[:, None] == sources)
    return list(zip(sources[by_word.argmax(1)].tolist(), targets.tolist(), strict=True))
