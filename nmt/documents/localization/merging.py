"""Gives an earlier translation the messages that it lacks, and renews the drafts whose source has changed.

No format says what a message was translated from, or by whom, so a history of digests does.
"""

import logging
import re
from collections.abc import Container, Iterator
from itertools import chain

from nmt.documents.formats import DocumentJob
from nmt.documents.splicing import Splice, spliced
from nmt.formats.messages import History, Seen, digest
from nmt.formats.messages.tree import MessageFile, TreeNode

log = logging.getLogger(__name__)

LISTED = 20  # messages
_COMMENT_AFTER = re.compile(r"(?:[ \t]*+(?://[^\r\n]*|/\*.*?\*/|<!--.*?-->))*")


def wanted(new: MessageFile, old: MessageFile | None, history: History) -> dict[TreeNode, str]:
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


def merged(new: MessageFile, old: MessageFile, edits: dict[TreeNode, list[Splice]]) -> str:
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


def remember(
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
