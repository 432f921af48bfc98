"""The `nmt clean` command that a warning gives."""

import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from nmt.corpus.corpora import Readable
from nmt.corpus.survey import Survey


def clean_command(corpora: Sequence[Readable], found: Survey) -> str:
    """For some of the training corpora, which are read with the same options. It overwrites nothing."""
    given = [corpus.files for corpus in found.data.train]
    if len(corpora) == len(found.corpora.train) and all(isinstance(f, str) for files in given for f in files):
        inputs = [tuple(map(str, files)) for files in given]  # a folder stays one word
    else:
        inputs = [tuple(dict.fromkeys(map(str, corpus.paths))) for corpus in corpora]
    words, options = ["nmt", "clean"], corpora[0].options
    for files in dict.fromkeys(inputs):
        words += ["--train", *map(_not_a_flag, files)]
    for flag, values in (("--langs", options.langs), ("--columns", options.columns)):
        words += [flag, *map(str, values)] if values else []
    words += ["--encoding", options.encoding] if options.overrides_encoding else []
    trained = {path for corpus in corpora for path in corpus.paths}
    for corpus in (found.corpora.valid, found.corpora.test):
        if corpus and corpus.paths[0] not in trained:  # one archive may hold both
            words += ["--exclude", _not_a_flag(str(corpus.paths[0]))]
    names = (
        [f"{stem}{number if number > 1 else ''}.tsv" for stem in ("kept", "rejected")] for number in count(1)
    )
    kept, rejected = next(pair for pair in names if not any(Path(name).exists() for name in pair))
    return shlex.join([*words, "-o", kept, "--rejected", rejected])


def _not_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
