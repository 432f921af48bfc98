"""Files of messages by key: the source's file, with the target language's plural forms and texts.

An earlier translation gets the messages that it lacks, and new drafts where the source has changed.
No format says what a message was translated from, or by whom, so a history of digests does.
"""

import json
import logging
import re
from bisect import bisect
from collections.abc import Container, Iterator
from itertools import chain

from nmt.documents.formats import DocumentJob, text_of
from nmt.documents.localization.directives import format_of_text
from nmt.documents.localization.messages import UNFILLED, Blank, fill
from nmt.documents.localization.plurals import categories, with_forms
from nmt.documents.splicing import Splice, spliced
from nmt.errors import UsageError
from nmt.formats.messages import History, Seen, digest, encoding_of, read_messages
from nmt.formats.messages.tree import Form, MessageFile, MessageText, TreeNode
from nmt.text.language_codes import gettext_code, standard_code
from nmt.text.languages import any_language_of
from nmt.text.words import LETTER

log = logging.getLogger(__name__)

LISTED = 20  # messages
_COMMENT_AFTER = re.compile(r"(?:[ \t]*+(?://[^\r\n]*|/\*.*?\*/|<!--.*?-->))*")
_KEPT = "\ud800"  # no text has it
_ELISION = re.compile(rf"(?<=\w)'(?=[\w{{#{_KEPT}])")  # ICU and Flutter disagree on how to write one


def translate(content: bytes, job: DocumentJob) -> bytes:
    language, is_catalogue = standard_code(job.target_language or ""), job.name.lower().endswith(".xcstrings")
    if is_catalogue and not any_language_of(language):
        raise UsageError(f"{job.name} holds its texts by language, and the model does not name its target's")
    text, encoding = _decoded(content, job.name, job.encoding)
    source, old = read_messages(text, job.name, language, as_template=True), None
    name, earlier = job.earlier or (job.name, content * is_catalogue)
    if earlier:
        text, encoding = _decoded(earlier, name, job.earlier_encoding)
        old = read_messages(text, name, language)
    if fault := job.other_language(source.language, old.language if old and not is_catalogue else ""):
        raise UsageError(f"{job.name} {fault}")
    template = spliced(source.source, with_forms(source.root, source.source, job))
    new = read_messages(template, job.name, language)
    wanted = _wanted(new, old, job.history)
    edits, unfinished = _translated(new.source, wanted, {} if is_catalogue else _lines(source), job)
    if not (job.review.is_changed or job.earlier):
        result = text.removeprefix("\ufeff")
    elif old:
        result = _merged(new, old, edits)
    else:
        locale = (each for each in new.root.children if each.key == "@@locale" and any_language_of(language))
        named = [
            Splice(each.end - len(new.language) - 1, each.end - 1, gettext_code(language)) for each in locale
        ]
        result = spliced(new.source, sorted(chain(named, *edits.values())))
    _remember(new, read_messages(result, name, language), wanted, unfinished, job)
    return _encoded("\ufeff" * text.startswith("\ufeff") + result, encoding, content + earlier, job.name)


def _decoded(content: bytes, name: str, asked: str | None) -> tuple[str, str]:
    encoding = encoding_of(content, name, asked)
    return text_of(content, name, encoding), encoding


def _encoded(text: str, encoding: str, read: bytes, name: str) -> bytes:
    """Java's properties stay ASCII if they were, since older programs read them as Latin-1."""
    if not name.lower().endswith((".properties", ".xml")):  # the others have to be Unicode
        return text.encode(encoding if encoding.lower().startswith("utf") else "utf-8")
    encoding = "ascii" if read.isascii() and name.lower().endswith(".properties") else encoding
    lacking = (each for each in set(text) if not each.encode(encoding, "ignore"))
    return text.translate({ord(each): json.dumps(each)[1:-1] for each in lacking}).encode(encoding)


def _lines(file: MessageFile) -> dict[str, int]:
    ends = [found.start() for found in re.finditer("\n", file.source)]
    return {key: bisect(ends, message.start) + 1 for key, message in file.root.messages()}


def _translated(
    source: str, messages: dict[TreeNode, str], lines: dict[str, int], job: DocumentJob
) -> tuple[dict[TreeNode, list[Splice]], set[TreeNode]]:
    """Each message's edits, and the messages with a text that had to stay as it was."""
    blanks = {
        text: (message, blank)
        for message, key in messages.items()
        for text, form in message.texts()
        if (blank := _blank(text, form, source, lines.get(key), job))
    }
    answers, failed, unread = {}, [], set()
    fillings = fill([blank for _, blank in blanks.values()], job)
    for (text, (message, _)), filling in zip(blanks.items(), fillings, strict=True):
        if not filling.text:
            failed.append(message)
        elif not filling.is_copy:
            answers[text] = filling.text
        if filling.is_unreadable:
            unread.add(message)
    job.leave_out_at([f"message {messages[each]!r}" for each in dict.fromkeys(failed)], UNFILLED)
    return {message: _edits(message, source, answers) for message in messages}, {*failed, *unread}


def _stand_ins(text: MessageText, source: str) -> list[str]:
    """For its children. The translator sees a placeholder as it is written, and a choice as one."""
    written = (source[each.start : each.end] for each in text.children)
    return [
        own if not child.children and own == " ".join(own.split()) else f"{{choice_{at}}}"
        for at, (child, own) in enumerate(zip(text.children, written, strict=True))
    ]


def _blank(
    text: MessageText, form: Form | None, source: str, line: int | None, job: DocumentJob
) -> Blank | None:
    """None if it has no words. A letter alone is a key to press."""
    syntax, stretches, kept = text.syntax, text.stretches(source), _stand_ins(text, source)
    shown = "".join(chain(*zip(stretches, [*kept, ""], strict=True)))
    if not LETTER.search("".join(stretches)) or (len(shown) == 1 and shown.isascii()):
        return None
    own = [*map(re.escape, kept), syntax.placeholders, *["#"] * syntax.is_icu]
    counts = form and categories(job.target_language or "", form.is_ordinal).get(form.name)
    formats = [format_of_text(shown, "|".join(own), syntax.doubled)]
    return Blank(shown, formats, line, counts.example if counts else None)


def _edits(node: TreeNode, source: str, answers: dict[MessageText, str]) -> list[Splice]:
    inner = [_edits(child, source, answers) for child in node.children]
    if not isinstance(node, MessageText) or node not in answers:
        return list(chain(*inner))
    written = {
        name: spliced(source, edits, child.start, child.end)
        for name, child, edits in zip(_stand_ins(node, source), node.children, inner, strict=True)
    }
    parts = re.split(f"({'|'.join(map(re.escape, written)) or '(?!)'})", answers[node])
    text = _KEPT.join(parts[::2])
    text = node.syntax.escape(_ELISION.sub("’", text) if node.syntax.is_icu else text)
    parts[::2] = text.split(_KEPT)
    parts[1::2] = map(written.__getitem__, parts[1::2])
    return [Splice(node.start, node.end, "".join(parts))]


def _wanted(new: MessageFile, old: MessageFile | None, history: History) -> dict[TreeNode, str]:
    """The source's messages that are to be translated, with their keys."""
    if not old:
        return {message: key for key, message in new.root.messages()}
    found = {}
    for key, message, own in _counterparts(new.root, old.root, ""):
        if own and (seen := history.get(key)) and seen.is_draft and seen.translation == digest(old, own):
            is_wanted = seen.source != digest(new, message, is_source=True)
        else:
            is_wanted = not own or (_is_empty(own) and not _is_empty(message))
        if is_wanted:
            found[message] = key
    return found


def _counterparts(
    new: TreeNode, old: TreeNode | None, path: str
) -> Iterator[tuple[str, TreeNode, TreeNode | None]]:
    known = old.members() if old else {}
    for node in new.members().values():
        own = known.get(node.key)
        if node.inner is None and any(node.texts()):
            yield path + node.key, node, own
        elif node.inner is not None and not (own and own.inner is None):
            yield from _counterparts(node, own, f"{path}{node.key}/")


def _is_empty(message: TreeNode) -> bool:
    return {text.start == text.end for text, _ in message.texts()} == {True}


def _merged(new: MessageFile, old: MessageFile, edits: dict[TreeNode, list[Splice]]) -> str:
    """What is added goes after the message that it follows in the source."""
    newline = "\r\n" if "\r\n" in old.source else "\n"

    def changes(group: TreeNode, earlier: TreeNode) -> Iterator[Splice]:
        known, comma, before = earlier.members(), group.comma, None
        is_started = bool(known)
        for node in group.children:
            own = known.get(node.key)
            before = own or before
            if own and own.children and node.inner is not None:
                yield from changes(node, own)
            elif filled := [each for each in (node, *(each for _, each in node.messages())) if each in edits]:
                text = spliced(new.source, [*chain(*map(edits.__getitem__, filled))], node.start, node.end)
                near = before or (earlier.children[0 if comma else -1] if known else None)
                gap = near.gap(old.source) if near else node.gap(new.source)
                gap = gap if comma or "\n" in gap else "\n"
                if own:
                    yield Splice(own.start, own.end, text)
                elif near and comma and not before:
                    yield Splice(near.start, near.start, text + comma + gap)
                else:
                    comment = near and _COMMENT_AFTER.match(old.source, near.end)
                    at = comment.end() if comment else earlier.inner or 0
                    yield Splice(at, at, comma * is_started + gap + text)
                    is_started = True

    found = (each._replace(text=re.sub(r"\r?\n", newline, each.text)) for each in changes(new.root, old.root))
    return spliced(old.source, sorted(found, key=lambda each: each[:2]))


def _remember(
    new: MessageFile,
    result: MessageFile,
    drafted: Container[TreeNode],
    unfinished: Container[TreeNode],
    job: DocumentJob,
) -> None:
    """An unfinished draft gets no source, so that it is tried again."""
    outdated = []
    for key, message, own in _counterparts(new.root, result.root, ""):
        if not own:
            continue
        source = "" if message in unfinished else digest(new, message, is_source=True)
        now = Seen(source, digest(result, own), message in drafted)
        if now.is_draft or key not in job.history or job.history[key].translation != now.translation:
            job.history[key] = now
        elif job.history[key].source != now.source:
            outdated.append(key)
    if outdated:
        log.warning(
            f"{job.name}: the source has changed since a person translated these, which are left alone: "
            f"{', '.join(outdated[:LISTED])} ({len(outdated):,} in all)"
        )
