"""How the target language writes what is not the model's to translate: numbers, quotes, stops and case."""

import regex

from nmt.alignment.word_table import WordTable
from nmt.spans.frames import ending_of, frame_finder, plain_marks
from nmt.spans.kinds import Kind, Span
from nmt.spans.number_words import number_words
from nmt.text.casing import Caser
from nmt.text.languages import any_language_of, decimal_mark_of
from nmt.text.numbers import NumberStyle
from nmt.text.profile import TextProfile
from nmt.text.sentences import stop_for
from nmt.text.subwords import Subwords

_SCRIPT_MARKS = {
    regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"): str.maketrans("?!,:;", "？！，：；"),
    regex.compile(r"\p{Arabic}"): str.maketrans("?,;", "؟،؛"),
    regex.compile(r"\p{Greek}{3}"): str.maketrans("?;", ";·"),
    regex.compile(r"\p{Armenian}"): str.maketrans("?!", "։։"),  # its own marks stand over a word
}


class TargetStyle:
    def __init__(
        self, profile: TextProfile, target: Subwords, langs: tuple[str, str], table: WordTable | None
    ) -> None:
        self.profile, self.table = profile, table
        self.caser = Caser(profile.target, target, langs[1])
        self.frames = frame_finder(single_quotes=not profile.target.initial_apostrophes)
        self.number_words = number_words(any_language_of(langs[1]))
        source_decimal = decimal_mark_of(langs[0]) or profile.decimal_mark
        decimal = decimal_mark_of(langs[1]) or _counted_decimal_mark(profile)
        self.numbers = NumberStyle(source_decimal, decimal, profile.separators, profile.zero)

    def forms_of(self, word: str) -> set[str]:
        """A source word, and what the training text has for it."""
        return {word, *(self.table.translations(word) if self.table else ())}

    def written(self, span: Span) -> str:
        if span.frame == '"' and self.profile.target.quotes and span.text not in "《》":
            return self.profile.target.quotes[span.kind == Kind.CLOSE]
        if span.frame == "'" and span.text not in self.profile.target.characters:
            return "'"
        return span.target

    def with_ending(self, output: str, ending: str | None) -> str:
        """In the place of its own, unless that says the same. None leaves it to the model."""
        if ending is None or (output[-2:-1].isalpha() and output[-1:] == ending == self.profile.target.stop):
            return output
        start, end = ending_of(output)
        own, wanted = output[start:end], self._local(ending, output)
        if not start or plain_marks(own) == plain_marks(wanted) or (ending and not wanted):
            return output
        if (
            own[:1].isspace()
            and wanted[:1].strip()
            or self.profile.target.stop == " ."
            and wanted[:1].strip()
        ):
            wanted = (own[:1] if own[:1].isspace() else " ") + wanted
        return output[:start] + wanted + output[end:]

    def _local(self, ending: str, output: str) -> str:
        """In the marks of the output's script. Only a dash or an ellipsis keeps its form and its space."""
        plain = plain_marks(ending)
        if plain == ".":
            return (own := stop_for(output)) and (self.profile.target.stop or own).strip()
        if not plain.strip(".-"):
            return ending
        marks = next((marks for script, marks in _SCRIPT_MARKS.items() if script.search(output)), {})
        return plain.translate(marks)


def _counted_decimal_mark(profile: TextProfile) -> str | None:
    marks = {role.partition(" ")[0]: each[0] for role, each in profile.separators.items() if each}
    return marks.get("decimal") or {",": ".", ".": ","}.get(marks.get("thousands", ""))
