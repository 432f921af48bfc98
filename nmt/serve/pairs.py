"""Which model translates between which languages, and which of them a client's code or text means."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from nmt.cleaning.language_detection import SAMPLE, LanguageDetector
from nmt.errors import UsageError
from nmt.serve.limits import MAX_ALTERNATIVES
from nmt.spans import patterns
from nmt.text.directions import Direction
from nmt.text.language_codes import standard_code, tag_of_code, usual_script
from nmt.text.languages import Closeness, any_language_of, closeness
from nmt.text.profile import text_pieces
from nmt.text.sentences import SentenceSplitter
from nmt.text.words import HIDDEN
from nmt.translate.corrections import CorrectionsFile
from nmt.translate.direction_choice import DirectionChooser
from nmt.translate.jobs import Prepared
from nmt.translate.one_way import Stages
from nmt.translate.resource_files import read_options, versions
from nmt.translate.results import Origin
from nmt.translate.translator import Translator, languages_of, stages_of

LONGEST_CODE = 35
WITHOUT_OWN_MEMORY = ("no_memory", "only", "sample")
WORDS = 5_000  # of a language, the commonest


class ServedPair:
    """A model in one direction."""

    def __init__(self, translator: Translator, direction: Direction, options: Mapping[str, Any]) -> None:
        self.translator, self.source, self.target = translator, direction.source, direction.target
        self.options = {**options, "tag": direction.tag or options.get("tag")}
        self.languages = languages = languages_of(translator, self.options["tag"])
        langs, counts = (self.source, self.target), range(1, MAX_ALTERNATIVES + 2)
        self.passages = stages_of(translator, langs, self.options | {"protect": True}, texts_only=False)
        # By their number, for each line's list of `Translation`.
        self.n_best = {n: stages_of(translator, langs, self.options | {"n_best": n}, False) for n in counts}
        plain = stages_of(translator, langs, self.options, texts_only=True)
        self.texts = plain._replace(finish=partial(_with_origins, plain, self.n_best[1]))
        sides = languages.profile.source, languages.profile.target
        self._splitters = list(map(SentenceSplitter, sides, langs))
        self._corrections = path = options.get("corrections") or languages.model.corrections
        # A model folder is for sharing, and a unit has one text for each language.
        has_own = getattr(languages.model, "run", None) and not any(map(options.get, WITHOUT_OWN_MEMORY))
        would_serve = len({*map(standard_code, langs)}) > 1 and not any(map(options.get, ("raw", "prefix")))
        is_wanted = options.get("corrections") or has_own
        self.corrections = CorrectionsFile(path) if path and is_wanted and would_serve else None

    def warm_up(self) -> None:
        """The first line builds tables, and on a GPU compiles kernels, which no client should wait for."""
        table = self.languages.table
        words = (table.source_words if table else self.languages.profile.source.starters)[:8] or ["a"]
        prepared = self.texts.prepare([" ".join(words)], 1)
        self.texts.search(prepared)
        self.texts.finish(prepared)

    def sentences(self, line: str, side: int) -> list[str]:
        """Of a source line, or with `side` 1 a target line, as they are written."""
        ends = self._splitters[side].ends(patterns.markup().sub(lambda found: HIDDEN * len(found[0]), line))
        return [text for start, end in pairwise([0, *ends, len(line)]) if (text := line[start:end].strip())]

    def revision(self) -> int:
        """Another number whenever a file that it reads has changed."""
        named = [self._corrections, self.options.get("glossary"), *self.options.get("memory", ())]
        reading = read_options("utf-8", (self.source, self.target))
        return hash(str(versions([path for path in named if isinstance(path, Path)], reading)))


def _with_origins(plain: Stages, full: Stages, prepared: Prepared) -> list[tuple[str, Origin]]:
    """Whole translations are checked too, which is a tenth slower, and needless without a memory."""
    if any(line and line.memories for line, _jobs in prepared):
        return [(found[0].text, found[0].origin) for found in full.finish(prepared)]
    return [(text, "machine") for text in plain.finish(prepared)]


def directions_of(
    translator: Translator, name: str, to: str | None = None, tag: str | None = None
) -> list[Direction]:
    """All that the model has, or those that were asked for."""
    languages = languages_of(translator)
    directions, tags = languages.model.directions(), list(languages.tags)
    if (to or tag) and (asked := DirectionChooser(languages.model).asked(to, tag)):
        return [each for each in directions if each.tag == asked.tag] or [asked]
    if languages.profile.always_tagged and not any(each.tag for each in directions):
        if len(tags) > 1:
            raise UsageError(
                f"{name} needs one of its tags, {', '.join(tags)}, and none names a language as <2fr> would; "
                f"choose with --pair {name} SOURCE TARGET TAG"
            )
        return [Direction(*languages.model.card.langs, *tags)]
    return directions


def renamed(translator: Translator, source: str, target: str, tag: str | None = None) -> Direction:
    """For --pair. Without a tag, it is the model's direction into that language, or else its first."""
    own = languages_of(translator).model.card.directions
    closest = max(own, key=lambda each: closeness(target, each.target), default=None)
    return Direction(source, target, tag or (closest.tag if closest else None))


def matching_codes(asked: str, codes: Iterable[str]) -> list[str]:
    """Those of `codes` that `asked` may mean, the closest first. `deu`, `DE` and `de_AT` all mean `de`."""
    ranks = {code: _closeness(asked, code) for code in codes} if len(asked) <= LONGEST_CODE else {}
    return sorted(filter(ranks.__getitem__, ranks), key=lambda code: -ranks[code])


@lru_cache(maxsize=1024)
def _closeness(asked: str, code: str) -> Closeness:
    rank = closeness(asked, code)
    wanted, served = tag_of_code(asked), tag_of_code(code)
    if rank and rank != Closeness.SAME and wanted and served and wanted.subtags:
        scripts = usual_script(wanted), usual_script(served)
        if all(scripts) and scripts[0] != scripts[1]:  # `zh` is no answer to `zh-Hant`
            return Closeness.NONE
    return rank


@lru_cache
def language_name(code: str) -> str:
    """In English. A code of the user's own stands for itself."""
    import langcodes

    tag = tag_of_code(code) if any_language_of(code) else None
    if tag is None:
        return code
    try:
        subtags = sorted(tag.subtags, key=lambda subtag: (len(subtag) != 4, len(subtag)))  # script first
        return str(langcodes.Language.get("-".join([tag.language, *subtags])).display_name())
    except ValueError:
        return code


class Detected(NamedTuple):
    confidence: int  # from 0 to 100
    language: str


class SourceDetector:
    """Languages that are only targets compete too, so that a text in one gets no high confidence."""

    def __init__(self, pairs: Sequence[ServedPair]) -> None:
        self._sources = list(dict.fromkeys(pair.source for pair in pairs))
        known = [each for pair in pairs for each in _known_words(pair)]
        # A vocabulary is the last resort, since it may hold both languages.
        known += [(pair.source, text_pieces(pair.languages.source)) for pair in pairs]
        self._detector = LanguageDetector({code: words[:WORDS] for code, words in reversed(known) if words})

    def detect(self, text: str) -> list[Detected]:
        """Each source language, the likeliest first."""
        prose = patterns.markup().sub(" ", text[: 20 * SAMPLE])
        chances = self._detector.probabilities(prose)
        ranked = sorted(self._sources, key=lambda code: -chances[code])
        return [Detected(round(100 * chances[code]), code) for code in ranked]


def _known_words(pair: ServedPair) -> list[tuple[str, list[str]]]:
    """The targets of a model with tags may be a mixture."""
    languages = pair.languages
    table, profile = languages.model.word_table(), languages.profile
    source, target = (table.source_words, table.target_words) if table else (profile.source.words, [])
    return [(pair.source, source), (pair.target, [] if languages.tags else target)]
