"""Text to ids and back, through a SentencePiece model."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from sentencepiece import SentencePieceProcessor

from nmt.errors import UsageError
from nmt.system.threads import usable_cores
from nmt.text.special import BOS, EOS, PAD, UNK

WORD_START = "\u2581"
SPECIAL_PIECES = {PAD: "<pad>", UNK: "<unk>", BOS: "<s>", EOS: "</s>"}
LINES_PER_THREAD = 256  # fewer do not repay starting one
BATCH_ROWS = 32  # fewer go faster one by one, as a call for several starts a thread
WHOLE_SCORE = 1.0  # of a symbol or tag that was added in fine-tuning; no learned piece has it
WITHOUT_NAMES = "x-without-rare-names"  # in a model that was learned from such text
LINE_BREAKS = re.compile("[\0\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")

Units = Literal["subwords", "characters", "symbols"]


class Subwords:
    """Ids are the four special ones, then the model's other pieces in order, then the tags."""

    def __init__(self, model_proto: bytes, tags: Sequence[str] = ()) -> None:
        self.model_proto = model_proto
        self.tags = tuple(tags)
        self._processor = processor = SentencePieceProcessor()
        try:
            processor.load_from_serialized_proto(model_proto)
        except (RuntimeError, OSError, ValueError):
            raise UsageError("not a SentencePiece model") from None

        # A model from elsewhere may keep its special pieces at other ids, or lack some (-1).
        special = [processor.pad_id(), processor.unk_id(), processor.bos_id(), processor.eos_id()]
        size = processor.get_piece_size()
        self._model_ids = special + [model_id for model_id in range(size) if model_id not in special]
        self._ids = {model_id: id for id, model_id in enumerate(self._model_ids)}
        self._same_ids = special == [PAD, UNK, BOS, EOS]
        self._tag_ids = {tag: len(self._model_ids) + index for index, tag in enumerate(self.tags)}

    def __len__(self) -> int:
        return len(self._model_ids) + len(self.tags)

    @property
    def may_hold_names(self) -> bool:
        return WITHOUT_NAMES.encode() not in self.model_proto

    @cached_property
    def units(self) -> Units:
        """Pieces that are kept whole stand before the bytes, or have `WHOLE_SCORE`. Merged ones follow."""
        ids, last_byte = range(len(self._model_ids)), self._ids[self._processor.piece_to_id("<0xFF>")]
        learned = (id for id in ids[last_byte:] if self.is_text(id) and self.score(id) != WHOLE_SCORE)
        if any(len(self.piece(id)) > 1 for id in learned):
            return "subwords"
        starts_word = (len(piece) > 1 and piece[0] == WORD_START for piece in map(self.piece, ids))
        return "symbols" if any(starts_word) else "characters"

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Ids without an end mark. A known tag at the start of a line, before a space, is one id."""
        if not self.tags:
            return self.encode_text(lines)
        tags, texts = [], []
        for line in lines:
            first, space, rest = line.partition(" ")
            tagged = space and first in self._tag_ids
            tags.append([self._tag_ids[first]] if tagged else [])
            texts.append(rest if tagged else line)
        return [tag + row for tag, row in zip(tags, self.encode_text(texts), strict=True)]

    def encode_text(self, lines: Sequence[str]) -> list[list[int]]:
        """Like `encode`, for text in which nothing is a tag."""
        if any("\t" in line for line in lines) and self.units != "subwords":  # as between a word and its tags
            lines = [line.replace("\t", " ") for line in lines]
        if len(lines) < BATCH_ROWS:
            rows: list[list[int]] = [self._processor.encode(line) for line in lines]
        else:
            useful = 1 + len(lines) // LINES_PER_THREAD
            threads = min(usable_cores(), useful) if useful > 1 else 1  # counting cores takes an import
            rows = self._processor.encode(list(lines), num_threads=threads)
        for index, line in enumerate(lines):
            if WORD_START in line:
                rows[index] = self._encode_with_literal_marks(line)
        return rows if self._same_ids else [[self._ids[model_id] for model_id in row] for row in rows]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """One line for each row. Padding, sentence marks and tags are left out."""
        if self.tags or not self._same_ids:  # otherwise SentencePiece skips the special ids itself
            size = len(self._model_ids)
            rows = [[self._model_ids[id] for id in row if EOS < id < size or id == UNK] for row in rows]
        filled = [list(row) for row in rows if len(row)]  # an empty row would not tell it their type
        decode = self._processor.decode
        texts = iter(decode(filled, num_threads=1)) if len(filled) >= BATCH_ROWS else map(decode, filled)
        return [LINE_BREAKS.sub(" ", next(texts)) if len(row) else "" for row in rows]

    def piece(self, id: int) -> str:
        if id >= len(self._model_ids):
            return self.tags[id - len(self._model_ids)]
        return SPECIAL_PIECES.get(id) or self._processor.id_to_piece(self._model_ids[id])

    def score(self, id: int) -> float:
        """SentencePiece's rank or log-probability of the piece; 0 for special ones and tags."""
        return self._processor.get_score(self._model_ids[id]) if EOS < id < len(self._model_ids) else 0.0

    def is_text(self, id: int) -> bool:
        """Whether the piece spells itself, unlike a special piece, a byte or a tag."""
        if not EOS < id < len(self._model_ids):
            return False
        model_id, processor = self._model_ids[id], self._processor
        return not (
            processor.is_byte(model_id) or processor.is_control(model_id) or processor.is_unused(model_id)
        )

    def _encode_with_literal_marks(self, line: str) -> list[int]:
        """SentencePiece would take U+2581 for a space, so it is spelled in bytes where the model has them."""
        processor = self._processor
        stand_in = processor.piece_to_id("<0x0A>")  # no line holds a line feed of its own
        if not processor.is_byte(stand_in):
            return processor.encode(line)
        mark = [processor.piece_to_id(f"<0x{byte:02X}>") for byte in WORD_START.encode()]
        row = processor.encode(line.replace("\n", " ").replace(WORD_START, "\n"))
        return [model_id for found in row for model_id in (mark if found == stand_in else [found])]


class Vocabulary(NamedTuple):
    source: Subwords
    target: Subwords

    @property
    def shared(self) -> bool:
        return self.source is self.target
