"""Small corpora on disk, and short ways to read and prepare them."""

import argparse
import io
import tarfile
import zipfile
from functools import cache
from pathlib import Path

from nmt.cli.flags import add_reading_arguments, data_config
from nmt.config.schema import DataConfig, VocabConfig
from nmt.corpus.corpora import locate
from nmt.corpus.synthetic import distinct_pairs
from nmt.data.prepare import prepare
from nmt.data.survey import survey
from nmt.data.vocabulary import learn_subwords
from nmt.text.subwords import Subwords

PAIRS = list(distinct_pairs(200))
SMALL = VocabConfig(size=700)


def write(path: Path, content: str | bytes) -> str:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def two_files(folder: Path, pairs, name="train", **settings) -> dict:
    """A corpus, as a recipe would give it."""
    sides = ["".join(f"{pair[side]}\n" for pair in pairs) for side in (0, 1)]
    return {
        "files": [write(folder / f"{name}.en", sides[0]), write(folder / f"{name}.de", sides[1])],
        **settings,
    }


def opened(*files: str, **settings):
    return locate(DataConfig(train=[{"files": files}], **settings)).train[0].open()


def pairs_of(*files: str, **settings) -> list[tuple[str, str]]:
    return list(opened(*files, **settings).pairs)


def read_with_flags(*words: str) -> list[tuple[str, str]]:
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    corpora = locate(data_config(parser.parse_args(words))).train
    return [pair for corpus in corpora for pair in corpus.open().pairs]


def zipped(files: dict[str, str | bytes], method=zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files: dict[str, str | bytes], compression="gz") -> bytes:
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data := data.encode() if isinstance(data, str) else data)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def surveyed(*train: dict, seed=1, **settings):
    return survey(DataConfig(train=train, **settings), seed)


def prepared(folder: Path, *train: dict, vocab=SMALL, vocabulary=None, seed=1, **settings):
    return prepare(survey(DataConfig(train=train, **settings), seed, folder), vocab, folder, vocabulary)


def stored_pairs(data, index=0) -> list[tuple[str, str]]:
    """A corpus's arrays as text again."""
    sides = [
        subwords.decode([sentences[row].tolist() for row in range(len(sentences))])
        for subwords, sentences in zip(data.vocabulary, data.train[index][:2], strict=True)
    ]
    return list(zip(*sides, strict=True))


@cache
def demo_subwords(*tags: str) -> Subwords:
    return Subwords(learn_subwords([text for pair in PAIRS for text in pair], SMALL.size), tags)
