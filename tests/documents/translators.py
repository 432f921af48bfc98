"""Stand-ins for a model, which leave the tags where they are."""

import random
import re

from nmt.documents.formats import DocumentJob, translate_document

TAG = re.compile(r'(</?g\d+>|<x\d+/>|<(?:img|br) i="\d+"/>)')
MARKUP = [
    *"* ** _ ` [a](b) <b> </p> &amp; # 1. - > | \\ ! \" ' ~~ $x$ [^1] :a: {#a} === <!-- ]]>".split(),
    *("(", "![", "<g9>", "\n\n", "\x01", "    ", " ", " ", "\ufffe"),
]


def between_tags(change):
    def translate(lines):
        parts = map(TAG.split, lines)
        return ["".join(p if at % 2 or not p else change(p) for at, p in enumerate(line)) for line in parts]

    return translate


shouting = between_tags(str.upper)


def writing_markup(seed):
    rng = random.Random(seed)

    def noise():
        return "".join(rng.choices(MARKUP, k=rng.randint(0, 3)))

    return between_tags(lambda text: f"{noise()}w{text}w{noise()}")


def answering(answers):
    return lambda lines: [answers[line] for line in lines]


def translated(name, text, translate=shouting):
    return translate_document(text.encode(), DocumentJob(name, translate)).decode()


def lines_of(name, content):
    """What the translator is given."""
    given = []
    content = content.encode() if isinstance(content, str) else content
    translate_document(content, DocumentJob(name, lambda lines: given.extend(lines) or list(lines)))
    return given
