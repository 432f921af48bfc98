"""The `nmt` command: picks a subcommand, and turns what it raises into a message and an exit status."""

import argparse
import errno
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from nmt import __version__
from nmt.cli.repeated_flags import StoreAndWarn
from nmt.errors import RunError, Stopped, UsageError
from nmt.system.terminal import AboveProgressBars

# Each is a module of this package with SUMMARY, EXAMPLE, add_arguments(parser) and run(arguments).
COMMANDS = (
    "train",
    "boost",
    "clean",
    "translate",
    "document",
    "serve",
    "export",
    "score",
    "eval",
    "report",
    "inspect",
    "recipes",
    "doctor",
)

DESCRIPTION = "Train recurrent translation models, translate with them, and score the result."
EXAMPLE = """\
nmt train demo
echo "The dog sees a cat." | nmt translate runs/demo
nmt train --help"""

BROKEN_PIPE_STATUS = 141  # 128 + SIGPIPE, a signal that Windows lacks
BAD_PATH_ERRORS = (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    _write_utf8()
    # torch's threads otherwise spin so long between small operations that one other busy program
    # slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    try:
        with _logging_to_stderr():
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
        if _is_closed_pipe(error):
            _discard_stdout()
            return BROKEN_PIPE_STATUS
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        return _fail(message, 2 if isinstance(error, BAD_PATH_ERRORS) else 1)


def _run(words: list[str]) -> int:
    named = bool(words) and words[0] in COMMANDS
    try:
        if named:
            arguments = command_parser(words[0]).parse_args(words[1:])
        else:
            arguments = _overview_parser(words).parse_args(words or ["--help"])
    except SystemExit:  # argparse has printed the help or the version
        return 0 if words else 2
    arguments.run(arguments)
    return 0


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
        self.register("action", None, StoreAndWarn)
        self.register("action", "store", StoreAndWarn)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def command_parser(name: str) -> argparse.ArgumentParser:
    command = import_module(f"nmt.cli.{name}")
    parser = _Parser(f"nmt {name}", command.SUMMARY, command.EXAMPLE)
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def _overview_parser(words: list[str]) -> argparse.ArgumentParser:
    """Handles a command line that does not start with a command: help, the version, or a mistake."""
    parser = _Parser("nmt", DESCRIPTION, EXAMPLE)
    parser.usage = "nmt [-h] [--version] COMMAND ..."
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    if words and words[0] not in ("-h", "--help", "--version"):
        parser.error(f"{words[0]!r} is not a command; start with one of {', '.join(COMMANDS)}")
    if words[:1] != ["--version"]:
        summaries = (f"  {name:<11}{import_module(f'nmt.cli.{name}').SUMMARY}" for name in COMMANDS)
        parser.description = "\n".join([DESCRIPTION, "", "commands:", *summaries])
    return parser


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("nmt")
    handler, level = AboveProgressBars(logging.INFO), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _write_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or on_windows


def _discard_stdout() -> None:
    """Python flushes stdout on exit, and would complain of the closed pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
