"""A model folder: weights, subwords, notes on the training text, and the card that vouches for them.

Replacing a model changes several files, yet a reader or a crash must never meet half of each model. So
new files are first staged under names that hold their checksums. Renaming the card is the one step that
switches models; only then do the staged files take their plain names. A reader accepts either name.

Reading one imports no torch until its network is asked for.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter, ValidationError

from nmt.alignment.word_table import WordTable
from nmt.errors import RunError, UsageError, damaged
from nmt.phrases.model import PhraseModel
from nmt.storage.card import BEST_NAME, CARD_NAME, CORRECTIONS, ModelCard, find_model, read_card, write_card
from nmt.storage.privacy import shareable
from nmt.storage.ranking import MEMORY_NAME, OWN_NOTES, PHRASES_NAME, RANKING_NAME, Ranking
from nmt.system.files import PARTIAL_SUFFIX, remove_if_free, rename, sync_folder, write_file
from nmt.system.stopping import signals_put_off
from nmt.text.directions import Direction, by_prefix, prefix_of
from nmt.text.languages import Closeness, closeness, language_in_tag
from nmt.text.profile import TextProfile, completed, guess_profile
from nmt.text.subwords import Subwords, Vocabulary

if TYPE_CHECKING:
    from nmt.model.network import Network

WEIGHTS_NAME = "model.safetensors"
SUBWORDS_NAME = "subwords.model"  # shared, or the source's
TARGET_SUBWORDS_NAME = "subwords.target.model"
PROFILE_NAME = "profile.json"
WORD_TABLE_NAME = "word_table.bin"
NOTES = (PROFILE_NAME, WORD_TABLE_NAME, *OWN_NOTES)  # a stored model may lack any of them
STAGED_SUFFIX = ".staged"

Note = TypeVar("Note")


@dataclass
class TrainedModel:
    network: "Network"
    vocabulary: Vocabulary
    card: ModelCard
    notes: Mapping[str, bytes] = field(default_factory=dict)  # the contents of its `NOTES` files
    corrections: Path | None = None  # where they would be
    prefix: str = ""  # of the notes of the direction that it stands for

    def towards(self, tag: str | None) -> Self:
        """The same model, with the languages and the notes of the direction that has this tag."""
        prefix = prefix_of(self.card.directions, tag)
        if prefix == self.prefix or not (direction := by_prefix(self.card.directions).get(prefix)):
            return self
        view = copy(self)
        own = {"langs": direction.langs, "longest": self.card.longest_for(tag)}
        view.card, view.prefix = self.card.model_copy(update=own), prefix
        vars(view).pop("_text_notes", None)
        return view

    def without_network(self) -> Self:
        """All that the text stages need, in a form that can go to another process."""
        view = copy(self)
        for name in ("network", "network_files"):
            vars(view).pop(name, None)
        return view

    @property
    def tag(self) -> str | None:
        """Of the direction that it stands for."""
        return by_prefix(self.card.directions)[self.prefix].tag if self.card.directions else None

    def directions(self) -> list[Direction]:
        """If the card has none, its own languages, and one more target for each tag such as `<2fr>`."""
        if self.card.directions:
            return list(self.card.directions)
        profile, (source, target) = self.profile(), self.card.langs
        tags = dict.fromkeys((*self.vocabulary.source.tags, *profile.tags))
        named = [Direction(source, code, tag) for tag in tags if (code := language_in_tag(tag))]
        own = [each for each in named if closeness(each.target, target) == Closeness.SAME]
        if not own and not (named and profile.always_tagged):
            own = [Direction(source, target)]
        return own + [each for each in named if each not in own]

    def profile(self) -> TextProfile:
        return self._text_notes[0]

    def word_table(self) -> WordTable | None:
        return self._text_notes[1]

    @cached_property
    def _text_notes(self) -> tuple[TextProfile, WordTable | None]:
        """As a new model stores them, whenever this one was trained."""
        profile = self._parsed(PROFILE_NAME, TextProfile.model_validate_json)
        table = self._parsed(WORD_TABLE_NAME, WordTable.from_bytes)
        return shareable(completed(profile or guess_profile(self.vocabulary), self.vocabulary), table)

    def _parsed(self, name: str, parse: Callable[[bytes], Note]) -> Note | None:
        content = self.notes.get(self.prefix + name)
        return None if content is None else parse(content)

    def ranking(self) -> Ranking:
        return Ranking()

    def phrases(self) -> PhraseModel:
        raise UsageError("this model has no phrases")

    def memory(self) -> dict[str, str]:
        """Its training pairs' targets, by canonical source."""
        return self._parsed(MEMORY_NAME, TypeAdapter(dict[str, str]).validate_json) or {}

    def weight_arrays(self) -> dict[str, np.ndarray]:
        return {name: weight.numpy().copy() for name, weight in self.network.weights().items()}

    @contextmanager
    def checking_weights(self) -> Iterator[None]:
        yield


class StoredModel(TrainedModel):
    """A model folder, or a run folder's best model. Its network is built when it is first used.

    A run folder has a ranking and phrases of its own, which hold what the model folder must not give away.
    """

    NETWORK_FILES: tuple[str, ...] = (WEIGHTS_NAME,)

    def __init__(self, path: str | Path) -> None:
        self.folder = find_model(path)
        self.card, contents = _read_whole(self.folder, self.NETWORK_FILES)
        source = Subwords(contents[SUBWORDS_NAME], self.card.tags)
        target = source if self.card.shared_vocabulary else Subwords(contents[TARGET_SUBWORDS_NAME])
        self.vocabulary = Vocabulary(source, target)
        self.network_files = [contents[name] for name in self.NETWORK_FILES]
        if PROFILE_NAME not in contents:
            profile = _recovered_profile(self.folder, self.vocabulary)
            contents[PROFILE_NAME] = profile.model_dump_json().encode()
        self.notes = {name: contents[name] for name in self.card.names_of(NOTES) if name in contents}
        is_run = self.folder.name == BEST_NAME and self.folder != Path(path)
        self.run = self.folder.parent if is_run else None
        # These are read later, when the program may be in another folder.
        self.corrections, self._around = Path(path).absolute() / CORRECTIONS, self.folder.absolute().parent
        self._ranked = [
            name for name in self.card.names_of([RANKING_NAME]) if self.run and (self.run / name).exists()
        ]

    @property
    def is_private(self) -> bool:
        return self.prefix + RANKING_NAME in self._ranked

    @cached_property
    def network(self) -> "Network":  # type: ignore[override]
        import safetensors.torch

        config, pieces = self.card.model, max(map(len, self.vocabulary))
        layers = config.encoder_layers + config.decoder_layers + config.self_attention_layers
        with self.checking_weights():
            if config.width * (config.width * layers + pieces) > len(self.network_files[0]):
                raise ValueError("a card must not make a small file take all memory")
            network = new_network(self.card, self.vocabulary)
            network.load_weights(safetensors.torch.load(self.network_files[0]))
        return network.eval()

    def ranking(self) -> Ranking:
        return self._parsed(RANKING_NAME, Ranking.model_validate_json) or Ranking()

    def phrases(self) -> PhraseModel:
        return self._parsed(PHRASES_NAME, PhraseModel.from_bytes) or super().phrases()

    def current_notes(self) -> dict[str, bytes]:
        """As this nmt would store them, with a run's own ranking and phrases."""
        notes: dict[str, bytes] = {}
        for model in map(self.towards, [each.tag for each in self.card.directions] or [None]):
            names = OWN_NOTES if model.ranking().memory else (RANKING_NAME, PHRASES_NAME)
            ranked = {
                model.prefix + name: content for name in names if (content := model._parsed(name, bytes))
            }
            notes |= notes_of(*model._text_notes, model.prefix) | ranked
        return notes

    def _parsed(self, name: str, parse: Callable[[bytes], Note]) -> Note | None:
        is_private = self.is_private and name in OWN_NOTES
        path = (self.folder.parent if is_private else self.folder) / (self.prefix + name)
        try:
            if is_private:
                return parse((self._around / path.name).read_bytes())
            return super()._parsed(name, parse)
        except OSError as error:
            fault = f"{path} cannot be read: {error.strerror}"
        except ValidationError as error:
            fault = str(damaged(path, error))
        except ValueError as error:
            fault = f"{path} is damaged: {error}"
        remedy = f". To make it again, delete {RANKING_NAME} there and run `nmt train --out {self.run}`"
        raise UsageError(fault + remedy if is_private else fault)

    def weight_arrays(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.network_files[0])

    @contextmanager
    def checking_weights(self) -> Iterator[None]:
        """Turns what reading and fitting the weights raises into a message."""
        try:
            yield
        except (UsageError, RunError):
            raise
        except (RuntimeError, KeyError, ValueError, TypeError, safetensors.SafetensorError) as error:
            raise UsageError(
                f"{self.folder}: the weights do not fit the network that {CARD_NAME} describes"
            ) from error


def notes_of(profile: TextProfile, word_table: WordTable | None, prefix: str = "") -> dict[str, bytes]:
    profile, table = shareable(profile, word_table)
    tables = {prefix + WORD_TABLE_NAME: table.to_bytes()} if table else {}
    return {prefix + PROFILE_NAME: profile.model_dump_json().encode()} | tables


def load_model(path: str | Path) -> TrainedModel:
    """Loads a model folder, or a run folder's best model, on the CPU in evaluation mode."""
    stored = StoredModel(path)
    return TrainedModel(stored.network, stored.vocabulary, stored.card, stored.notes)


def write_model(
    weights: bytes | None, vocabulary: Vocabulary, card: ModelCard, notes: Mapping[str, bytes], folder: Path
) -> None:
    """Writes a model folder, or replaces the model in one. Fills in what the card says of its files."""
    contents = {WEIGHTS_NAME: weights} if weights else {}
    contents |= {SUBWORDS_NAME: vocabulary.source.model_proto, **notes}
    if not vocabulary.shared:
        contents[TARGET_SUBWORDS_NAME] = vocabulary.target.model_proto
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    known = {"checksums": checksums, "tags": vocabulary.source.tags, "shared_vocabulary": vocabulary.shared}
    card = card.model_copy(update=known)
    folder.mkdir(parents=True, exist_ok=True)
    with signals_put_off():  # or staged files would stay, which a copy of the visible ones leaves out
        for name, content in contents.items():
            write_file(_staged(folder, name, checksums[name]), content)
        write_card(card, folder)
        settle(folder, card)


def settle(folder: Path, card: ModelCard) -> None:
    """Gives the files of the folder's `card` their plain names, and removes what a crash left behind."""
    for name, checksum in card.checksums.items():
        staged = _staged(folder, name, checksum)
        if staged.exists():
            rename(staged, folder / name)
    for name in card.names_of(NOTES):
        if name not in card.checksums:
            remove_if_free(folder / name)
    sync_folder(folder)
    for path in list(folder.glob(".*")):
        ours = path.name.lstrip(".").startswith(
            (CARD_NAME, WEIGHTS_NAME, SUBWORDS_NAME, TARGET_SUBWORDS_NAME, *card.names_of(NOTES))
        )
        if ours and path.suffix in (STAGED_SUFFIX, PARTIAL_SUFFIX):
            remove_if_free(path)


def new_network(card: ModelCard, vocabulary: Vocabulary) -> "Network":
    from nmt.model.network import Network

    return Network(card.model, len(vocabulary.source), None if vocabulary.shared else len(vocabulary.target))


def _recovered_profile(folder: Path, vocabulary: Vocabulary) -> TextProfile:
    """For a model that was stored without one. The run folder around it may know its corpora's tags."""
    profile = guess_profile(vocabulary)
    if folder.name == BEST_NAME:
        from nmt.data.summary import DataSummary  # these bring in every format
        from nmt.storage.run_folder import RunFolder

        with suppress(OSError, ValueError):
            corpora = DataSummary.model_validate_json(RunFolder(folder.parent).summary.read_bytes()).corpora
            profile.tags += [corpus.tag for corpus in corpora if corpus.tag]
            profile.always_tagged = all(corpus.tag for corpus in corpora)
    return profile


def _read_whole(folder: Path, network: tuple[str, ...]) -> tuple[ModelCard, dict[str, bytes]]:
    """One model's card and files, even while training replaces the model."""
    card = read_card(folder)
    while True:
        names = [*network, SUBWORDS_NAME] + ([] if card.shared_vocabulary else [TARGET_SUBWORDS_NAME])
        names += [name for name in card.names_of(NOTES) if name in card.checksums]
        try:
            return card, {name: _read_checked(folder, name, card.checksums.get(name, "")) for name in names}
        except UsageError:
            previous, card = card, read_card(folder)
            if card == previous:
                raise


def _read_checked(folder: Path, name: str, checksum: str) -> bytes:
    try:
        try:
            content = _staged(folder, name, checksum).read_bytes()
        except FileNotFoundError:
            content = (folder / name).read_bytes()
    except OSError as error:
        raise UsageError(f"{folder / name} cannot be read: {error.strerror}") from error
    if hashlib.sha256(content).hexdigest() != checksum:
        raise UsageError(
            f"{folder / name} is damaged or is another model's: its checksum is not the one in {CARD_NAME}"
        )
    return content


def _staged(folder: Path, name: str, checksum: str) -> Path:
    return folder / f".{name}.{checksum[:16]}{STAGED_SUFFIX}"
