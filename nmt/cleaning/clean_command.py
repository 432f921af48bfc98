"""The `nmt clean` command that a warning gives."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from nmt.corpus.corpora import CorpusFiles
from nmt.corpus.survey import Survey


def clean_command(corpora: Sequence[CorpusFiles], found: Survey) -> str:
    """For some of the training corpora, which are read with the same options. It overwrites nothing."""
    words, options = ["nmt", "clean"], corpora[0].options
    for files in dict.fromkeys(_inputs(corpora, found)):
        words += ["--train", *map(_not_a_flag, files)]
    for flag, values in (("--langs", options.langs), ("--columns", options.columns)):
        if values:
            words += [flag, *map(str, values)]
    if options.overrides_encoding:
        words += ["--encoding", options.encoding]
    trained = {path for corpus in corpora for path in corpus.paths}
    for corpus in (found.corpora.valid, found.corpora.test):
        if corpus and corpus.paths[0] not in trained:  # one archive may hold both
            words += ["--exclude", _not_a_flag(str(corpus.paths[0]))]
    number = _free_number()
    return shlex.join([*words, "-o", f"kept{number}.tsv", "--rejected", f"rejected{number}.tsv"])


def _inputs(corpora: Sequence[CorpusFiles], found: Survey) -> list[tuple[str, ...]]:
    given = [corpus.files for corpus in found.data.train]
    if len(corpora) == len(found.corpora.train) and all(isinstance(f, str) for files in given for f in files):
        return [tuple(map(str, files)) for files in given]  # a folder stays one word
    return [tuple(dict.fromkeys(map(str, corpus.paths))) for corpus in corpora]


def _free_number() -> str:
    number = ""
    while Path(f"kept{number}.tsv").exists() or Path(f"rejected{number}.tsv").exists():
        number = str(int(number or 1) + 1)
    return number


def _not_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
