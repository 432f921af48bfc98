"""What the page must not lose, and what it says when things go wrong."""

import socket
import threading

import pytest

from tests.serve.helpers import PATIENCE, numbered, wait_until
from tests.serve.page import DOG, DOG_EN, NO_HAT, WOMAN, WOMAN_EN, pair
from tests.translate.helpers import copying, scripted, word_for_word

Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.slow

DONE = "Translated from German to English"


@pytest.fixture
def gate():
    """Until it is set, the script `held(word)` waits at a text with that word."""
    gate = threading.Event()
    gate.held = lambda word: lambda text: (word not in text or gate.wait(PATIENCE)) and word_for_word(text)
    yield gate
    gate.set()


def lossy(text):
    return text.replace("dog", "Tier")


def swap(page):
    page["#swap"].click()
    page.settle()


def downloaded(page, folder, name):
    page.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    page[f"[download='{name}']"].click()
    wait_until(lambda: (folder / name).exists() and (folder / name).stat().st_size)
    return (folder / name).read_bytes()


def test_swapping_twice_gives_the_typed_text_back_even_after_a_reload_or_an_edit(page):
    page.open([pair("de", "en", word_for_word), pair("en", "de", lossy)])
    page.enter(DOG)
    swap(page)
    assert page.source == DOG_EN and page.sentences != [DOG]
    page.reload()
    swap(page)
    assert page.source == DOG and page.sentences == [DOG_EN] and not page["#restore"].is_displayed()

    swap(page)
    page.enter("A dog.")
    swap(page)
    assert page.source == "A Tier."
    for text, language in (("A dog.", "English"), (DOG, "German")):
        page["#restore"].click()
        page.settle()
        assert page.source == text and page.texts("#source-language :checked") == [language]


def test_swapping_does_not_bring_back_what_was_cleared(page):
    page.open([pair("de", "en"), pair("en", "de")])
    page.enter(DOG)
    page["#clear"].click()
    swap(page)
    swap(page)
    assert page.source == ""


def test_swapping_before_the_answer_comes_keeps_the_text(page, gate):
    page.open([pair("de", "en", gate.held("Hund")), pair("en", "de", lambda text: "Unsinn.")])
    page.enter(DOG, state=None)
    wait_until(lambda: page.server.service.requests)
    page["#swap"].click()
    gate.set()
    page.settle()
    assert page.source == DOG and page.sentences == ["Unsinn."]
    swap(page)
    assert page.source == DOG and page.sentences == [DOG_EN]


def test_a_chosen_alternative_outlasts_a_reload(page):
    page.open(scripted())
    page.enter(f"{DOG} {WOMAN}")
    page.press(Keys.TAB, Keys.ENTER)
    second = page.alternatives()[1]
    page.press(Keys.DOWN, Keys.ENTER)
    page.reload()
    assert page.sentences == [second, WOMAN_EN] and second != DOG_EN


def test_translated_files_outlast_a_reload_and_a_small_one_the_server_too(page, tmp_path):
    large = "\n" * 1_100_000
    page.open()
    page.drop("small.txt", f"{DOG} {NO_HAT}")
    page.drop("large.txt", DOG + large)
    page.drop("removed.txt", DOG)
    page.documents()
    page["#documents > :last-child .remove"].click()
    page.reload()
    assert page.documents() == {"small.txt": DONE, "large.txt": DONE}
    assert downloaded(page, tmp_path, "large.en.txt").decode() == DOG_EN + large

    page.restart_server(scripted())
    page.reload()
    assert page.documents() == {
        "small.txt": DONE,
        "large.txt": "Its translation has expired. Add the file again.",
    }
    assert downloaded(page, tmp_path, "small.en.txt").decode() == f"{DOG_EN} A man carries the hat."
    assert page["#documents .doubts summary"].text == "1 to check"


def test_a_file_that_a_reload_interrupts_says_so(page, gate):
    page.open(scripted(gate.held("Hund")))
    page.drop("notes.txt", DOG)
    wait_until(lambda: page.server.service.documents)
    page.reload()
    assert page.documents() == {"notes.txt": "The reload interrupted its translation. Add the file again."}
    gate.set()


def test_tab_and_enter_lose_nothing_and_clearing_is_undone(page):
    page.open()
    page.enter(DOG)
    page.press(Keys.TAB, Keys.ENTER)
    assert page.source == DOG and page["#details"].is_displayed()

    page["#source"].send_keys(Keys.SHIFT, Keys.TAB)
    page.press(Keys.ENTER)
    assert page.source == ""
    page.press(WOMAN)
    page.reload()
    for text in (DOG, WOMAN, DOG):  # what it replaces is kept too
        page["#restore"].click()
        assert page.source == text


def test_a_server_that_is_started_with_another_model_gives_new_translations(page):
    page.open(scripted())
    page.enter(f"{DOG}\n{WOMAN}")
    page.press(Keys.TAB, Keys.ENTER)
    page.alternatives()
    page.press(Keys.DOWN, Keys.ENTER)
    page.restart_server(scripted(copying))
    page.enter(f"{DOG}\n{WOMAN}\n")
    assert page.sentences == [DOG, WOMAN]

    page.restart_server([pair("de", "fr", lambda text: "Un chien.")])
    page.come_back()
    page.says(".sentence", "Un chien.")
    assert page.texts("option:checked")[:2] == ["German", "French"]


@pytest.mark.parametrize("gap", ["\n", " "], ids=["lines", "one paragraph"])
def test_a_long_text_appears_as_it_is_done_and_typing_does_not_start_it_again(page, gate, gap):
    page.open(translator := scripted(gate.held("Frau")))
    lines = numbered(60)
    text = gap.join([*lines, WOMAN])
    page.enter(text, state=None)
    wait_until(lambda: WOMAN in translator.read)
    done = len(page.sentences)
    assert done >= 10 and page.sentences[0] == "A dog sees the ball and 0 balls."
    assert page["#status"].text == f"Translating… {100 * done // 61}%" and not page["#copy"].is_displayed()
    assert page.run("return getComputedStyle(arguments[0]).opacity", page["#translation"]) == "1"

    page.devtools("Input.insertText", text=gap + DOG)
    gate.set()
    page.settle()
    assert all(translator.read.count(line) == 1 for line in lines[:done])
    whole = page.server.translate(page.source).json["translatedText"]
    page["#copy"].click()
    assert page.pasted() == whole


def test_a_server_that_hangs_is_a_named_timeout(page, gate):
    page.open(scripted(gate.held("Hund")))
    page.watch_timeouts()
    page.enter(DOG, state=None)
    wait_until(lambda: page.server.service.requests)
    page.run_out_of_time()
    page.settle("failed")
    assert page["#problem-text"].text == "Timed out: the server gave no answer in 30 seconds."
    gate.set()
    page["#retry"].click()
    page.settle()
    assert page.sentences == [DOG_EN]


def test_a_document_times_out_only_if_the_server_answers_nothing_at_all(page, gate):
    page.open(scripted(gate.held("Hund")))
    page.watch_timeouts()
    page.drop("slow.txt", DOG)
    wait_until(lambda: page.server.service.documents)
    page.run_out_of_time()
    gate.set()
    assert page.documents() == {"slow.txt": DONE}

    page.stop_server()
    with socket.create_server(("127.0.0.1", page.server.port)):  # which accepts, and never answers
        page.drop("late.txt", DOG)
        page.run_out_of_time()
        assert page.documents()["late.txt"].startswith("Timed out")


def test_messages_are_in_view_on_a_phone(page):
    text = "\n".join([NO_HAT] * 40)
    with page.on_a_phone():
        page.open(characters=len(text))
        page.enter(text)
        assert page.is_in_view("#status") and page.is_in_view(".sentence")
        page.enter(f"{text}!", "failed")
        for place in (0, 10_000):
            page.run("scrollTo(0, arguments[0])", place)
            assert page.is_in_view("#problem-text")

        page.restart_server(scripted(), key="sesame")
        page.drop("notes.txt", DOG)
        page.documents()
        assert page.is_in_view("#key") and page.is_in_view("#documents .state")


@pytest.mark.parametrize(
    ("query", "chosen"),
    [
        ("?source=DE&target=FR", ["de", "fr"]),
        ("?source=de_AT&target=pt_br", ["de", "pt-BR"]),
        ("?target=Fr", ["de", "fr"]),
        ("?source=xx", ["en", "de"]),
    ],
)
def test_the_address_names_languages_in_any_case(page, query, chosen):
    page.open([pair("en", "de"), pair("de", "en"), pair("de", "fr"), pair("de", "pt-BR")], query)
    assert [page[f"#{side}-language"].get_property("value") for side in ("source", "target")] == chosen


@pytest.mark.parametrize(
    ("encoding", "typed", "line"), [("cp1252", "", 2), ("utf-16", "", 1), ("cp1251", "Cyr", 2)]
)
def test_a_file_in_another_encoding_gets_its_cause_and_a_choice(page, tmp_path, encoding, typed, line):
    word = "Пёс" if typed else "Bär"
    (tmp_path / "old.txt").write_bytes(f"{DOG}\n{word}".encode(encoding))
    page.open()
    page["#file"].send_keys(str(tmp_path / "old.txt"))
    cause = f"old.txt, line {line}: not utf-8 text. Choose the encoding in which it reads right."
    assert page.documents() == {"old.txt": cause}
    page[".encoding select"].send_keys(typed)
    assert page[".sample"].text == word
    page.press(Keys.ENTER, Keys.ENTER, Keys.ENTER)
    assert page.documents()["old.txt"].endswith("from German to English")
    assert downloaded(page, tmp_path, "old.en.txt").decode("utf-8-sig") == f"{DOG_EN}\n{word}"


def test_a_file_that_is_too_large_or_unreadable_gets_its_real_cause(page, tmp_path):
    page.open()
    page.restart_server(scripted(), file_bytes=1_000_000)
    page.drop("large.txt", "a" * 2_000_000)
    assert page.documents()["large.txt"] == "The file has 2\xa0MB, which is over the limit of 1\xa0MB."

    (tmp_path / "folder.txt").mkdir()
    page["#file"].send_keys(str(tmp_path / "folder.txt"))
    assert page.documents()["folder.txt"].startswith("The file cannot be read.")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("new Response('<h1>Too large', { status: 413 })", "This is too large for a proxy"),
        ("Promise.reject(new TypeError())", "The server is running, but the connection broke. A proxy may"),
        (
            "(window.fetch = () => Promise.reject(new TypeError()))()",
            "The server stopped while it had the file.",
        ),
    ],
    ids=["refused by a proxy", "cut off", "server gone"],
)
def test_an_upload_that_fails_on_its_way_gets_its_real_cause(page, answer, cause):
    page.open()
    page.run(f"""const real = fetch;
        window.fetch = async (to, how) => to === "translate_file" ? {answer} : real(to, how);""")
    page.drop("notes.txt", DOG)
    assert page.documents()["notes.txt"].startswith(cause)


def test_an_upload_that_is_too_slow_for_the_server_says_so(page):
    page.open(arrival_seconds=1)
    speeds = {"offline": False, "latency": 0, "downloadThroughput": -1}
    page.devtools("Network.enable")
    page.devtools("Network.emulateNetworkConditions", **speeds, uploadThroughput=200_000)
    try:
        page.drop("large.txt", "\n" * 1_000_000)
        assert "A file must arrive within 1 second" in page.documents()["large.txt"]
    finally:
        page.devtools("Network.emulateNetworkConditions", **speeds, uploadThroughput=-1)


def test_a_wrong_key_does_not_replace_the_right_one(page):
    page.open(key="sesame")
    page.press("sesame\n")
    page.until("document.getElementById('key-form').hidden")
    page["#change-key"].click()
    page.press("wrong\n")
    page.says("#key-note", "The server refused that key. The earlier one is kept.")
    page.enter(DOG)
    page.reload()
    assert page.sentences == [DOG_EN]
