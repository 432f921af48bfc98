"""The benchmark's text, and the joint subwords in which the peers need it."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import Path

import sentencepiece

from nmt.errors import UsageError
from nmt.system.files import write_file
from nmt.text.lines import read_lines
from side_by_side.plan import SOURCE, TARGET, Plan

SPLITS = ("train", "valid", "test")
SPECIAL_PIECES = 4  # each peer adds its own


def text_file(plan: Plan, split: str, lang: str) -> Path:
    for path in (plan.data / f"{split}.{lang}", plan.data / f"{split}.{lang}.gz"):
        if path.is_file():
            return path
    raise UsageError(f"{plan.data} has neither {split}.{lang} nor {split}.{lang}.gz")


def read_split(plan: Plan, split: str) -> tuple[list[str], list[str]]:
    sources, targets = (list(read_lines(text_file(plan, split, lang))) for lang in (SOURCE, TARGET))
    if len(sources) != len(targets) or not sources:
        raise UsageError(f"{plan.data}: {split} has {len(sources)} source and {len(targets)} target lines")
    pairs = [pair for pair in zip(sources, targets, strict=True) if all(side.strip() for side in pair)]
    return [source for source, _ in pairs], [target for _, target in pairs]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


class PeerSubwords:
    """Text to and from pieces joined by spaces, which the peers take for words."""

    def __init__(self, plan: Plan) -> None:
        model = (plan.folder / "subwords.model").read_bytes()
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    def split(self, lines: list[str]) -> list[str]:
        return [" ".join(pieces) for pieces in self.processor.encode(lines, out_type=str)]

    def join(self, lines: list[str]) -> list[str]:
        return [self.processor.decode_pieces(line.split()) if line.strip() else "" for line in lines]


def prepare_for_peers(plan: Plan) -> None:
    """Writes `vocabulary.txt`, `train.*` and `valid.*` in pieces to the scratch folder."""
    sources, targets = read_split(plan, "train")
    _learn_subwords_once(plan, sources + targets)
    subwords = PeerSubwords(plan)
    ids = range(SPECIAL_PIECES, subwords.processor.get_piece_size())
    write_lines(plan.scratch / "vocabulary.txt", map(subwords.processor.id_to_piece, ids))
    for split, sides in (("train", (sources, targets)), ("valid", read_split(plan, "valid"))):
        for lang, lines in zip((SOURCE, TARGET), sides, strict=True):
            write_lines(plan.scratch / f"{split}.{lang}", subwords.split(lines))


def _learn_subwords_once(plan: Plan, lines: list[str]) -> None:
    """The kept models depend on the subwords, so a folder serves one corpus and vocabulary size."""
    stamp_file = plan.folder / "subwords.stamp"
    stamp = hashlib.sha256("\n".join([str(plan.pieces), *lines]).encode()).hexdigest()
    if stamp_file.exists():
        if stamp_file.read_text() != stamp:
            raise UsageError(
                f"{plan.folder} was made for other training text or --pieces; choose a new folder"
            )
        return
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=plan.pieces,
        hard_vocab_limit=False,
        character_coverage=1.0,
        pad_id=SPECIAL_PIECES - 1,
        minloglevel=2,
    )
    write_file(plan.folder / "subwords.model", model.getvalue())
    write_file(stamp_file, stamp.encode())
