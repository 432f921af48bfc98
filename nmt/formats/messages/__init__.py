"""A program's messages by key. Each format only lists them, for documents and for training alike."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.formats.charsets import is_utf8, marked_encoding
from nmt.formats.messages import android, json_messages, key_values
from nmt.formats.messages.tree import BadSyntax, MessageFile, TreeNode
from nmt.system.extras import needs_extra
from nmt.system.files import write_file


class Seen(NamedTuple):
    """The digests of a message and of its translation, when the two last belonged together."""

    source: str
    translation: str
    is_draft: bool  # nmt wrote it


History = dict[str, Seen]  # by the message's keys


def encoding_of(content: bytes, name: str, asked: str | None) -> str:
    """One that leaves a byte-order mark in the text. Java reads as Latin-1 what is not UTF-8."""
    if content.startswith(b"bplist0"):
        raise UsageError(f"{name} is compiled; give the file that it was built from")
    if marked := marked_encoding(content) or asked:
        return marked
    return "latin-1" if name.lower().endswith(".properties") and not is_utf8(content) else "utf-8"


def read_messages(source: str, name: str, language: str = "", as_template: bool = False) -> MessageFile:
    """A string catalogue holds all languages. As a template, this one has the source's text."""
    with naming_faults(source := source.removeprefix("\ufeff"), name):
        match PurePath(name).suffix.lower():
            case ".ftl":
                try:
                    from nmt.formats.messages.fluent import read_fluent
                except ImportError:
                    raise UsageError(needs_extra(name, "documents")) from None
                return read_fluent(source)
            case ".properties":
                return key_values.read_properties(source)
            case ".strings":
                return key_values.read_strings(source)
            case ".xml":
                return android.read_android(source, name)
            case ".xcstrings" if as_template:
                return json_messages.xcstrings_template(source, language)
            case ".xcstrings":
                return json_messages.read_xcstrings(source, language)
        return json_messages.read_json_messages(source, PurePath(name).name.lower())


@contextmanager
def naming_faults(source: str, name: str) -> Iterator[None]:
    try:
        yield
    except BadSyntax as error:
        line = source.count("\n", 0, error.args[0]) + 1
        raise UsageError(f"{name}, line {line}: not valid {PurePath(name).suffix}: {error.args[1]}") from None
    except RecursionError:
        raise UsageError(f"{name} is nested too deeply") from None


def digest(file: MessageFile, message: TreeNode, is_source: bool = False) -> str:
    """Of a source, only the texts count. Of a translation, all but its indents and line ends."""
    written = [line.lstrip(" \t") for line in file.source[message.start : message.end].splitlines()]
    counted = message.readings(file.source) if is_source else written
    return hashlib.sha256(ascii(counted).encode()).hexdigest()[:12]


def history_path(translation: Path) -> Path:
    """Hidden, so that no build takes it for a resource."""
    return translation.with_name(f".{translation.name}.nmt")


def read_history(translation: Path) -> History:
    """Without one, every message counts as a person's."""
    path = history_path(translation)
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return {key: Seen(*each) for key, each in stored.items()}
    except (ValueError, TypeError, AttributeError):
        raise UsageError(f"{path} is damaged; without it, no draft is replaced") from None


def write_history(translation: Path, history: History) -> None:
    """A line for each message, so that version control can merge it."""
    lines = (f"{json.dumps(key)}: {json.dumps(seen)}" for key, seen in history.items())
    write_file(history_path(translation), ("{\n" + ",\n".join(lines) + "\n}\n").encode())
