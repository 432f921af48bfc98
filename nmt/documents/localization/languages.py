"""Whether the languages that a bilingual file names are the model's."""

from nmt.documents.job import DocumentJob
from nmt.text.languages import any_language_of

_ALIKE = {"nb": "no"}


def other_language(source: str, target: str, job: DocumentJob) -> str | None:
    """The end of a message, if they are not. Regions may differ, and a name that is no language passes."""
    for way, named, own in (("from", source, job.source_language), ("into", target, job.target_language)):
        codes = [any_language_of(name) for name in (named, own) if name]
        if len(codes) == 2 and all(codes) and len({_ALIKE.get(code or "", code) for code in codes}) == 2:
            return f"is to be translated {way} {named[:30]}, and the model translates {way} {own}"
    return None
