"""The check of real files must be able to fail."""

import shutil

import pytest

from check_cues_and_messages import po_faults, subtitle_faults, xliff_faults
from tests.documents.line_scripts import the_whole_way, translated

SRT = "1\n00:00:01,000 --> 00:00:02,000\n- Ein Hund sieht den Ball.\n- ♪ Eine Frau ♪\n"
PO = '#, c-format\nmsgid "Ein Mann trägt %d Bälle."\nmsgstr ""\n'
XLIFF = '<xliff><file><body><trans-unit><source>Ein <g id="1">Hund</g></source>'
XLIFF += "</trans-unit></body></file></xliff>"


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, ["ffmpeg", "msgfmt"])), reason="needs ffmpeg and msgfmt")
@pytest.mark.parametrize(
    "name, text, faults, right, wrong",
    [
        ("a.srt", SRT, subtitle_faults, "- A dog", "A dog"),
        ("a.po", PO, po_faults, "%d balls", "%s balls"),
        ("a.xlf", XLIFF, xliff_faults, '"1">dog', '"2">dog'),
    ],
)
def test_a_translation_passes_and_a_damaged_one_does_not(name, text, faults, right, wrong):
    result = translated(name, text, the_whole_way)
    assert not list(faults(text.encode(), result.encode(), False))
    assert list(faults(text.encode(), result.replace(right, wrong).encode(), False))
