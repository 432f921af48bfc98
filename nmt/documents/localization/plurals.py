"""A language's plural forms as gettext or CLDR states them, and how a file of messages gets them."""

import gettext
import re
from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import PLURALS

from nmt.documents.formats import DocumentJob
from nmt.documents.localization.directives import FormatString, count_in, format_of_text
from nmt.documents.splicing import Splice, spliced
from nmt.errors import UsageError
from nmt.formats.messages.tree import CATEGORIES, TreeNode
from nmt.text.language_codes import gettext_code
from nmt.text.languages import any_language_of
from nmt.text.lines import MAX_LINE

DEFAULT_RULE = "nplurals=2; plural=(n != 1);"  # what gettext assumes
MOST_FORMS = 12
# In the order in which a form's example is chosen. Small numbers come last, as a model may spell them out.
_COUNTS = (*range(21, 200), *range(2, 21), 1, 0, 1_000_000)
_RULE = re.compile(r"\s*nplurals\s*=\s*(\d{1,9})\s*;\s*plural\s*=([^;]*)")


class PluralForm(NamedTuple):
    example: int  # a count that takes it
    is_singular: bool  # 1 takes it, and 2 does not
    is_for_one_count: bool  # so its text need not show the number

    def takes(self, singular: str, plural: str, formats: list[FormatString]) -> bool:
        """Whether it is made from the singular. Russian's is also for 21, so it cannot be "One file"."""
        is_complete = all(each.fitted(singular, plural) for each in formats) and (
            bool(count_in(singular, formats)) or not count_in(plural, formats)
        )
        return self.is_singular and (self.is_for_one_count or is_complete)


def plural_forms(rule: str) -> list[PluralForm]:
    """For a `Plural-Forms` value; none if it is not one."""
    if not (match := _RULE.match(rule)) or not 0 < (count := int(match[1])) <= MOST_FORMS:
        return []
    try:
        form_of: Callable[[int], int] = gettext.c2py(match[2])
        counts = [[n for n in _COUNTS if form_of(n) == form] for form in range(count)]
    except (ValueError, ArithmeticError, SyntaxError, RecursionError):
        return []
    if sum(map(len, counts)) < len(_COUNTS):
        return []
    return list(map(_form, counts))


@cache
def categories(language: str, is_ordinal: bool) -> dict[str, PluralForm]:
    """CLDR's forms by name; none if it lacks the language."""
    try:
        locale = Locale.parse(any_language_of(language) or "")
    except (ValueError, UnknownLocaleError):
        return {}
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    names = (name for name in CATEGORIES if name in rule.tags or name == "other")
    return {name: _form([n for n in _COUNTS if rule(n) == name]) for name in names}


def _form(counts: list[int]) -> PluralForm:
    is_singular = 1 in counts and 2 not in counts
    return PluralForm(1 if is_singular else next(iter(counts), _COUNTS[0]), is_singular, len(counts) == 1)


def rule_of(language: str) -> str | None:
    """CLDR's, if it has one."""
    code = gettext_code(language)
    found = PLURALS.get(code) or PLURALS.get(any_language_of(language) or "")
    found = found or (PLURALS.get("fil") if code == "tl" else None)
    return f"nplurals={found[0]}; plural={found[1]};" if found else None


def with_forms(parent: TreeNode, source: str, job: DocumentJob) -> list[Splice]:
    """The edits that give its plurals the target language's forms. A new one is a copy of the default."""
    edits = {child: with_forms(child, source, job) for child in parent.children}
    siblings = {(each.form.plural, each.form.name): each for each in parent.children if each.form}
    added, dropped = [], set()
    for default in siblings.values():
        if not (default.form and default.form.is_default):
            continue
        _, head, rest, _, is_ordinal, plural = default.form
        if not (forms := categories(job.target_language or "", is_ordinal)):
            job.review.leave_out(
                f"{job.name}: {job.target_language} has no known plural forms; the source's are kept"
            )
            continue
        if len(copy := spliced(source, edits[default], rest, default.end)) > MAX_LINE:
            raise UsageError(f"{job.name}: a plural is longer than the limit of {MAX_LINE:,} characters")
        for name in CATEGORIES:
            own, form = siblings.get((plural, name)), forms.get(name)
            if own is default or (own and name == "zero"):  # some formats use it for 0 in any language
                continue
            is_exact = form and form.is_for_one_count and (plural, f"={form.example}") in siblings
            if own and not form:
                dropped.add(own)
            elif own and form and form.is_singular:
                singular, general = (" ".join(each.readings(source).values()) for each in (own, default))
                if not form.takes(singular, general, [format_of_text(general, "#", "")]):
                    edits[own] = [Splice(own.start, own.end, head.lstrip() + name + copy)]
            elif form and not own and not is_exact:
                text = head + name + copy + parent.comma + default.gap(source)
                added.append(Splice(default.start, default.start, text))
    first = next((each.start for each in parent.children if each not in dropped), 0)
    for left, right in pairwise(parent.children):  # a form goes with what parts it from a neighbour
        if left.start < first:
            edits[left] = [Splice(left.start, right.start, "")]
        elif right in dropped:
            edits[right] = [Splice(left.end, right.end, "")]
    return sorted(chain(added, *edits.values()), key=lambda edit: edit[:2])
