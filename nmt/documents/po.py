"""gettext's catalogues and templates: fills what is empty, and marks it as fuzzy."""

import codecs
import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

from nmt.documents import plurals
from nmt.documents.coded import CodeTable
from nmt.documents.directives import FormatString, count_in, formats_of
from nmt.documents.inline import Role
from nmt.documents.job import DocumentJob, text_of
from nmt.documents.languages import other_language
from nmt.documents.messages import Message, translate_messages
from nmt.documents.po_entries import PoEntry, read_entries, written_field
from nmt.documents.splicing import Splice, spliced
from nmt.errors import UsageError
from nmt.formats.columns.content import Content, content_of
from nmt.formats.reader import LOOK_AHEAD
from nmt.text.language_codes import gettext_code
from nmt.text.languages import any_language_of
from nmt.text.patterns import PROTECTED

log = logging.getLogger(__name__)

# GNOME and KDE ask here for the translator's own name.
CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
_CHARSET = re.compile(r"(?i)Content-Type:[^\n]{0,100}?charset=([\w.:-]+)")


class _Blank(NamedTuple):
    """A msgstr to be filled."""

    keyword: str
    source: str
    counted: str = ""  # the source, with `example` in the place of `placeholder`
    example: int = 0
    placeholder: str = ""


def translate(content: bytes, job: DocumentJob) -> bytes:
    declared = _declared(content)
    source = text_of(content, job._replace(encoding=job.encoding or declared))
    source = source.removeprefix("\ufeff")  # msgfmt refuses one
    encoding = declared if codecs.lookup(job.encoding or declared).name == declared else "utf-8"
    entries = list(read_entries(source, job.name, encoding))
    if not entries:
        raise UsageError(f"{job.name} holds no message")
    header = next((entry for entry in entries if entry.is_header), PoEntry())
    entries = [entry for entry in entries if not entry.is_header and entry["msgid"] not in CREDITS]
    _check(header["msgstr"], entries, job)
    rule, newline = _plural_rule(header["msgstr"], entries, job), "\r\n" if "\r\n" in source else "\n"
    edits = _filled(entries, plurals.plural_forms(rule) or [], newline, job)
    if not edits:
        log.warning(f"{job.name}: no message was filled, and existing translations are left alone")
        return content
    new = "".join(edit.text for edit in edits)
    if new.encode(encoding, "replace").decode(encoding) != new:
        log.warning(f"{job.name}: {encoding} cannot hold the translations, so the result is in UTF-8")
        encoding = "utf-8"
    edits = _completed(header, rule, encoding, newline, job) + edits
    return spliced(source, sorted(edits, key=lambda edit: edit.start)).encode(encoding)


def _declared(content: bytes) -> str:
    """A template says CHARSET."""
    found = _CHARSET.search(content.decode("latin-1"))
    try:
        return codecs.lookup(found[1]).name if found and "a".encode(found[1]) == b"a" else "utf-8"
    except (LookupError, ValueError):
        return "utf-8"


def _value(header: str, name: str) -> str:
    found = re.search(f"(?im)^{name}:(.*)", header)
    return found[1].strip() if found else ""


def _check(header: str, entries: list[PoEntry], job: DocumentJob) -> None:
    if fault := other_language(_value(header, "X-Source-Language"), _value(header, "Language"), job):
        raise UsageError(f"{job.name} {fault}")
    messages = [entry["msgid"] for entry in entries[:LOOK_AHEAD]]
    if len(messages) > 2 and content_of(messages) is Content.KEYS:
        raise UsageError(f"{job.name} has keys for its msgids, such as {messages[0]!r:.50}, and no text")


def _plural_rule(header: str, entries: list[PoEntry], job: DocumentJob) -> str:
    """Empty if the file needs none."""
    stated, counted = (
        _value(header, "Plural-Forms"),
        [each for each in entries if "msgid_plural" in each.fields],
    )
    full = [each for each in counted if all(form.text for form in each.translations)]
    if forms := plurals.plural_forms(stated):
        if odd := [each.line for each in full if len(each.translations) != len(forms)]:
            log.warning(
                f"{job.name}, line {odd[0]}: a translation lacks the header's {len(forms)} plural forms, "
                f"or has more; it is left alone, and msgfmt -c will refuse it ({len(odd):,} in all)"
            )
        return stated
    if not counted and not stated:
        return ""
    if counted and stated and "INTEGER" not in stated:
        raise UsageError(f"{job.name}: the header's Plural-Forms is not valid: {stated[:80]!r}")
    language = _value(header, "Language")
    language = language if any_language_of(language) else job.target_language or "the target language"
    in_use = {len(each.translations) for each in counted if any(form.text for form in each.translations)}
    for rule in (plurals.rule_of(language), plurals.DEFAULT_RULE):
        if rule and in_use <= {len(plurals.plural_forms(rule) or ())}:
            if counted and rule != plurals.rule_of(language):
                log.warning(
                    f"{job.name} has no Plural-Forms, and gets gettext's default. Check it for {language}"
                )
            return rule
    raise UsageError(f"{job.name} has translated plurals, but no Plural-Forms in its header; add it")


def _blanks(entry: PoEntry, forms: list[plurals.PluralForm]) -> Iterator[_Blank]:
    singular, plural, formats = entry["msgid"], entry["msgid_plural"], formats_of(entry.flags)
    if "msgid_plural" not in entry.fields:
        yield from [_Blank("msgstr", singular)] * (not entry["msgstr"] and bool(singular))
        return
    if all(each.text for each in entry.translations):  # marking it as fuzzy would put it out of use
        return
    # Russian's singular is also for 21, so it cannot be "One file".
    is_complete = all(each.fitted(singular, plural) for each in formats) and (
        bool(count_in(singular, formats)) or not count_in(plural, formats)
    )
    for at, form in enumerate(forms):
        if entry[keyword := f"msgstr[{at}]"]:
            continue
        source = singular if form.is_singular and (form.is_for_one_count or is_complete) else plural
        if (found := count_in(source, formats)) and not re.search(rf"\b{form.example}\b", source):
            counted = f"{source[: found.start()]}{form.example}{source[found.end() :]}"
            yield _Blank(keyword, source, counted, form.example, found[0])
        else:
            yield _Blank(keyword, source)


def _filled(
    entries: list[PoEntry], forms: list[plurals.PluralForm], newline: str, job: DocumentJob
) -> list[Splice]:
    wanted = [(entry, blanks) for entry in entries if (blanks := list(_blanks(entry, forms)))]
    messages = [
        _message(text, formats_of(entry.flags), job)
        for entry, blanks in wanted
        for blank in blanks
        for text in (blank.source, blank.counted)
    ]
    translated = zip(messages, translate_messages(messages, job), strict=True)
    answers = (message.codes.written(text) for message, text in translated)
    edits, failed = [], []
    for entry, blanks in wanted:
        texts = {blank.keyword: _fitted(blank, next(answers), next(answers), entry) for blank in blanks}
        if all(texts.values()):
            edits += _edits(entry, texts, newline)
        else:
            failed.append(entry)
    if failed:
        log.warning(
            f"{job.name}, line {failed[0].line}: left empty, as the translation's placeholders were not "
            f"the message's ({len(failed):,} in all)"
        )
    return edits


def _message(text: str, formats: list[FormatString], job: DocumentJob) -> Message:
    """A directive that the translator knows is left to it, since a memory's sentence has it too."""
    codes, parts, read = CodeTable(job.name), [], 0
    for found in formats[0].directives(text) if formats else ():
        known = PROTECTED.match(text, found.start())
        unit = "%%" * text.startswith("%%", found.end())
        if unit or not known or known.end() != found.end():
            parts += [codes.text(text[read : found.start()]), codes.add(Role.WORD, found[0] + unit)]
            read = found.end() + len(unit)
    text = "".join([*parts, codes.text(text[read:])])
    return Message(text.replace("''", "'") if formats and "'" in formats[0].doubled else text, codes)


def _fitted(blank: _Blank, plain: str, counted: str, entry: PoEntry) -> str:
    """Empty if a program could not use it."""
    choices = [plurals.inflected(plain, counted, blank.example, blank.placeholder)] * bool(blank.counted)
    for text in (*choices, plain):
        for each in formats_of(entry.flags) if text != blank.source else ():
            text = text and (each.fitted(text, blank.source) or "")
        if text:
            return text
    return ""


def _edits(entry: PoEntry, texts: dict[str, str], newline: str) -> list[Splice]:
    wraps, old = "no-wrap" not in entry.flags, entry.translations
    new = {keyword: written_field(keyword, text, newline, wraps) for keyword, text in texts.items()}
    if not any(each.text for each in old):  # a template has two forms, whatever the language
        edits = [Splice(old[0].start, old[-1].end, newline.join(new.values()))]
    else:
        edits = [Splice(*entry.fields[key][1:], new.pop(key)) for key in entry.fields if key in new]
        edits.append(Splice(old[-1].end, old[-1].end, "".join(newline + text for text in new.values())))
    if "fuzzy" in entry.flags:
        return edits
    if entry.flags_at is not None:
        return [Splice(entry.flags_at, entry.flags_at, " fuzzy,"), *edits]
    return [Splice(entry.start or 0, entry.start or 0, f"#, fuzzy{newline}"), *edits]


def _completed(header: PoEntry, rule: str, encoding: str, newline: str, job: DocumentJob) -> list[Splice]:
    """The fields that a template leaves open and that a program needs. Names and dates are a person's."""
    text, values = header["msgstr"], {}
    if not _value(text, "Language") and any_language_of(job.target_language or ""):
        values["Language"] = gettext_code(job.target_language or "")
    charset = _CHARSET.search(text)
    if not charset or charset[1] == "CHARSET" or _declared(text.encode()) != encoding:
        values["Content-Type"] = "text/plain; charset=UTF-8"
    if _value(text, "Content-Transfer-Encoding") == "ENCODING":
        values["Content-Transfer-Encoding"] = "8bit"
    if rule != _value(text, "Plural-Forms"):
        values["Plural-Forms"] = rule
    for name, value in values.items():
        text, found = re.subn(f"(?im)^{name}:.*", f"{name}: {value}", text)
        text = text if found else f"{text.rstrip()}\n{name}: {value}\n".lstrip()
    if not header.fields:
        return [Splice(0, 0, f'msgid ""{newline}{written_field("msgstr", text, newline)}{newline * 2}')]
    return [Splice(*header.translations[0][1:], written_field("msgstr", text, newline))] if values else []
