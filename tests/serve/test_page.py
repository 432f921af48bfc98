"""The page in Chromium, against a real server."""

import threading

import pytest

from tests.serve.helpers import PATIENCE, wait_until
from tests.serve.page import DOG, DOG_EN, NO_HAT, WOMAN, WOMAN_EN, pair
from tests.translate.helpers import copying, scripted, word_for_word

Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


def test_typing_translates_the_edited_lines_and_fetches_nothing_from_elsewhere(page):
    page.open(translator := scripted())
    page.press(DOG)
    page.settle()
    assert page.sentences == [DOG_EN]

    translator.read.clear()
    page.devtools("Input.insertText", text=f"\n\n{WOMAN}")
    page.settle()
    assert page.texts(".line") == [DOG_EN, "", WOMAN_EN] and translator.read == [WOMAN]

    fetched = page.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert fetched and all(address.startswith(f"{page.server.url}/page/") for address in fetched)
    assert page.browser.get_log("browser") == []

    page["#clear"].click()
    page.settle()
    assert page.sentences == [] and not page["#copy"].is_displayed()
    page.focus.send_keys(Keys.CONTROL, "z")
    assert page.source == f"{DOG}\n\n{WOMAN}"


def test_a_warning_stands_right_under_its_sentence_and_is_not_copied(page):
    page.open(texts=1)  # so that the lines take several requests
    page.enter(f"  {DOG} {NO_HAT} {' '.join([WOMAN] * 6)}\n\n{DOG}")
    assert page.texts("[aria-describedby^=note]") == ["A man carries the hat."]
    assert page.texts(".note") == ["A source word whose translation is missing: keinen"]
    assert 0 <= page.box(".note")["top"] - page.box(".doubtful")["bottom"] < 20
    assert page["#status"].text == "1 sentence to check"

    expected = [page.server.translate(line).json["translatedText"] for line in page.source.split("\n")]
    page["#copy"].click()
    assert page.pasted() == "\n".join(expected)


def test_a_selection_is_copied_with_its_blank_lines_and_without_its_notes(page):
    page.open()
    page.enter(f"{DOG}\n\n{NO_HAT} {WOMAN}")
    select = """const [first, , last] = document.querySelectorAll(".sentence");
        first.focus();
        getSelection().setBaseAndExtent(first.firstChild, 2, last.firstChild, 7);"""
    page.run(select)
    page.focus.send_keys(Keys.CONTROL, "c")
    page["#source"].send_keys(Keys.CONTROL, "a", "v")
    assert page.source == "dog sees the ball.\n\nA man carries the hat. A woman"


def test_an_alternative_is_chosen_and_copied_by_keyboard_alone_and_outlasts_an_edit(page):
    page.open(scripted())
    page.enter(f"{WOMAN}  Eine  Frau sucht das Haus.")
    page.press(Keys.TAB, Keys.RIGHT, Keys.ENTER)
    first, second, *_ = page.alternatives()
    assert first == WOMAN_EN != second
    assert page.texts("#original, mark") == ["Eine  Frau sucht das Haus.", WOMAN]

    page.press(Keys.ESCAPE)
    assert not page["#details"].is_displayed() and page.focus == page[".sentence:nth-child(2)"]
    page.press(Keys.ENTER)
    page.alternatives()
    page.press(Keys.DOWN, Keys.ENTER)
    assert page.sentences == [WOMAN_EN, second] and page.focus == page[".chosen"]
    page.press(Keys.TAB, Keys.ENTER)
    assert page.pasted() == f"{WOMAN_EN} {second}"

    page.enter(f"{DOG} {WOMAN} {WOMAN}")
    assert page.sentences == [DOG_EN, WOMAN_EN, second]


def test_copying_works_without_the_clipboard_api_and_never_takes_an_old_translation(page):
    page.open()
    page.enter(DOG)
    script = """delete Navigator.prototype.clipboard;
        const [box, button] = arguments;
        button.addEventListener("pointerup", () => {
            box.value = arguments[2];
            box.dispatchEvent(new InputEvent("input"));
        });"""
    page.run(script, page["#source"], page["#copy"], WOMAN)
    page["#copy"].click()
    assert page.pasted() == WOMAN_EN


def test_a_late_answer_never_replaces_a_newer_one(page):
    page.open()
    page.run("""const real = fetch;
        window.fetch = async (address, options) => {
            if (address !== "page/translate") return real(address, options);
            window.fetch = real;
            const lines = await (await real(address, { ...options, signal: null })).json();
            await new Promise((resolve) => (window.release = resolve));
            return { ok: true, json: async () => (setTimeout(() => (window.delivered = true)), lines) };
        };""")
    page.enter(DOG, state=None)
    page.until("window.release")
    page.enter(WOMAN)
    page.run("release()")
    page.until("window.delivered")
    assert page.sentences == [WOMAN_EN]


def test_an_outdated_request_and_a_removed_document_are_withdrawn_from_the_server(page):
    gate = threading.Event()
    page.open(scripted(lambda text: gate.wait(PATIENCE) and text))
    service = page.server.service
    try:
        page.enter(DOG, state=None)
        page.drop("notes.txt", WOMAN)
        wait_until(lambda: service.requests == service.documents == 1)
        page["#clear"].click()
        page[".remove"].click()
        wait_until(lambda: service.requests == service.documents == 0)
    finally:
        gate.set()
    page.settle()
    assert page.sentences == [] and page.documents() == {} and not page["#problem"].is_displayed()


def test_an_input_methods_unfinished_word_is_left_alone(page):
    page.open(scripted(copying))
    page.run("""const real = setTimeout;
        window.pauses = [];
        window.setTimeout = (call, pause) => {
            if (call.name === "translate") pauses.push(pause);
            return real(call, pause);
        };""")
    page.devtools("Input.imeSetComposition", text="いぬ", selectionStart=2, selectionEnd=2)
    page.settle()  # in the end, since a phone's keyboard may never finish its word
    assert page.sentences == ["いぬ"]
    page.devtools("Input.insertText", text="犬")
    page.settle()
    assert page.source == "犬" and page.sentences == ["犬"]
    composing, *_, finished = page.run("return pauses")
    assert composing >= 5 * finished


def test_a_pair_is_chosen_swapped_and_kept_with_the_text_across_a_reload(page):
    page.open([pair("de", "en", word_for_word), pair("de", "fr"), pair("en", "de")], "?source=de&target=fr")
    assert page.texts("#target-language option") == ["English", "French"]
    page.enter(DOG)
    assert page.sentences == [DOG] and not page["#swap"].is_enabled()

    page["#target-language"].send_keys("E")
    page.settle()
    assert page.sentences == [DOG_EN]
    page["#swap"].click()
    page.browser.refresh()
    page.settle()
    assert page.texts("option:checked") == ["English", "German"] and page.source == DOG_EN
    assert [page[selector].get_attribute("lang") for selector in ("#source", ".line")] == ["en", "de"]


def test_right_to_left_text_runs_from_the_right(page):
    hebrew = {DOG: "Linux עובד היטב.", WOMAN: "הכלב רץ בגן."}
    page.open([pair("en", "he", lambda text: hebrew.get(text, text)), pair("src", "tgt")])
    page.enter(f"{DOG} {WOMAN}")
    sentence, line = page.box(".sentence"), page.box(".line")
    assert sentence["right"] == pytest.approx(line["right"], abs=1)  # though its first letter is Latin
    page.press(Keys.TAB, Keys.LEFT)
    assert page.focus.text == "הכלב רץ בגן."

    page["#source-language"].send_keys("s")
    page.enter(f"الكلب يجري.\n{DOG}")
    directions = page.run(
        "return [...document.querySelectorAll('.line')].map(e => getComputedStyle(e).direction)"
    )
    assert directions == ["rtl", "ltr"]


def test_the_key_is_asked_for_and_what_waited_goes_on(page):
    page.open(key="sesame")
    assert page.focus == page["#key"]
    page.press("wrong\n")
    page.until("document.getElementById('key-note').textContent.includes('refused')")
    page.enter(DOG, "failed")
    page.drop("notes.txt", WOMAN)
    assert page.documents() == {"notes.txt": "Waiting for the API key"} and page.sentences == []

    page["#key"].clear()
    page["#key"].send_keys("sesame\n")
    page.until("document.getElementById('key-form').hidden")
    page.settle()
    assert page.sentences == [DOG_EN] and page.documents() == {
        "notes.txt": "Translated from German to English"
    }

    page.browser.refresh()
    page.settle()
    assert page.sentences == [DOG_EN] and not page["#key"].is_displayed()
    fetched = page.run("return performance.getEntries().map(entry => entry.name).join()")
    assert "page/translate" in fetched and "sesame" not in fetched


def test_a_failure_is_explained_and_loses_no_text(page):
    page.open(scripted(lambda text: 1 / 0 if "Mann" in text else word_for_word(text)), characters=40)
    service = page.server.service
    page.enter(DOG)

    def explanation(text):
        page.enter(text, "failed")
        assert page.source == text and page.sentences == [DOG_EN] and not page["#copy"].is_displayed()
        return page["#problem-text"].text, page["#retry"].is_displayed()

    assert explanation("🙂" * 42)[0].startswith("The text is 2 characters too long")
    assert explanation(NO_HAT) == ("The server failed on this request; its log says where.", True)

    service.limits = service.limits._replace(requests=0)
    assert explanation(WOMAN)[0].startswith("The server is busy")
    page[".sentence"].click()
    page.alternatives()
    assert page["#alternatives-note"].text.startswith("The server is busy")
    page.press(Keys.ENTER)
    page.settle("failed")  # choosing does not make the old translation a current one

    service.limits = service.limits._replace(requests=1)
    page["#retry"].click()
    page.settle()
    assert page.sentences == [WOMAN_EN] and not page["#problem"].is_displayed()

    page.enter(DOG)
    page.stop_server()
    assert explanation(WOMAN) == ("The server cannot be reached.", True)


def test_documents_are_translated_and_downloaded_or_refused_with_a_reason(page, tmp_path):
    page.open(file_bytes=1_000, documents=1)
    page.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    (tmp_path / "Grüße.v2.txt").write_text(f"{DOG}\n")
    (tmp_path / "western.txt").write_bytes(NO_HAT.encode("cp1252"))
    page["#file"].send_keys(f"{tmp_path / 'Grüße.v2.txt'}\n{tmp_path / 'western.txt'}")
    page.drop("large.txt", "a" * 1_001)
    page.drop("scan.pdf", DOG)

    states = page.documents()
    assert states["Grüße.v2.txt"] == "Translated from German to English"
    assert "UTF-8" in states["western.txt"].upper() and "over the limit" in states["large.txt"]
    assert ".txt" in states["scan.pdf"]
    page[".download"].click()
    wait_until((result := tmp_path / "Grüße.v2.en.txt").exists)
    wait_until(lambda: result.read_text() == f"{DOG_EN}\n")

    [encoding] = [
        each for each in page.browser.find_elements("css selector", ".encoding") if each.is_displayed()
    ]
    encoding.find_element("tag name", "button").click()
    assert page.documents()["western.txt"] == "Translated from German to English"


def test_markup_in_a_text_a_translation_or_a_name_stays_text(page):
    page.open(scripted(lambda text: text.replace("Ball", "</div")))
    page.enter(f"{DOG} {MARKUP} &amp;")
    shown = "".join(page.sentences)
    assert "</div" in shown and MARKUP in shown and "&amp;" in shown
    page[".sentence"].click()
    page.alternatives()
    page.drop(f"{MARKUP}.txt", DOG)
    assert list(page.documents()) == [f"{MARKUP}.txt"]
    assert page.texts("main img") == []

    attempt = "try { document.body.innerHTML = arguments[0] } catch (error) { return error.name }"
    assert page.run(attempt, MARKUP) == "TypeError"
    assert any("Trusted" in entry["message"] for entry in page.browser.get_log("browser"))


def test_nothing_is_cut_off_on_a_small_phone(page):
    with page.on_a_phone():
        page.open([pair("nb", "zh-Hant-HK")], key="sesame")
        page.press("sesame\n")
        page.until("document.getElementById('key-form').hidden")
        page.enter(f"{DOG} https://example.org/{'a' * 200}\n" * 3)
        page.drop(f"{'b' * 100}.txt", DOG)
        page.documents()
        page["#change-key"].click()
        page[".sentence"].send_keys(Keys.ENTER)
        page.alternatives()
        assert page.run("return [innerWidth, document.documentElement.scrollWidth]") == [320, 320]
        assert page.box(".source")["bottom"] <= page.box("#translation")["top"]
        assert page.run("return arguments[0].scrollHeight - arguments[0].clientHeight", page["#source"]) <= 1


# The background's luminance, and the least WCAG contrast of any text on the page.
CONTRAST = """
const luminance = (colour) => {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.match(/[\\d.]+/g).map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
};
const ground = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? ground(node.parentElement) : luminance(colour);
};
const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
const ratios = [...document.querySelectorAll("body :not(#mirror, mark)")].filter(hasText).map((node) => {
    const ratio = (luminance(getComputedStyle(node).color) + 0.05) / (ground(node) + 0.05);
    return Math.max(ratio, 1 / ratio);
});
return [ground(document.body), Math.min(...ratios)];
"""


def test_all_text_is_legible_in_light_and_in_dark(page):
    page.open()
    page.enter(f"{DOG} {NO_HAT}")
    page.drop("scan.pdf", DOG)
    page[".doubtful"].click()
    page.alternatives()
    for scheme in ("dark", "light"):
        page.devtools(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        ground, contrast = page.run(CONTRAST)
        assert (ground < 0.1) == (scheme == "dark") and contrast >= 4.5
