"""The texts that files of messages give to training, a memory or a glossary."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.messages import digest, encoding_of, naming_faults, read_history, read_messages
from nmt.formats.messages.json_messages import xcstrings_entries
from nmt.formats.reader import ParallelText, ReadOptions, Remarks
from nmt.text.languages import unpacked_name
from nmt.text.lines import MAX_WHOLE, InputFile, open_bytes, read_text


def texts_by_key(path: InputFile, options: ReadOptions, remarks: Remarks) -> tuple[dict[object, str], str]:
    """With the language that the file names. What `nmt document` has drafted is no reference."""
    file = read_messages(_text(path, options), str(path).removesuffix(path.name) + unpacked_name(path).name)
    history = read_history(path) if isinstance(path, Path) and not options.keeps_mt else {}
    texts: dict[object, str] = {}
    for key, message in file.root.messages():
        seen, own = history.get(key), message.readings(file.source)
        if seen and seen.is_draft and seen.translation == digest(file, message):
            remarks.leave_out(len(texts) + 1, options.by_machine, list(own.values()))
            own = dict.fromkeys(own, "")
        texts |= {(key, *more): _plain(text) for more, text in own.items()}
    return texts, file.language


def read_string_catalogue(path: InputFile, options: ReadOptions) -> ParallelText:
    source, remarks = _text(path, options), Remarks(str(path), options.left_out)
    records: list[TextRecord] = []
    with naming_faults(source, str(path)):
        whole, entries = xcstrings_entries(source)
        for number, (entry, own) in enumerate(entries, 1):
            texts = {keys: {whole["sourceLanguage"]: _plain(unit["value"])} for keys, unit in _units(own)}
            for (language, *keys), unit in _units(entry.get("localizations")):
                if language == whole["sourceLanguage"] or tuple(keys) not in texts:
                    continue
                if unit.get("state") == "translated" or (options.keeps_mt and unit.get("state") != "new"):
                    texts[tuple(keys)][language] = _plain(unit["value"])
                else:
                    remarks.leave_out(number, "new, or in need of review", [unit["value"]])
            records += [(number, each) for each in texts.values() if len(each) > 1]
    return pick_from_records(iter(records), path, options, remarks, "string catalogue", by_language=True)


def _units(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, str]]]:
    for key, each in value.items() if isinstance(value, dict) else ():
        if key == "value" and isinstance(each, str):
            yield keys, value
        yield from _units(each, (*keys, key))


def _text(path: InputFile, options: ReadOptions) -> str:
    with open_bytes(path) as stream:
        asked = options.encoding if options.overrides_encoding else None
        return read_text(path, encoding_of(stream.read(MAX_WHOLE), unpacked_name(path).name, asked))


def _plain(text: str) -> str:
    """On one line, and without Android's notes to translators."""
    return re.sub(r"[\0- \x85\u2028\u2029]+", " ", re.sub(r"</?xliff:g\b[^>]*>", "", text)).strip()
