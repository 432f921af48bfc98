"""`model.json`: everything about a model but its weights and subwords. Reading it needs no torch."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, ValidationError

from nmt.config.schema import ModelConfig, SearchConfig, Section
from nmt.errors import UsageError, damaged
from nmt.storage.migrate import upgraded_card
from nmt.system.files import write_file
from nmt.text.directions import Direction, by_prefix, prefix_of
from nmt.text.languages import language_in_tag
from nmt.text.special import BOS, EOS, PAD, UNK

FORMAT_VERSION = 1  # of model folders and checkpoints
CARD_NAME = "model.json"
CORRECTIONS = "corrections.tmx"  # the user's own, in a run folder
BEST_NAME = "best"  # the model folder inside a run folder
BOOST_RECORD_NAME = "boost.json"  # in a boost folder, where it names the stage that the folder stands for
STAGE_NAME = re.compile(r"[a-z]+(-[0-9]+)?")
SPECIAL_IDS = {"pad": PAD, "unk": UNK, "bos": BOS, "eos": EOS}
USUAL_RATIO, MOST_RATIO = 2.0, 100.0  # target pieces for each source piece
UNKNOWN_TO_US = ("extra_forbidden", "literal_error")  # pydantic's names for a new key and a new choice

FileName = Annotated[str, Field(pattern=r"^\w[\w.]*$")]
Checksum = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]  # SHA-256


class ModelCard(Section):
    format_version: int = FORMAT_VERSION
    model: ModelConfig
    search: SearchConfig = SearchConfig()
    langs: tuple[str, str]
    directions: tuple[Direction, ...] = ()  # where it has tags for its languages; `langs` are the first's
    tags: tuple[str, ...] = ()
    shared_vocabulary: bool = True
    special_ids: dict[str, int] = SPECIAL_IDS
    longest: int = Field(ge=1)  # pieces in the longest source trained on
    longest_by_prefix: dict[str, PositiveInt] = {}  # the same, of each further direction
    max_ratio: float = Field(default=USUAL_RATIO, gt=0, le=MOST_RATIO)  # the default of --max-ratio
    steps: int = Field(default=0, ge=0)  # updates behind these weights
    valid_bleu: float | None = None
    valid_loss: float | None = None
    valid_chrf: float | None = None
    valid_accuracy: float | None = None
    metric: Literal["bleu", "chrf", "accuracy"] = "bleu"  # the one of these that suits the text
    tokenize: str | None = None  # how `valid_bleu` was scored
    lowercase: bool = False
    checksums: dict[FileName, Checksum] = {}

    @property
    def valid_score(self) -> float | None:
        return getattr(self, f"valid_{self.metric}")

    def langs_for(self, tag: str | None) -> tuple[str, str]:
        own = (each.langs for each in self.directions if tag and each.tag == tag)
        return next(own, (self.langs[0], language_in_tag(tag or "") or self.langs[1]))

    def longest_for(self, tag: str | None) -> int:
        return self.longest_by_prefix.get(prefix_of(self.directions, tag), self.longest)

    def names_of(self, notes: Sequence[str]) -> list[str]:
        """In every direction."""
        return [prefix + name for prefix in by_prefix(self.directions) or [""] for name in notes]


def find_model(path: str | Path) -> Path:
    """The model folder that `path` means: itself, a run folder's best model, or a boost folder's choice."""
    folder = Path(path)
    if (record := folder / BOOST_RECORD_NAME).is_file():
        if (stage := read_fields(record).get("model")) is None:
            raise UsageError(f"{folder} has no model yet; the same `nmt boost` command goes on")
        if not isinstance(stage, str) or not STAGE_NAME.fullmatch(stage):
            raise UsageError(f"{record} is damaged: its `model` names no stage")
        folder /= stage
    for candidate in (folder, folder / BEST_NAME):
        if (candidate / CARD_NAME).is_file():
            return candidate
    if not folder.exists():
        raise UsageError(f"{folder}: no such model or run folder")
    if not folder.is_dir():
        raise UsageError(f"{folder} is a file; a model is a folder, such as a run folder or its {BEST_NAME}/")
    if (folder / "checkpoints").is_dir():
        raise UsageError(f"{folder} has no model yet: a run saves its first one at its first validation")
    raise UsageError(f"{folder} is no model: it has neither {CARD_NAME} nor {BEST_NAME}/{CARD_NAME}")


def whole_folder(path: str | Path) -> Path:
    """The run folder around a `best/`, or else the folder itself, with its links followed."""
    folder = Path(path).resolve()
    return folder.parent if folder.name == BEST_NAME and (folder.parent / "config.yaml").exists() else folder


def read_fields(file: Path) -> dict[str, Any]:
    """Of a JSON file that has a format version."""
    try:
        fields = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{file} is damaged, or cannot be read: {error}") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
        raise UsageError(f"{file} is damaged, or was not written by nmt: it has no format_version")
    check_format(fields["format_version"], file)
    return fields


def read_card(path: str | Path) -> ModelCard:
    """The card of a model folder, or of a run folder's best model."""
    file = find_model(path) / CARD_NAME
    try:
        card = ModelCard.model_validate(upgraded_card(read_fields(file)))
    except ValidationError as error:
        if unknown := [problem for problem in error.errors() if problem["type"] in UNKNOWN_TO_US]:
            raise made_by_newer(file, f"{'.'.join(map(str, unknown[0]['loc']))} is not understood") from error
        raise damaged(file, error) from error
    if card.special_ids != SPECIAL_IDS:
        raise UsageError(f"{file} is damaged: special_ids must be {SPECIAL_IDS}")
    return card


def write_card(card: ModelCard, folder: Path) -> None:
    write_file(folder / CARD_NAME, (card.model_dump_json(indent=2) + "\n").encode())


def check_format(version: int, file: Path) -> None:
    if version > FORMAT_VERSION:
        sign = f"it has format version {version}, and this nmt reads up to version {FORMAT_VERSION}"
        raise made_by_newer(file, sign)


def made_by_newer(file: Path, sign: str) -> UsageError:
    return UsageError(f"{file} was made by a newer nmt: {sign}; install a newer nmt")
