"""The `nmt` command: picks a subcommand, and turns what it raises into a message and an exit status."""

import argparse
import errno
import io
import logging
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from nmt import __version__
from nmt.errors import RunError, Stopped, UsageError
from nmt.system.terminal import AboveProgressBars, logging_at

log = logging.getLogger(__name__)

# Each is a module of this package with EXAMPLE, add_arguments(parser) and run(arguments).
COMMANDS = {
    "train": "Train a model, or resume a run.",
    "boost": "Get more from a finished run: back-translate, learn from a teacher, or distil.",
    "clean": "Mend or remove a corpus's faulty pairs, or align two texts.",
    "translate": "Translate text, line by line.",
    "document": "Translate a document, and keep its layout.",
    "serve": "Serve models to translators' tools, programs and a browser.",
    "export": "Export a model to ONNX, with a script that needs no torch.",
    "score": "Print the log-probability of each sentence pair.",
    "eval": "Score translations or a model, and compare systems.",
    "report": "Write an HTML page on one or more runs: how good they are, and what to do next.",
    "inspect": "Describe a model, or draw its network.",
    "recipes": "List the built-in recipes, or print one to start from.",
    "doctor": "Show what this machine runs, and check its fast paths.",
}

DESCRIPTION = "Train recurrent translation models, translate with them, and score the result."
EXAMPLE = """\
nmt train demo
echo "The dog sees a cat." | nmt translate runs/demo
nmt train --help"""

BROKEN_PIPE_STATUS = 141  # 128 + SIGPIPE, a signal that Windows lacks
BAD_PATH_ERRORS = (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # torch's threads otherwise spin so long between small operations that one other busy program
    # slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    try:
        with logging_at(logging.INFO, AboveProgressBars(logging.INFO)):
            status = _run(sys.argv[1:] if argv is None else list(argv))
            sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Stopped as stop:
        print(stop, file=sys.stderr)
        return 128 + stop.signal_number
    except UsageError as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except OSError as error:
        is_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if isinstance(error, BrokenPipeError) or is_windows_pipe:
            _discard_stdout()
            return BROKEN_PIPE_STATUS
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        return _fail(message, 2 if isinstance(error, BAD_PATH_ERRORS) else 1)


def _run(words: list[str]) -> int:
    first, *rest = words or ["--help"]
    try:
        if first in COMMANDS:
            arguments = command_parser(first).parse_args(rest)
        else:
            arguments = _overview_parser(first).parse_args([first])
    except SystemExit:  # argparse has printed the help or the version
        return 0 if words else 2
    arguments.run(arguments)
    return 0


class _StoreAndWarn(argparse.Action):
    """argparse keeps only the last value of a flag that is given twice. In the place of `store`, says so."""

    def __call__(self, _: object, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("_given", {})
        typed = shlex.join(map(str, value if isinstance(value, list) else [value]))
        if flag and (earlier := given.get(self.dest, typed)) != typed:
            log.warning(f"{flag} {earlier} is ignored: the flag is given again, as {flag} {typed}")
        given[self.dest] = typed
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, example: str) -> None:
        lines = "\n".join(f"  {line.strip()}" for line in example.strip().splitlines())
        super().__init__(
            prog=prog,
            description=description,
            epilog=f"example:\n{lines}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or every new flag could break a script that abbreviates an old one
        )
        self.register("action", None, _StoreAndWarn)
        self.register("action", "store", _StoreAndWarn)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def command_parser(name: str) -> argparse.ArgumentParser:
    command = import_module(f"nmt.cli.{name}")
    parser = _Parser(f"nmt {name}", COMMANDS[name], command.EXAMPLE)
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def _overview_parser(first_word: str) -> argparse.ArgumentParser:
    """Handles a command line that does not start with a command: help, the version, or a mistake."""
    summaries = (f"  {name:<11}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser("nmt", "\n".join([DESCRIPTION, "", "commands:", *summaries]), EXAMPLE)
    parser.usage = "nmt [-h] [--version] COMMAND ..."
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    if first_word not in ("-h", "--help", "--version"):
        parser.error(f"{first_word!r} is not a command; start with one of {', '.join(COMMANDS)}")
    return parser


def _discard_stdout() -> None:
    """Python flushes stdout on exit, and would complain of the closed pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
