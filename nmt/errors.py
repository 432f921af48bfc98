"""The errors that the command line reports without a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class _Explained(Exception):
    def _render_traceback_(self) -> list[str]:
        """What IPython and notebooks show in the place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class UsageError(_Explained, ValueError):
    """The user's mistake: a bad file, setting or argument. Exit status 2."""


class RunError(_Explained, RuntimeError):
    """A failure that is not the user's mistake, such as a full disk or divergence. Exit status 1."""


class Stopped(_Explained):
    """Work ended early on a signal, with everything saved. Exit status 128 + the signal's number."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def damaged(file: object, error: "ValidationError") -> UsageError:
    first = error.errors()[0]
    cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
    return UsageError(f"{file} is damaged: {cause}")
