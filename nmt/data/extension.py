"""Extends a trained model's vocabulary for new text: first its missing characters, then more merges.

The old pieces keep their order and merge first, so each new piece is a run of old ones. A vocabulary of
characters or symbols gets no merges, but the tags or symbols that it lacks.
"""

import heapq
import struct
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import regex
from sentencepiece import SentencePieceProcessor

from nmt.data.vocabulary import whole_pieces
from nmt.text.special import UNK
from nmt.text.subwords import WHOLE_SCORE, WORD_START, Subwords

LEAST_USES = 10  # of a merge in all of the training text, or its piece could not be learned
MOST_CHARACTERS, MOST_MERGES = 6000, 4000
LONGEST_PIECE, LONGEST_RUN = 16, 32  # in characters, and in pieces
LETTERS = regex.compile(rf"{WORD_START}?[\p{{L}}\p{{M}}\u200c\u200d]*")
NEVER_PIECES = ("Cc", "Cs", "Zl", "Zp")  # Unicode's controls and line breaks
NORMAL, USER_DEFINED = 1, 4  # SentencePiece's types of piece

Merge = tuple[str, str]


class ExtendedSubwords(NamedTuple):
    subwords: Subwords
    spellings: list[list[int]]  # of each id, in the old vocabulary's ids


def missing_characters(subwords: Subwords, lines: Sequence[str]) -> Counter[str]:
    """Those that are spelled in bytes, or are unknown, after the model's own normalisation."""
    processor = SentencePieceProcessor(model_proto=subwords.model_proto)
    counts = Counter("".join(map(processor.normalize, lines)))
    unknown = (each for each in counts if processor.is_unknown(processor.piece_to_id(each)))
    return Counter({each: counts[each] for each in unknown if unicodedata.category(each) not in NEVER_PIECES})


def extend(old: Subwords, lines: Sequence[str], sampled_share: float = 1.0) -> ExtendedSubwords:
    """`lines` are `sampled_share` of the training text."""
    ids = {old.piece(id): id for id in range(len(old) - len(old.tags))}
    characters = [character for character, _ in missing_characters(old, lines).most_common(MOST_CHARACTERS)]
    spellings = {piece: [id] for piece, id in ids.items()}
    spellings |= {character: _in_bytes(character, ids) for character in characters}
    whole = {} if old.units == "subwords" else _new_whole_pieces(old, lines, ids)
    spellings |= whole
    if old.units == "subwords" and _is_bpe(old):
        runs = _runs(_with_pieces(old, characters), lines)
        for left, right in islice(_merges(runs, max(LEAST_USES * sampled_share, 2)), MOST_MERGES):
            spellings.setdefault(left + right, spellings[left] + spellings[right])
    new, tags = list(spellings)[len(ids) :], [[id] for id in range(len(ids), len(old))]
    return ExtendedSubwords(_with_pieces(old, new, whole), [*spellings.values(), *tags])


def _in_bytes(character: str, ids: Mapping[str, int]) -> list[int]:
    pieces = [f"<0x{byte:02X}>" for byte in character.encode()]
    return [ids[piece] for piece in pieces] if pieces[0] in ids else [UNK]


def _new_whole_pieces(old: Subwords, lines: Sequence[str], known: Container[str]) -> dict[str, list[int]]:
    """The symbols or tags that it lacks, each with its spelling."""
    spellings = {}
    for piece in [piece for piece in whole_pieces(lines, old.units) if piece not in known][:MOST_MERGES]:
        row = old.encode_text([piece.removeprefix(WORD_START)])[0]
        spellings[piece] = row if piece[0] == WORD_START else row[1:]  # without the space before it
    return spellings


def _is_bpe(subwords: Subwords) -> bool:
    """Its scores are ranks. Those of the other types, which know no merges, are log-probabilities."""
    return all(subwords.score(id).is_integer() for id in range(len(subwords)))


def _with_pieces(old: Subwords, pieces: Sequence[str], whole: Container[str] = ()) -> Subwords:
    """A model is a protocol buffer, in which a list grows by appending its entries' bytes."""
    lowest, step, entries = min(map(old.score, range(len(old)))), int(_is_bpe(old)), []
    for rank, piece in enumerate(pieces, 1):
        score, kind = (WHOLE_SCORE, USER_DEFINED) if piece in whole else (lowest - rank * step, NORMAL)
        entry = _first_field(piece.encode()) + struct.pack("<BfBB", 0x15, score, 0x18, kind)
        entries.append(_first_field(entry))
    return Subwords(old.model_proto + b"".join(entries), old.tags)


def _first_field(content: bytes) -> bytes:
    """Field 1 of a protocol buffer: a model's next piece, or a piece's text. Its length has 14 bits."""
    return bytes([0x0A, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def _runs(subwords: Subwords, lines: Sequence[str]) -> Counter[tuple[str, ...]]:
    """The runs of pieces within which merges are allowed: the letters of one word."""
    pieces = [subwords.piece(id) for id in range(len(subwords))]
    joins = [subwords.is_text(id) and bool(LETTERS.fullmatch(piece)) for id, piece in enumerate(pieces)]
    runs: Counter[tuple[str, ...]] = Counter()
    for row in subwords.encode_text(lines):
        run: list[str] = []
        for id in row:
            if not joins[id] or pieces[id][0] == WORD_START or len(run) == LONGEST_RUN:
                runs[tuple(run)] += 1
                run = []
            if joins[id]:
                run.append(pieces[id])
        runs[tuple(run)] += 1
    return runs


def _merges(runs: Counter[tuple[str, ...]], least_uses: float) -> Iterator[Merge]:
    """BPE, going on from these runs: each merge is of the commonest two neighbours."""
    words, uses = [list(run) for run in runs], list(runs.values())
    counts: Counter[Merge] = Counter()
    places: dict[Merge, set[int]] = defaultdict(set)
    for index, word in enumerate(words):
        for pair in pairwise(word):
            counts[pair] += uses[index]
            places[pair].add(index)
    commonest = sorted((-count, pair) for pair, count in counts.items())  # a heap, with stale entries
    while commonest:
        negative, merge = heapq.heappop(commonest)
        if -negative < least_uses:
            return
        if -negative != counts[merge] or len("".join(merge)) > LONGEST_PIECE:
            continue
        yield merge
        changes: Counter[Merge] = Counter()
        for index in places.pop(merge):
            for pair in pairwise(words[index]):
                changes[pair] -= uses[index]
            words[index] = _merged(words[index], merge)
            for pair in pairwise(words[index]):
                changes[pair] += uses[index]
                places[pair].add(index)
        for pair, change in changes.items():
            if change:
                counts[pair] += change
                heapq.heappush(commonest, (-counts[pair], pair))


def _merged(word: list[str], merge: Merge) -> list[str]:
    result: list[str] = []
    for piece in word:
        if result and (result[-1], piece) == merge:
            result[-1] += piece
        else:
            result.append(piece)
    return result
