"""What the names of columns say of their roles and their languages."""

from collections.abc import Sequence

from nmt.formats.reader import UNKNOWN_LANGS, Pair, best_match
from nmt.text.languages import any_language_of, as_code, bare_name, language_of, words_of

SOURCE_NAMES = {"source", "src", "original", "input"}
TARGET_NAMES = {"target", "tgt", "trg", "translation", "translated", "output", "reference"}
SIDE_NAMES = SOURCE_NAMES | TARGET_NAMES
_SOURCE_WORDS = SOURCE_NAMES | {"ausgangstext", "quelltext", "origen", "origem", "оригинал", "原文"}
_TARGET_WORDS = TARGET_NAMES | {"ref", "hyp", "hypothesis", "prediction", "translations"}
_TARGET_WORDS |= {"zieltext", "übersetzung", "cible", "traduction", "destino", "traducción", "tradução"}
_TARGET_WORDS |= {"перевод", "译文", "譯文", "訳文"}


def role_of(name: str) -> int | None:
    """0 for `Source text` or `sourceString`, and 1 for a target's name."""
    words = {word.casefold() for word in words_of(name)}
    roles = [role for role, names in enumerate((_SOURCE_WORDS, _TARGET_WORDS)) if words & names]
    return roles[0] if len(roles) == 1 else None


def with_roles(names: Sequence[str]) -> list[str] | None:
    """The source's and the target's, if just one name has each role or is left for it."""
    sources, targets = _in_role(names, 0), _in_role(names, 1)
    if len(names) == 2 and len(sources + targets) == 1:  # English, Translation
        other = [name for name in names if role_of(name) is None]
        sources, targets = sources or other, targets or other
    elif not sources and [*map(bare_name, targets)] == ["translation"]:  # English, Translation, Notes
        sources = [name for name in names if language_of(name)]
    return sources + targets if len(sources) == len(targets) == 1 else None


def _in_role(names: Sequence[str], role: int) -> list[str]:
    """`Source` counts before `Source file`."""
    plain = [name for name in names if bare_name(name) in (SOURCE_NAMES, TARGET_NAMES)[role]]
    return plain or [name for name in names if role_of(name) == role]


def sole_text(names: list[str]) -> str | None:
    if len(names) == 1:
        return names[0]
    texts = [name for name in names if not bare_name(name)]  # `text` or `sentence`
    return texts[0] if len(texts) == 1 and not with_roles(names) else None


def langs_of(names: Sequence[str]) -> Pair | None:
    """The languages of two columns, unless they are called `source` and `target` or the like."""
    if not any(map(language_of, names)):
        return None
    source, target = (
        as_code(name) if any_language_of(name) or role_of(name) is None else unknown
        for name, unknown in zip(names, UNKNOWN_LANGS, strict=True)
    )
    return source, target


def can_be_asked(chosen: Sequence[str], asked: Pair | None) -> bool:
    """False if one of them is a language that was not asked for."""
    told = [name for name in chosen if language_of(name)]
    matched = {best_match(name, asked) or best_match(as_code(name), asked) for name in told if asked}
    return not asked or (None not in matched and len(matched) == len(told))
