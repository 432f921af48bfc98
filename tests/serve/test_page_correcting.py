"""Editing and saving a translation on the page."""

import pytest

from tests.serve.helpers import pairs_of, units_in
from tests.serve.page import DOG, DOG_EN, WOMAN, WOMAN_EN
from tests.translate.helpers import scripted

Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.slow

HOUND = "A hound <b>spots</b> the ball."


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corrections.tmx"


def retype(page, text):
    """The first sentence, by keyboard alone."""
    page.press(Keys.TAB, Keys.ENTER, Keys.UP)
    page.focus.send_keys(Keys.CONTROL, "a")
    page.press(text)


def labels(page):
    return page.run("return [...document.querySelectorAll('.sentence')].map(e => e.dataset.label ?? '')")


def test_a_saved_correction_serves_at_once_wherever_its_sentence_stands(page, file):
    page.open(pairs_of(scripted(), corrections=file))
    page.enter(f"{DOG} {WOMAN}\n{DOG}")
    retype(page, f"{HOUND}\n")
    page.says(".line:last-child", HOUND)
    page.settle()
    assert units_in(file) == [(DOG, HOUND)] and page.sentences == [HOUND, WOMAN_EN, HOUND]
    assert labels(page) == ["corrected", "", "corrected"] and page.focus == page[".sentence"]
    page.drop("notes.txt", f"{DOG}\n\nIm Park")
    assert page.documents() == {"notes.txt": "Translated from German to English · 1 passage from corrections"}
    page["#copy"].click()
    assert page.pasted() == f"{HOUND} {WOMAN_EN}\n{HOUND}"


def test_a_correction_from_elsewhere_replaces_what_the_page_has_kept(page, file):
    page.open(pairs_of(scripted(), corrections=file))
    page.enter(DOG)
    retype(page, "A cur.\n")
    page.until("document.getElementById('details').hidden")
    page.settle()
    page.server.suggest(DOG, HOUND)
    page.enter(f"{DOG}\n{WOMAN}")
    assert page.sentences == [HOUND, WOMAN_EN]
    file.unlink()
    page.come_back()
    page.says(".sentence", DOG_EN)
    assert labels(page) == ["", ""]


def test_an_edit_that_is_not_saved_is_marked_and_never_lost(page, file):
    page.open(pairs_of(scripted(), corrections=file))
    page.enter(DOG)
    retype(page, HOUND)
    page.stop_server()
    page.press(Keys.ENTER)
    page.says("#save-note", "Not saved. The server cannot be reached.")
    page.says(".sentence", HOUND)
    assert page.focus == page["#correction"]
    page.press(Keys.ESCAPE)
    page.restart_server(pairs_of(scripted(), corrections=file))
    page.reload()
    assert page.sentences == [HOUND] and labels(page) == ["not saved"]
    assert page["#status"].text == "1 edit not saved" and not file.exists()

    page.press(Keys.TAB, Keys.ENTER, Keys.UP, Keys.ENTER)  # back to the model's
    assert page.sentences == [DOG_EN]
    page.press(Keys.ENTER, Keys.DOWN, Keys.ENTER, Keys.ENTER)
    page["#save"].click()
    page.until("document.querySelector('[data-label=corrected]')")
    assert units_in(file) == [(DOG, HOUND)]


def test_an_open_server_without_a_key_says_why_it_saves_nothing_and_hides_its_memory(page, file, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text(f"de\ten\n{WOMAN}\tA lady.\n")
    page.open(pairs_of(scripted(), corrections=file, memory=[memory]), is_shared=True)
    page.enter(WOMAN)
    assert labels(page) == ["memory"]
    retype(page, "A dame.")
    assert page.texts("#match > *") == ["Translation memory, 100% match", "", ""]
    assert "only if it is started with a key" in page["#save-note"].text and page["#save"].text == "Done"
    page.press(Keys.ENTER)
    page.says(".sentence", "A dame.")
    assert not page["#details"].is_displayed() and not file.exists()
