"""What release 1 made of a file's names. A file that it accepted draws a warning, never a refusal."""

from collections.abc import Sequence

from nmt.formats.reader import Pair, find_both
from nmt.text.language_codes import COMMON, tag_of_code, tag_of_name
from nmt.text.languages import bare_name

SOURCE_NAMES = {"source", "src", "original", "input"}
TARGET_NAMES = {"target", "tgt", "trg", "translation", "translated", "output", "reference"}


def _was_known(name: str) -> bool:
    """It knew the common languages by code, in English, and some in their own words."""
    bare = bare_name(name)
    tag = tag_of_code(bare) or (tag_of_name(bare, "en") if len(bare) > 3 else None)
    if not tag and (foreign := tag_of_name(bare, "und")):
        tag = tag_of_name(bare, foreign.language)
    return tag is not None and tag.language in COMMON and " " not in bare


def saw_header(names: Sequence[str], langs: Pair | None) -> bool:
    sides = [name for name in names if _was_known(name) or bare_name(name) in SOURCE_NAMES | TARGET_NAMES]
    return len(set(sides)) >= 2 or bool(find_both(langs, sides))


def choice(names: Sequence[str], langs: Pair | None) -> Pair | None:
    """The two names that it read when `langs` were not among them; None if it refused the file."""
    languages = [name for name in names if _was_known(name)]
    sources = [name for name in names if bare_name(name) in SOURCE_NAMES]
    targets = [name for name in names if bare_name(name) in TARGET_NAMES]
    if len(languages) < 2 and len(sources) == len(targets) == 1:
        return sources[0], targets[0]
    if langs and languages:
        return None
    if len(languages) == 2:
        return languages[0], languages[1]
    return (names[0], names[1]) if len(names) == 2 else None
