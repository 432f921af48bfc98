"""A translator's glossary and memories. Each is kept until its files change."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from nmt.translate.glossary import Glossary
from nmt.translate.languages import Languages
from nmt.translate.options import TranslateOptions
from nmt.translate.ranking import RankedSearch
from nmt.translate.results import Origin

if TYPE_CHECKING:
    from nmt.translate.memory.memories import Memories, UsedMemory
    from nmt.translate.memory.pair_alignment import PairAligner

Resource = TypeVar("Resource")
Langs = tuple[str, str]


class Resources(NamedTuple):
    glossary: Glossary | None
    memories: "Memories | None"


class ResourceCache:
    """Imports what reads and repairs only for those who need it, since it brings in every format."""

    def __init__(self, languages: Languages, ranked: RankedSearch) -> None:
        self._languages, self._ranked, self._ranking = languages, ranked, ranked.ranking
        self._resources: dict[object, tuple[object, Any]] = {}

    def current(self, options: TranslateOptions, langs: Langs | None, *tag: int) -> Resources:
        langs = langs or self._languages.langs_of(tag)
        return Resources(self._glossary(options, langs), self._memories(options, tag, langs))

    def _glossary(self, options: TranslateOptions, langs: Langs) -> Glossary | None:
        if not isinstance(terms := options.glossary, Path):
            return (
                self._kept(("glossary", langs), terms, lambda: Glossary(terms, langs[0])) if terms else None
            )
        from nmt.translate import resource_files as files

        reading, readability = files.read_options(options.encoding, langs), self._languages.readability
        return self._kept(
            ("glossary", langs),
            files.versions([terms], reading),
            lambda: Glossary(files.read_glossary(terms, reading, readability), langs[0]),
        )

    def _memories(self, options: TranslateOptions, tag: Sequence[int], langs: Langs) -> "Memories | None":
        if options.raw:
            return None
        is_plain, layers = options.no_memory or options.only or options.sample, []
        corrections = options.corrections or (None if is_plain else self._languages.model.corrections)
        if corrections and corrections.exists():
            layers.append(self._layer([corrections], "correction", "utf-8", tag, langs))
        if options.memory:
            layers.append(self._layer(options.memory, "memory", options.encoding, tag, langs))
        is_own = [*tag] == self._languages.tags.get(self._ranking.tag or "", [])
        # A training pair may have another word for one of the glossary's.
        if self._ranking.memory and is_own and not is_plain and not options.glossary:
            layers.append(self._training_pairs)
        used = [layer for layer in layers if len(layer.units)]
        if not used:
            return None
        from nmt.translate.memory.memories import Memories
        from nmt.translate.memory.repair import Repairer

        caser = self._languages.style(*tag).caser
        return self._kept(
            ("memories", langs, *tag), used, lambda: Memories(used, Repairer(self._aligner, caser, langs))
        )

    def _layer(
        self, paths: list[Path], origin: Origin, encoding: str, tag: Sequence[int], langs: Langs
    ) -> "UsedMemory":
        from nmt.translate import resource_files as files
        from nmt.translate.memory.memories import UsedMemory
        from nmt.translate.memory.new_words import NewWords

        reading, corrects = files.read_options(encoding, langs), origin == "correction"

        def read() -> UsedMemory:
            if corrects:
                units = files.read_corrections(paths[0], reading)
            else:
                units = files.read_memory(paths, reading, self._languages.readability)
            caser = self._languages.style(*tag).caser
            return UsedMemory(
                units, origin, NewWords(units, self._aligner, caser, self._ranked.knows, corrects)
            )

        return self._kept((origin, langs), files.versions(paths, reading), read)

    @cached_property
    def _training_pairs(self) -> "UsedMemory":
        from nmt.translate.memory.memories import training_layer

        return training_layer(self._languages.model.memory(), self._ranking.memory or 1)

    @cached_property
    def _aligner(self) -> "PairAligner":
        from nmt.translate.memory.pair_alignment import PairAligner

        return PairAligner(self._languages.table)

    def _kept(self, name: object, version: object, make: Callable[[], Resource]) -> Resource:
        kept = self._resources.get(name)
        if kept is None or kept[0] != version:
            self._resources[name] = kept = version, make()
        return kept[1]
