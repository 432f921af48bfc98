"""Gives each target language of a run its tag, adds the reverse corpora, and weighs them by their sizes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nmt.config.schema import DataConfig
from nmt.corpus.corpora import Corpora, CorpusFiles
from nmt.corpus.direction import CorpusFindings
from nmt.errors import UsageError
from nmt.formats.reader import UNKNOWN_LANGS, Pair
from nmt.text.directions import Direction, tag_for
from nmt.text.languages import any_language_of, as_code, language_in_tag
from nmt.text.special import BACK_TRANSLATED

TEMPERATURE, MOST_REPEATS = 2, 5  # a direction is drawn by this root of its size
RELATED_PAIRS = 1.5  # at most, for each of the user's own


def with_directions(corpora: Corpora, data: DataConfig) -> Corpora:
    """Unchanged where there is one target language, or a tag that names none."""
    own = [each for each in corpora.own if each.tag != BACK_TRANSLATED]
    by_hand = [each.tag for each in own if each.tag]
    if data.both_ways and (by_hand or data.language_tags == ()):
        raise UsageError("--both-ways makes the tags itself, so no corpus may have a `tag` of its own")
    may_differ = len(own) > 1 or data.both_ways or data.language_tags
    if not own or not may_differ or data.language_tags == () or not all(map(language_in_tag, by_hand)):
        return corpora
    tagger = _Tagger(own[0], data, bool(by_hand))
    directions = [tagger.direction_of(each) for each in own]
    if len({each.tag for each in directions}) == 1 and not (data.both_ways or data.language_tags):
        return corpora
    placed = iter(directions)
    train = [tagger.placed(each, next(placed)) if each in own else each for each in corpora.train]
    mirrors = [
        replace(each, direction=each.reverse, tag=each.reverse.tag, reverse=None, is_mirror=True)
        for each in train
        if each.reverse
    ]
    valid, test = (each and tagger.scored(each, directions) for each in corpora.scored)
    return Corpora((*train, *mirrors), valid, test)


class _Tagger:
    def __init__(self, first: CorpusFiles, data: DataConfig, is_by_hand: bool) -> None:
        self._usual, self._both_ways, self._is_by_hand = first.open().langs, data.both_ways, is_by_hand
        source, target = map(as_code, first.options.langs or self._usual or UNKNOWN_LANGS)
        self._main = source, target
        # Two scripts or varieties of one language are two targets, if the user's own pair is between them.
        self._by_variety = (any_language_of(source) or source) == (any_language_of(target) or target)
        self._tags = {self._key(language_in_tag(tag) or tag): tag for tag in data.language_tags or ()}
        if data.both_ways and source == target:
            raise UsageError(f"--both-ways needs two languages, and both are {source}; give --langs SRC TGT")
        if self._tags and self._main == UNKNOWN_LANGS and tag_for(target) not in self._tags.values():
            raise UsageError(
                f"the model has the tags {', '.join(self._tags.values())}, and {first.name} names no "
                "language to choose one by; give --langs SRC TGT"
            )

    def _key(self, language: str) -> str:
        return language if self._by_variety else any_language_of(language) or language

    def _tag(self, language: str) -> str:
        return self._tags.setdefault(self._key(language), tag_for(language))

    def _langs(self, corpus: CorpusFiles) -> Pair:
        """A side that names no language is in the first corpus's."""
        names = map(as_code, corpus.options.langs or corpus.open(self._usual).langs or self._main)
        source, target = (
            name if any_language_of(name) and self._key(name) != self._key(usual) else usual
            for name, usual in zip(names, self._main, strict=True)
        )
        return source, target

    def direction_of(self, corpus: CorpusFiles) -> Direction:
        source, target = self._langs(corpus)
        if self._is_by_hand:
            return Direction(source, language_in_tag(corpus.tag or "") or target, corpus.tag)
        return Direction(source, target, self._tag(target))

    def placed(self, corpus: CorpusFiles, direction: Direction) -> CorpusFiles:
        source, target, tag = direction
        reverse = Direction(target, source, self._tag(source)) if self._both_ways else None
        return replace(
            corpus, direction=direction, reverse=reverse, tag=tag, is_auto_tagged=tag != corpus.tag
        )

    def scored(self, corpus: CorpusFiles, directions: Sequence[Direction]) -> CorpusFiles:
        """Where tags are written by hand, so is that of a validation or test set."""
        if self._is_by_hand:
            return corpus
        direction = self.direction_of(corpus)
        if corpus.tag not in (None, direction.tag) or direction.tag not in [each.tag for each in directions]:
            raise UsageError(f"{corpus.name} is {direction}, but no training corpus has that target or tag")
        return self.placed(replace(corpus, tag=None), direction)


def weighted(corpora: Corpora, findings: Sequence[CorpusFindings]) -> Corpora:
    """A small direction is repeated, and a related language never drowns the user's own."""
    sizes, related = Counter[Direction | None](), 0.0
    for corpus, found in zip(corpora.train, findings, strict=True):
        related += corpus.is_related * found.usable
        sizes[corpus.direction] += (not corpus.is_related) * found.usable

    def factor(corpus: CorpusFiles) -> float:
        if corpus.is_related:
            return min(RELATED_PAIRS * sizes.total() / related, 1)
        ratio = max(sizes.values()) / sizes[corpus.direction] if corpus.is_auto_tagged else 1
        return min(round(ratio ** (1 - 1 / TEMPERATURE), 1), MOST_REPEATS)

    train = (replace(each, weight=each.weight * factor(each), repeats=factor(each)) for each in corpora.train)
    return replace(corpora, train=tuple(train))
