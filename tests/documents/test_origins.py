import re

import pytest

from nmt.documents.formats import DocumentJob, Review, translate_document
from nmt.translate.results import Translation

ORIGINS = {"One": "machine", "Two": "repaired", "Six": "memory", "Ten": "correction", "%d days": "memory"}


def traced(name, text):
    review = Review()

    def translate(lines):
        found = ([Translation(f"{line} da", origin=ORIGINS.get(line, "machine"))] for line in lines)
        return review.texts_of(lines, found)

    result = translate_document(text.encode(), DocumentJob(name, translate, "en", "ja", review=review))
    return result.decode(), +review.counts


def test_a_documents_passages_are_counted_by_origin():
    assert traced("a.md", "One\n\nSix\n\n**Six**\n")[1] == {"machine": 1, "memory": 2}


def test_a_po_entry_names_its_least_trusted_origin():
    entries = "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in ("One", "Six\\nTwo", "Six", "Ten"))
    result, _ = traced("a.po", entries)
    assert re.findall('# nmt: (.*)\n#, fuzzy\nmsgid "(...)', result) == [
        ("from the model", "One"),
        ("repaired from a near match", "Six"),
        ("from the memory", "Six"),
        ("from a correction", "Ten"),
    ]


def test_the_example_by_which_a_plural_is_inflected_is_not_counted():
    assert traced("a.arb", '{"a": "{n, plural, other{%d days}}"}')[1] == {"memory": 1}


@pytest.mark.parametrize(
    ("source", "qualifier", "notes"),
    [
        ("One", "mt-suggestion", []),
        ("Two", "mt-suggestion", ["repaired from a near match"]),
        ("Six", "tm-suggestion", ["from the memory"]),
    ],
)
def test_an_xliff_unit_names_its_origin(source, qualifier, notes):
    unit = f'<trans-unit id="a"><source>{source}</source></trans-unit>'
    result, _ = traced("a.xlf", f'<xliff version="1.2"><file><body>{unit}</body></file></xliff>')
    assert f'state-qualifier="{qualifier}"' in result and re.findall("<note>nmt: (.*?)<", result) == notes
