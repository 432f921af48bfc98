import re
from pathlib import Path

from nmt.reporting.page import report_page
from nmt.reporting.samples import MOST_VERSIONS
from nmt.storage.history import Run
from nmt.storage.metrics import MetricsRow, Sample
from tests.reporting.helpers import Page, section


def section_of(reference, translations):
    rows = [
        MetricsRow(
            kind="valid", step=step, samples=[Sample(source="source", reference=reference, translation=text)]
        )
        for step, text in enumerate(translations, 1)
    ]
    page = report_page([Run(Path("run"), {}, None, rows)], sentences=True)
    return section(page, "sentences").partition("</p>")[2]


def test_a_translation_is_shown_when_it_changes():
    texts = Page(section_of("a b", ["a", "a", "a b", "a b"])).texts
    assert texts == ["Source", "source", "Reference", "a b", "1", "a", "3", "a b"]


def test_a_long_history_keeps_its_first_and_last_version():
    versions = [text for text in Page(section_of("a", [f"v{n}" for n in range(50)])).texts if text[0] == "v"]
    assert (len(versions), versions[0], versions[-1]) == (MOST_VERSIONS, "v0", "v49")


def test_only_words_that_the_reference_lacks_are_marked():
    assert re.findall("<mark>(.*?)</mark>", section_of("The dog sleeps.", ["Sleeps the <cat>"])) == [
        "&lt;cat&gt;"
    ]
    assert re.findall("<mark>(.*?)</mark>", section_of("狗看见猫。", ["狗看见鸟。"])) == ["鸟"]
