"""Stand-ins for a model, for the formats of cues and messages."""

from functools import cache

from nmt.documents.formats import DocumentJob, translate_document
from nmt.spans.patterns import markup
from tests.translate.helpers import scripted


def shouted(line):
    """In capitals, but for what is protected."""
    parts, read = [], 0
    for found in markup().finditer(line):
        parts += [line[read : found.start()].upper(), found[0]]
        read = found.end()
    return "".join([*parts, line[read:].upper()])


@cache
def _translator():
    return scripted()


def the_whole_way(line):
    """Through every stage of a line, with a model that translates word for word."""
    return _translator().translate([line], protect=True)[0]


def translated(name, text, script=shouted, langs=("de", "en"), encoding=None):
    """`script` is a function of a line, or a dictionary of all the lines. Bytes give bytes."""
    one = script.__getitem__ if isinstance(script, dict) else script
    job = DocumentJob(name, lambda lines: list(map(one, lines)), *langs, encoding=encoding)
    return (
        translate_document(text, job)
        if isinstance(text, bytes)
        else translate_document(text.encode(), job).decode()
    )


def asked(name, text, **options):
    """The lines that the translator is given."""
    lines = []
    translated(name, text, lambda line: lines.append(line) or line, **options)
    return lines
