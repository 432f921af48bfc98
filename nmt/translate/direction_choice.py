"""Chooses among a model's directions: by a line's tag, by what was asked, or by the source's language."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from nmt.errors import UsageError
from nmt.spans import patterns
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import Direction, by_prefix, listed, towards
from nmt.text.words import LETTER

if TYPE_CHECKING:
    from nmt.cleaning.language_detection import WordIdentifier

JUDGED_LINES = 1000  # of a whole text
# In nats. A line leaves its neighbours' language only on this much evidence, and a tie goes to the first.
NEIGHBOURS, FIRST = 12.0, 2.0


class DirectionChooser:
    def __init__(self, model: TrainedModel) -> None:
        self._model, self._all = model, model.directions()
        self._own = list(by_prefix(model.card.directions).values())  # those with notes of their own

    def asked(self, to: str | None, tag: str | None) -> Direction | None:
        """None if it takes the text to tell."""
        if to is not None:
            direction = towards(self._all, to)
            if tag and direction.tag not in (None, tag):
                raise UsageError(f"--to {to} means the tag {direction.tag}, and not --tag {tag}; give one")
            return direction._replace(tag=tag or direction.tag)
        if tag or not self._own:
            return Direction(*self._model.card.langs_for(tag), tag)
        untagged = (each for each in self._own if not each.tag)
        return self._own[0] if len(self._own) == 1 else next(untagged, None)

    def of_text(self, lines: Iterable[str]) -> Direction:
        """For a text that is translated, or scored, as a whole."""
        chosen = self.of_lines([*islice(filter(LETTER.search, lines), JUDGED_LINES)], None)
        return max(self._own, key=chosen.count)

    def of_lines(self, lines: Sequence[str], asked: Direction | None) -> list[Direction]:
        tagged = {each.tag: each for each in self._own}
        chosen = [tagged.get(line.partition(" ")[0], asked) for line in lines]
        untold = [at for at, each in enumerate(chosen) if not each and LETTER.search(lines[at])]
        for at, direction in zip(untold, self._by_language([lines[at] for at in untold]), strict=True):
            chosen[at] = direction
        rest = chosen[untold[0]] if untold else None  # numbers are written as the language writes them
        return [each or rest or self._own[0] for each in chosen]

    def _by_language(self, lines: Sequence[str]) -> list[Direction]:
        if not lines:
            return []
        evidence = self._identifier.evidence([patterns.markup().sub(" ", line) for line in lines])
        evidence[:, 0] += FIRST / len(lines)
        usual = evidence.clip(-NEIGHBOURS).sum(0).argmax()
        clear = evidence[(evidence > -NEIGHBOURS).sum(1) == 1].argmax(1) == usual
        agreement = 2 * clear.mean() - 1 if len(clear) else 1  # neighbours say little in a mixed file
        evidence[:, usual] += NEIGHBOURS * max(agreement, 0)
        chosen = [self._own[at] for at in evidence.argmax(1).tolist()]
        for direction in set(chosen):
            sources = {each.source for each in self._all if each.tag == direction.tag}
            if len({each.tag for each in self._all if each.source in sources}) > 1:
                raise UsageError(f"this model translates {listed(self._all)}; choose the target with --to")
        return chosen

    @cached_property
    def _identifier(self) -> "WordIdentifier":
        from nmt.cleaning.language_detection import WordIdentifier  # here, to keep it out of start-up

        models = [self._model.towards(each.tag) for each in self._own]
        tables = [model.word_table() for model in models]
        return WordIdentifier(
            [
                dict(zip(each.source_words, each.counts.tolist(), strict=True)) if each else {}
                for each in tables
            ],
            [model.profile().source.characters for model in models],
        )
