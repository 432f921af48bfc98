"""All that is counted from the training pairs, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, PositiveFloat

from nmt.phrases.language_model import RESERVED, UNKNOWN, LanguageModel
from nmt.phrases.table import LexicalTable, PhraseTable
from nmt.phrases.unknown_words import NearSpellings

PARTS = {"table": PhraseTable, "lexicon": LexicalTable, "language_model": LanguageModel}


class WordList(NamedTuple):
    """One side's words by id, in sorted order after the reserved ids, with how often each was seen."""

    words: list[str]
    counts: np.ndarray

    def ids(self) -> dict[str, int]:
        return dict(zip(self.words[RESERVED:], range(RESERVED, len(self.words)), strict=True))


class PhraseHeader(BaseModel):
    """What the file holds beside arrays."""

    words: tuple[list[str], list[str]]
    copy_rates: dict[str, PositiveFloat]
    capitals: tuple[bool, bool]


@dataclass(frozen=True, eq=False)
class PhraseModel:
    """Source words are in lower case, and target words in the case that they have inside a sentence."""

    source: WordList
    target: WordList
    table: PhraseTable
    lexicon: LexicalTable
    language_model: LanguageModel
    copy_rates: dict[str, float]
    capitals: tuple[bool, bool]  # whether a translation starts with one: after a lower-case source, and else

    def source_ids(self, words: Sequence[str]) -> list[int]:
        ids = self._ids[0]
        return [ids.get(word.lower(), UNKNOWN) for word in words]

    def target_ids(self, words: Sequence[str]) -> list[int]:
        """A word that is unknown in its own case, as at the start of a sentence, is sought in lower case."""
        ids = self._ids[1]
        return [ids.get(word) or ids.get(word.lower(), UNKNOWN) for word in words]

    @cached_property
    def _ids(self) -> tuple[dict[str, int], dict[str, int]]:
        return self.source.ids(), self.target.ids()

    @cached_property
    def spellings(self) -> NearSpellings:
        return NearSpellings(self.source.words[RESERVED:])

    def to_bytes(self) -> bytes:
        words = self.source.words, self.target.words
        header = PhraseHeader(words=words, copy_rates=self.copy_rates, capitals=self.capitals)
        arrays = {"source": self.source.counts, "target": self.target.counts}
        for name, kind in PARTS.items():
            arrays |= {
                f"{name}.{each.name}": getattr(getattr(self, name), each.name) for each in fields(kind)
            }
        arrays["header"] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
        return safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError unless its parts fit each other, since the native decoder trusts them."""
        try:
            arrays = safetensors.numpy.load(content)
            header = PhraseHeader.model_validate_json(arrays["header"].tobytes())
            lists = WordList(header.words[0], arrays["source"]), WordList(header.words[1], arrays["target"])
            parts: dict[str, Any] = {
                name: kind(*(arrays[f"{name}.{each.name}"] for each in fields(kind)))
                for name, kind in PARTS.items()
            }
        except (safetensors.SafetensorError, KeyError) as error:
            raise ValueError(str(error)) from None
        counted = all(each.counts.shape == (len(each.words),) for each in lists)
        if not counted or not all(part.is_sound(len(lists[1].words)) for part in parts.values()):
            raise ValueError("its parts do not fit each other")
        return cls(*lists, **parts, copy_rates=header.copy_rates, capitals=header.capitals)
