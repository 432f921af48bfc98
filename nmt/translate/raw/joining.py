"""From hypotheses back to text, with the parts of a long line joined."""

from collections.abc import Sequence
from itertools import groupby

from nmt.search.hypotheses import Hypothesis
from nmt.text.special import EOS
from nmt.text.subwords import Vocabulary
from nmt.text.words import gap_between
from nmt.translate.raw.alignment import align, word_numbers
from nmt.translate.raw.segments import Window
from nmt.translate.results import Translation


def best_texts(window: Window, found: Sequence[list[Hypothesis]], vocabulary: Vocabulary) -> list[str]:
    texts = [""] * len(window.lines)
    decoded = vocabulary.target.decode([hypotheses[0].tokens for hypotheses in found])
    for part, text in zip(window.parts, decoded, strict=True):
        before = texts[part.line]
        texts[part.line] = before + gap_between(before, text) + text if before else text
    return texts


def translations(
    window: Window, found: Sequence[list[Hypothesis]], vocabulary: Vocabulary
) -> list[list[Translation]]:
    """The n-best list of each line. The nth translation of a split line joins each part's nth."""
    lists = [[Translation()] for _ in window.lines]
    for line, group in groupby(range(len(window.parts)), key=lambda index: window.parts[index].line):
        indices = list(group)
        lists[line] = [
            _joined(window, {index: found[index][: rank + 1][-1] for index in indices}, vocabulary)
            for rank in range(max(len(found[index]) for index in indices))
        ]
    return lists


def _joined(window: Window, chosen: dict[int, Hypothesis], vocabulary: Vocabulary) -> Translation:
    whole, (source, target) = Translation(), vocabulary
    source_words, target_words = WordCounter(), WordCounter()
    read = 0
    for index, hypothesis in chosen.items():
        part, ids = window.parts[index], window.tasks[index].source
        line, text = window.lines[part.line], target.decode([hypothesis.tokens])[0]
        gap = gap_between(whole.text, text)
        whole.text += gap + text
        whole.score += hypothesis.score / len(chosen)
        whole.pieces += map(target.piece, [*hypothesis.tokens, EOS])
        whole.log_probabilities += map(float, hypothesis.log_probabilities)
        whole.source_pieces += map(source.piece, [*ids, EOS])
        if hypothesis.attention is not None:
            source_words.add(line[read : part.start])
            target_words.add(gap)
            original, read = line[part.start : part.end], part.end
            links = align(
                hypothesis.attention,
                word_numbers(source, ids, len(original.split())),
                word_numbers(target, hypothesis.tokens, len(text.split())),
            )
            first_source, first_target = source_words.add(original), target_words.add(text)
            whole.alignment += [(first_source + i, first_target + j) for i, j in links]
            whole.attention_by_part.append(hypothesis.attention)
    whole.alignment = list(dict.fromkeys(whole.alignment))  # parts may share a word
    return whole


class WordCounter:
    """Counts the words of a text that arrives in stretches, which may be cut inside a word."""

    def __init__(self) -> None:
        self._words = 0
        self._inside_word = False

    def add(self, text: str) -> int:
        """Returns the number of the first word of `text`."""
        first = self._words - (self._inside_word and bool(text[:1].strip()))
        if text:
            self._words, self._inside_word = first + len(text.split()), not text[-1].isspace()
        return first
