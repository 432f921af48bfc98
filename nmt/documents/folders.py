"""Which of a folder's documents are translated, and where each one goes."""

import logging
import re
from collections import Counter
from pathlib import Path

from nmt.documents.formats import DocumentJob, is_merged, suffixes_like
from nmt.errors import UsageError
from nmt.formats import format_of
from nmt.formats.messages.paths import PLACE, in_language, languages_apart, split_at_languages
from nmt.text.languages import closeness

log = logging.getLogger(__name__)

LISTED = 30  # files
_STRINGS = re.compile(rb"<(?:string|plurals)")  # Android's other resources are XML too


def destinations(folder: Path, output: Path, source: str, target: str) -> dict[Path, str]:
    """By their inputs. Unless the folder is one language's, each path gets the target's for the source's."""
    inside = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    documents = sorted(each for each in inside if _is_document(folder, each, output))
    [(own, language)] = split_at_languages([f"{folder.resolve().name}/a.xml"], [source])
    is_one_language = PLACE in own and (not language or closeness(source, language))
    places = (
        [(each, "") for each in documents] if is_one_language else split_at_languages(documents, [source])
    )
    shared, found, left = Counter(pattern for pattern, _ in places), dict[Path, Path](), []
    named = sorted(
        zip(places, documents, strict=True), key=lambda each: -closeness(source, each[0][1] or source)
    )
    for (pattern, language), inner in named:
        is_foreign = language and not closeness(source, language)
        if is_foreign and shared[pattern] == 1 and PLACE in Path(pattern).name and not is_merged(inner):
            pattern, is_foreign = inner, False  # `how_to.md` is not in Tongan
        path = output / re.sub(r"\.pot\Z", ".po", in_language(pattern, target))
        is_input = path.resolve() == (folder / inner).resolve() and path.suffix.lower() != ".xcstrings"
        if not (is_foreign or is_input or path in found):
            found[path] = folder / inner
        elif path not in found:
            left.append(inner)
    if left:
        log.info(
            f"Left in {folder}, as not named as {source}: {', '.join(left[:LISTED])} ({len(left):,} in all)"
        )
    if not found:
        raise UsageError(f"{folder} holds no document in {source} whose translation has a place in {output}")
    return {document: str(path) for path, document in found.items()}


def _is_document(folder: Path, inner: str, output: Path) -> bool:
    path = folder / inner
    is_output = (
        not folder.resolve().is_relative_to(output.resolve()) and output.resolve() in path.resolve().parents
    )
    if is_output or not suffixes_like(inner) or "/." in f"/{inner}" or path.name.startswith("donottranslate"):
        return False
    return path.suffix != ".xml" or format_of(path) == "android" and bool(_STRINGS.search(path.read_bytes()))


def language_of_output(document: Path, output: Path, job: DocumentJob) -> str | None:
    """The model's, or the variety of it by which the two paths differ."""
    source, target = languages_apart(document, output)
    fault = job.other_language(source, target)
    if fault and 3 not in (len(source), len(target)):  # `new.json` is not in Newari
        raise UsageError(f"by the name of {output}, {document} {fault}")
    return target if target and not fault else job.target_language
