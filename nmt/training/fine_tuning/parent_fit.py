"""How the model of `--init` fits the new text: whether the languages are its own, and its pieces will do."""

from collections.abc import Sequence

from nmt.alignment.word_table import possible_words
from nmt.data.extension import ExtendedSubwords, extend, missing_characters
from nmt.data.replay import OldText
from nmt.formats.reader import Pair
from nmt.phrases.private_words import without_private_words
from nmt.text.subwords import Subwords, Vocabulary
from nmt.text.units import tags_in

# A vocabulary fits a side badly if it lacks this share of its characters, or new merges save this share.
MISSING_SHARE, SAVED_SHARE = 0.02, 0.2
# In the parent's language, the share of known words, or of known runs of letters, is this much of its own.
KNOWN_WORDS, KNOWN_RUNS = 0.5, 0.8
RUN_LETTERS = 4


def reads_alike(old: OldText, new: Sequence[Pair], side: int, subwords: Subwords) -> bool:
    """Whether the old training text knows enough of the new text, by the standard of its validation set."""
    parts, least = (_words, KNOWN_WORDS) if subwords.units == "subwords" else (_runs, KNOWN_RUNS)
    known = {part for corpus in old.corpora for pair in corpus.pairs for part in parts(pair[side])}

    def share_known(lines: Sequence[str]) -> float:
        found = [part for line in lines for part in parts(line)]
        return sum(part in known for part in found) / max(len(found), 1)

    own = [(example.source, example.target)[side] for example in old.valid]
    return share_known([pair[side] for pair in new]) >= least * share_known(own)


def _words(line: str) -> set[str]:
    return possible_words(line.lower())


def _runs(line: str) -> set[str]:
    """In a list of words, no word comes twice."""
    tags = tags_in(line)
    text = "".join([" ", *(token for token in line.split() if token not in tags), " "])
    return {text[start : start + RUN_LETTERS] for start in range(len(text) - RUN_LETTERS + 1)}


def needed_extensions(
    old: Vocabulary, sample: Sequence[Pair], share: float, is_same_pair: bool
) -> tuple[list[ExtendedSubwords | None], str]:
    """For the shared vocabulary or each side's, with the reasons. `sample` is `share` of the new pairs."""
    public = without_private_words(sample)
    texts = {name: [pair[side] for pair in public] for side, name in enumerate(Vocabulary._fields)}
    groups = [texts] if old.shared else [{name: lines} for name, lines in texts.items()]
    needed = [
        _needed_extension(subwords, sides, share, is_same_pair)
        for subwords, sides in zip(old, groups, strict=False)
    ]
    return [new for new, _ in needed], "; ".join(reason for _, reasons in needed for reason in reasons)


def _needed_extension(
    old: Subwords, sides: dict[str, list[str]], share: float, is_same_pair: bool
) -> tuple[ExtendedSubwords | None, list[str]]:
    reasons = []
    for name, lines in sides.items():
        missing = missing_characters(old, lines).total() / max(sum(map(len, lines)), 1)
        if missing > MISSING_SHARE:
            reasons.append(f"it lacks {missing:.0%} of the {name}'s characters")
    merges = old.units == "subwords"
    if not reasons and merges and is_same_pair:  # more merges would also cut the old text anew
        return None, []
    new = extend(old, [line for lines in sides.values() for line in lines], share)
    least = SAVED_SHARE if merges else MISSING_SHARE
    reasons = reasons or [
        f"new pieces shorten the {name} by {saved:.0%}"
        for name, lines in sides.items()
        if (saved := 1 - _pieces(new.subwords, lines) / _pieces(old, lines)) > least
    ]
    return new if reasons else None, reasons


def _pieces(subwords: Subwords, lines: Sequence[str]) -> int:
    return max(sum(map(len, subwords.encode_text(lines))), 1)
