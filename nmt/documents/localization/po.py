"""gettext's catalogues and templates: fills what is empty, and marks it as fuzzy."""

import codecs
import logging
import re

from nmt.documents.formats import ORIGINS, DocumentJob, text_of
from nmt.documents.localization import plurals
from nmt.documents.localization.directives import formats_of
from nmt.documents.localization.messages import UNFILLED, Blank, Filling, fill
from nmt.documents.splicing import Splice, spliced
from nmt.errors import UsageError
from nmt.formats.po import CHARSET, Catalogue, PoEntry, declared_charset, written_field
from nmt.text.language_codes import gettext_code
from nmt.text.languages import any_language_of

log = logging.getLogger(__name__)


def _opened(content: bytes, name: str, asked: str | None) -> tuple[str, str, Catalogue]:
    """With its text, and the encoding in which it is to be written."""
    declared = declared_charset(content)
    source = text_of(content, name, asked or declared).removeprefix("\ufeff")  # msgfmt refuses one
    encoding = declared if codecs.lookup(asked or declared).name == declared else "utf-8"
    return source, encoding, Catalogue(source, name, encoding)


def _merged(name: str, earlier: bytes, asked: str | None, template: bytes, job: DocumentJob) -> bytes:
    """An earlier translation as it is, and after it the template's messages that it lacks."""
    old, encoding, ours = _opened(earlier, name, asked)
    new, _, theirs = _opened(template, job.name, job.encoding)
    if ours.is_keyed or theirs.is_keyed:
        raise UsageError(
            f"-o {name} exists, and catalogues that are keyed by id are not merged; give --force"
        )
    known = {(each["msgctxt"], each["msgid"]) for each in ours.messages}
    newline = "\r\n" if "\r\n" in old else "\n"
    lacking = (each for each in theirs.messages if (each["msgctxt"], each["msgid"]) not in known)
    added = "".join(f"\n{new[each.first : each.translations[-1].end]}\n" for each in lacking)
    text = old + newline * (bool(added) and not old.endswith("\n")) + re.sub(r"\r?\n", newline, added)
    try:
        return text.encode(asked or encoding)
    except UnicodeError:
        raise UsageError(f"-o {name} is in {asked or encoding}, which cannot hold the new messages") from None


def translate(content: bytes, job: DocumentJob) -> bytes:
    asked = job.earlier_encoding
    if job.earlier:
        content = _merged(*job.earlier, asked, content, job)
    source, encoding, catalogue = _opened(content, job.name, asked)
    if catalogue.is_keyed:
        _as_template(catalogue, job)
    if fault := job.other_language(catalogue["X-Source-Language"], catalogue["Language"]):
        raise UsageError(f"{job.name} {fault}")
    rule, newline = _plural_rule(catalogue, job), "\r\n" if "\r\n" in source else "\n"
    edits = _filled(catalogue.messages, plurals.plural_forms(rule), source, newline, job)
    if not edits:
        log.warning(f"{job.name}: no message was filled, and existing translations are left alone")
        return content
    new = "".join(edit.text for edit in edits)
    if new.encode(encoding, "replace").decode(encoding) != new:
        log.warning(f"{job.name}: {encoding} cannot hold the translations, so the result is in UTF-8")
        encoding = "utf-8"
    edits = _completed(catalogue, rule, encoding, newline, job) + edits
    return spliced(source, sorted(edits, key=lambda edit: edit.start)).encode(encoding)


def _as_template(catalogue: Catalogue, job: DocumentJob) -> None:
    """A catalogue that is keyed by id has the source's text where the translation is to go."""
    if not any(entry.is_translated for entry in catalogue.messages):
        key = catalogue.messages[0]["msgid"]
        raise UsageError(f"{job.name} has keys for its msgids, such as {key!r:.50}, and no source text")
    if fault := job.other_language(catalogue["Language"], ""):
        raise UsageError(f"{job.name} {fault}")
    for entry in catalogue.messages:
        texts = {"msgid": entry.translations[0].text, "msgid_plural": entry.translations[-1].text}
        entry.fields = {key: field._replace(text=texts.get(key, "")) for key, field in entry.fields.items()}
    if header := catalogue.header.fields.get("msgstr"):
        text = re.sub("(?im)^(?:Language|Plural-Forms|X-Source-Language):.*\n?", "", header.text)
        catalogue.header.fields["msgstr"] = header._replace(text=text)


def _plural_rule(catalogue: Catalogue, job: DocumentJob) -> str:
    """Empty if the file needs none."""
    stated, counted = catalogue["Plural-Forms"], [each for each in catalogue.messages if each.has_plural]
    if count := len(plurals.plural_forms(stated)):
        if odd := [each.line for each in counted if each.is_translated and len(each.translations) != count]:
            log.warning(
                f"{job.name}, line {odd[0]}: a translation lacks the header's {count} plural forms, "
                f"or has more; it is left alone, and msgfmt -c will refuse it ({len(odd):,} in all)"
            )
        return stated
    if counted and stated and "INTEGER" not in stated:
        raise UsageError(f"{job.name}: the header's Plural-Forms is not valid: {stated[:80]!r}")
    return _new_rule(catalogue["Language"], counted, job) if counted or stated else ""


def _new_rule(language: str, counted: list[PoEntry], job: DocumentJob) -> str:
    """The language's own or gettext's default, whichever has as many forms as the translations so far."""
    language = language if any_language_of(language) else job.target_language or "the target language"
    own = plurals.rule_of(language)
    in_use = {len(each.translations) for each in counted if any(form.text for form in each.translations)}
    if own and in_use <= {len(plurals.plural_forms(own))}:
        return own
    if not in_use <= {len(plurals.plural_forms(plurals.DEFAULT_RULE))}:
        raise UsageError(f"{job.name} has translated plurals, but no Plural-Forms in its header; add it")
    if counted:
        log.warning(f"{job.name} has no Plural-Forms, and gets gettext's default. Check it for {language}")
    return plurals.DEFAULT_RULE


def _blanks(entry: PoEntry, forms: list[plurals.PluralForm]) -> dict[str, Blank]:
    """By the keywords of the fields to be filled."""
    singular, plural, formats = entry["msgid"], entry["msgid_plural"], formats_of(entry.flags)
    if entry.is_translated:  # even with too few forms: marking it as fuzzy would put it out of use
        return {}
    if not entry.has_plural:
        return {"msgstr": Blank(singular, formats, entry.line)} if singular else {}
    return {
        keyword: Blank(
            singular if form.takes(singular, plural, formats) else plural, formats, entry.line, form.example
        )
        for at, form in enumerate(forms)
        if not entry[keyword := f"msgstr[{at}]"]
    }


def _filled(
    entries: list[PoEntry], forms: list[plurals.PluralForm], source: str, newline: str, job: DocumentJob
) -> list[Splice]:
    wanted = [(entry, blanks) for entry in entries if (blanks := _blanks(entry, forms))]
    fillings = fill([blank for _, blanks in wanted for blank in blanks.values()], job)
    edits, commented, failed = [], [], []
    for entry, blanks in wanted:
        own = [next(fillings) for _ in blanks]
        whole, texts = Filling.joined(own), [each.text for each in own]
        notes, first = [doubt.message for doubt in whole.doubts], entry.first or 0
        if not all(texts):
            failed.append(f"line {entry.line}")
        elif not (whole.is_copy and whole.is_unreadable):
            edits += _edits(entry, dict(zip(blanks, texts, strict=True)), newline)
            if whole.origin:
                notes.insert(0, ORIGINS[whole.origin])
        comments = (f"# nmt: {each}{newline}" for each in dict.fromkeys(notes))
        commented += [
            Splice(first, first, each) for each in comments if each not in source[first : entry.start]
        ]
    job.leave_out_at(failed, UNFILLED)
    return commented + edits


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


def _completed(
    catalogue: Catalogue, rule: str, encoding: str, newline: str, job: DocumentJob
) -> list[Splice]:
    """The fields that a template leaves open and that a program needs. Names and dates are a person's."""
    header, text, values = catalogue.header, catalogue.header["msgstr"], {}
    if not catalogue["Language"] and any_language_of(job.target_language or ""):
        values["Language"] = gettext_code(job.target_language or "")
    charset = CHARSET.search(text)
    if not charset or charset[1] == "CHARSET" or declared_charset(text.encode()) != encoding:
        values["Content-Type"] = "text/plain; charset=UTF-8"
    if catalogue["Content-Transfer-Encoding"] == "ENCODING":
        values["Content-Transfer-Encoding"] = "8bit"
    if rule != catalogue["Plural-Forms"]:
        values["Plural-Forms"] = rule
    for name, value in values.items():
        text, found = re.subn(f"(?im)^{name}:.*", f"{name}: {value}", text)
        text = text if found else f"{text.rstrip()}\n{name}: {value}\n".lstrip()
    if not header.fields:
        return [Splice(0, 0, f'msgid ""{newline}{written_field("msgstr", text, newline)}{newline * 2}')]
    return [Splice(*header.translations[0][1:], written_field("msgstr", text, newline))] if values else []
