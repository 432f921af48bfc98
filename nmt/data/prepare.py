"""From surveyed text to a vocabulary and token arrays in a run's data folder."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from nmt.alignment.word_table import FORMAT, WordTable
from nmt.alignment.word_table_learning import learn_word_table
from nmt.arrays.store import TokenCorpus, array_paths, map_sentences
from nmt.config.schema import VocabConfig
from nmt.corpus.manifests import Manifest, digest, load_manifest, save_manifest
from nmt.data.encode import EncodedCounts, encode_block, encode_corpus, stems, tag_ids
from nmt.data.findings import Example
from nmt.data.replay import Replay, one_epoch
from nmt.data.summary import SUMMARY_FILE, DataSummary, log_summary, log_vocabulary, summarise
from nmt.data.survey import Survey
from nmt.data.text_statistics import count_profile
from nmt.data.vocabulary import learn_vocabulary, own_vocabulary, vocabulary_of
from nmt.formats.reader import Pair
from nmt.spans.patterns import STAND_INS
from nmt.system.files import PARTIAL_SUFFIX, remove_if_free, sha256_of, write_file
from nmt.text.directions import Direction, prefix_of
from nmt.text.profile import TextProfile
from nmt.text.special import UNK
from nmt.text.subwords import Vocabulary

ARRAYS_FILE = "arrays.json"
VOCABULARY_FILE = "vocabulary.json"
MODEL_FILES = ("source.spm", "target.spm")
PROFILE_FILE = "profile.json"
WORD_TABLE_FILE = "word_table.bin"


class Arrays(Manifest):
    corpora: list[EncodedCounts]


class CountedProfile(Manifest):
    profile: TextProfile


class TextNotes(NamedTuple):
    profile: TextProfile
    word_table: WordTable


@dataclass(frozen=True)
class PreparedData:
    vocabulary: Vocabulary
    train: list[TokenCorpus]
    valid: list[Pair]  # each source starts with its tag
    test: list[Pair]
    longest: dict[str, int]  # training source, in pieces, by prefix
    summary: DataSummary
    directions: tuple[Direction, ...]
    notes: dict[str, TextNotes]  # by the prefix of their names
    old_valid: list[Pair]  # a parent run's

    @property
    def word_tables(self) -> list[WordTable]:
        """For each corpus."""
        return [self.notes[prefix_of(self.directions, each.tag)].word_table for each in self.train]


def prepare(
    found: Survey,
    vocab: VocabConfig,
    folder: Path,
    vocabulary: Vocabulary | None = None,
    replay: Replay | None = None,
    inherited: Sequence[Direction] = (),
) -> PreparedData:
    """Learns a vocabulary unless one is given, encodes the training pairs, and learns the word table.

    Whatever `folder` holds whole and up to date is used again, and then nothing is written. After an
    error, the files and folders that this call added are gone. The `inherited` directions go on where
    their text is replayed.
    """
    vocabulary = vocabulary or own_vocabulary(vocab, found.tags)
    can_spell = not vocabulary or all(UNK not in side.encode_text([STAND_INS])[0] for side in vocabulary)
    found = replace(found, masks=vocab.stand_ins and can_spell)
    asked_size = None if vocabulary else vocab.size
    with _undone_on_error(folder):
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):  # of a killed run, and possibly huge
            remove_if_free(leftover)
        vocabulary = vocabulary or _learned_vocabulary(found, vocab, folder)
        arrays = _encoded_corpora(found, vocabulary, folder, by_word=asked_size is not None)
        train = [
            _mapped(folder, index, vocabulary, corpus.weight, corpus.tag)
            for index, corpus in enumerate(found.corpora.train)
        ]
        old = replay.corpora(train, vocabulary, found, folder) if replay else []
        key = digest(arrays.key, replay.text.key, replay.ratio) if replay and old else arrays.key
        kept = [each for corpus in train + old for each in inherited if old and corpus.tag == each.tag]
        directions, notes = tuple(dict.fromkeys((*found.corpora.directions, *kept))), {}
        for prefix in dict.fromkeys(prefix_of(directions, each.tag) for each in train + old):
            new, older = (
                [c for c in each if prefix_of(directions, c.tag) == prefix] for each in (train, old)
            )
            profile = _profile(
                [*new, *map(one_epoch, older)], vocabulary, key, folder / (prefix + PROFILE_FILE)
            )
            table = _word_table(found, new + older, vocabulary, key, folder / (prefix + WORD_TABLE_FILE))
            notes[prefix] = TextNotes(profile, table)
        valid = _tagged(_fit_for_validation(found, vocabulary))
        replayed = sum(corpus.epoch_size for corpus in old)
        summary = summarise(found, arrays.corpora, vocabulary, len(valid), replayed)
        path, content = folder / SUMMARY_FILE, summary.model_dump_json(indent=2).encode()
        if not path.is_file() or path.read_bytes() != content:
            write_file(path, content)
        found.save(folder)
    log_summary(summary, found)
    log_vocabulary(vocabulary, asked_size, found.tags)
    by_length = sorted(zip(arrays.corpora, train, strict=True), key=lambda each: each[0].longest)
    longest = {prefix_of(directions, corpus.tag): counts.longest for counts, corpus in by_length}
    test, old_valid = _tagged(found.findings.test), _tagged(replay.text.valid if replay else [])
    return PreparedData(vocabulary, train + old, valid, test, longest, summary, directions, notes, old_valid)


def stored_corpora(folder: Path, vocabulary: Vocabulary) -> list[TokenCorpus]:
    """A run's training pairs, or none if its data folder has been deleted or damaged."""
    try:
        corpora = DataSummary.model_validate_json((folder / SUMMARY_FILE).read_bytes()).corpora
        return [_mapped(folder, index, vocabulary, 1.0, corpus.tag) for index, corpus in enumerate(corpora)]
    except (OSError, ValueError):
        return []


def _mapped(folder: Path, index: int, vocabulary: Vocabulary, weight: float, tag: str | None) -> TokenCorpus:
    source, target = map(map_sentences, stems(folder, index), map(len, vocabulary))
    return TokenCorpus(source, target, weight, tag)


def _learned_vocabulary(found: Survey, vocab: VocabConfig, folder: Path) -> Vocabulary:
    weights = [corpus.weight for corpus in found.corpora.train]
    asked = vocab.size, vocab.shared, vocab.source_units, vocab.target_units
    key = digest(
        found.fingerprint, bool(found.findings.held_out), found.seed, weights, *asked, *[True] * found.masks
    )
    paths = [folder / name for name in MODEL_FILES[: 1 if vocab.shared else 2]]
    if load_manifest(Manifest, folder / VOCABULARY_FILE, key):
        return vocabulary_of([path.read_bytes() for path in paths], found.tags)
    vocabulary = learn_vocabulary(found, vocab)
    for path, subwords in zip(paths, vocabulary, strict=False):
        write_file(path, subwords.model_proto)
    save_manifest(Manifest(key=key, checksums=_checksums(paths)), folder / VOCABULARY_FILE)
    return vocabulary


def arrays_key(found: Survey, vocabulary: Vocabulary) -> str:
    models = [(hashlib.sha256(subwords.model_proto).hexdigest(), subwords.tags) for subwords in vocabulary]
    limits = found.data.max_length, found.data.max_ratio
    return digest(found.fingerprint, bool(found.findings.held_out), models, limits, *[True] * found.masks)


def _encoded_corpora(found: Survey, vocabulary: Vocabulary, folder: Path, by_word: bool) -> Arrays:
    key = arrays_key(found, vocabulary)
    arrays = load_manifest(Arrays, folder / ARRAYS_FILE, key)
    if arrays is None:
        indexes = range(len(found.corpora.train))
        counts = [encode_corpus(found, index, vocabulary, folder, by_word) for index in indexes]
        paths = [path for index in indexes for stem in stems(folder, index) for path in array_paths(stem)]
        arrays = Arrays(key=key, checksums=_checksums(paths), corpora=counts)
        save_manifest(arrays, folder / ARRAYS_FILE)
    return arrays


def _word_table(
    found: Survey, train: list[TokenCorpus], vocabulary: Vocabulary, made_from: str, path: Path
) -> WordTable:
    """Always as read from its file, so that a resumed run has the same one to the bit."""
    key = digest(made_from, found.seed, [corpus.weight for corpus in train], FORMAT)
    if not load_manifest(Manifest, path.with_suffix(".json"), key):
        tag_lengths = [len(tag_ids(each.tag, vocabulary)) for each in train]
        write_file(path, learn_word_table(train, tag_lengths, vocabulary, found.seed).to_bytes())
        save_manifest(Manifest(key=key, checksums=_checksums([path])), path.with_suffix(".json"))
    return WordTable.from_bytes(path.read_bytes())


def _profile(train: list[TokenCorpus], vocabulary: Vocabulary, made_from: str, path: Path) -> TextProfile:
    counted = load_manifest(CountedProfile, path, made_from)
    if counted is None:
        profile = count_profile(train, vocabulary)
        save_manifest(counted := CountedProfile(key=made_from, profile=profile), path)
    return counted.profile


def _fit_for_validation(found: Survey, vocabulary: Vocabulary) -> list[Example]:
    """Held-out pairs must pass the training pairs' checks. The user's own set is used whole."""
    examples = found.findings.valid
    if not found.findings.held_out:
        return examples
    pairs = [(example.source, example.target) for example in examples]
    fit = encode_block(pairs, None, vocabulary, found.data).fit
    return [example for example, keep in zip(examples, fit, strict=True) if keep] or examples


def _tagged(examples: Sequence[Example]) -> list[Pair]:
    return [
        (f"{each.tag} {each.source}" if each.tag and each.source else each.source, each.target)
        for each in examples
    ]


def _checksums(paths: Sequence[Path]) -> dict[str, str]:
    return {path.name: sha256_of(path) for path in paths}


@contextmanager
def _undone_on_error(folder: Path) -> Iterator[None]:
    """Makes `folder`. On an error, removes what has appeared in it and the folders that were made."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    before = set(folder.iterdir())
    try:
        yield
    except Exception:
        with suppress(OSError):
            for path in set(folder.iterdir()) - before:
                path.unlink()
            for path in made:
                path.rmdir()
        raise
