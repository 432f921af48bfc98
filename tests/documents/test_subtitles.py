import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.errors import UsageError
from tests.documents.line_scripts import asked, the_whole_way, translated

SRT = """\
1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>Ein Mann trägt</i>
<i>den Ball und sucht...</i>

2
00:00:02,600 --> 00:00:04,000  X1:10 X2:20
<i>...das Haus. Eine Frau</i>

3
00:00:04,100 --> 00:00:05,500
sieht <b>den Hut</b> im Park.

4
00:00:07,000 --> 00:00:09,000
- Ein Hund hört den Ball.
- ♪ Ein Mädchen sucht die Straße. ♪

5
00:00:10,000 --> 00:00:11,000
42

6
00:00:12,000 --> 00:00:13,000

"""
VTT = """\
WEBVTT - Ein Titel
Kind: captions

STYLE
::cue { color: red }

NOTE Ein Hund
und eine Frau

Ein Name
00:01.000 --> 00:02.500 align:start line:0
<v Ein Mann>Ein Mann &amp; ein Hund

00:02.600 --> 00:04.000
<v Ein Mann>sucht <c.gelb>den Ball</c>.</v>
<v.laut Frau>Eine Frau sieht das Haus.

NOTE Ein Hut
"""


def cues(*texts, pause=0.1):
    def time(seconds):
        return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", ",")

    return "".join(
        f"{at + 1}\n{time(at * (2 + pause))} --> {time(at * (2 + pause) + 2)}\n{text}\n\n"
        for at, text in enumerate(texts)
    )


def texts_of(subtitles):
    return re.findall(r"-->.*\n(.+(?:\n.+)*)", subtitles)


def spread(sources, answer, name="a.srt"):
    return texts_of(translated(name, cues(*sources), lambda _: answer))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name, text", [("a.srt", SRT), ("a.vtt", VTT)])
def test_a_copy_is_the_same_to_the_byte_and_a_translation_keeps_the_line_ends(name, text, newline):
    content = "\ufeff" + text.replace("\n", newline)
    assert translated(name, content, str) == content
    assert translated(name, content) == "\ufeff" + translated(name, text).replace("\n", newline)


def test_only_the_words_of_subrip_change():
    assert texts_of(translated("a.srt", SRT, the_whole_way))[:5] == [
        "{\\an8}<i>A man carries</i>\n<i>the ball and seeks...</i>",
        "<i>...the house. A woman</i>",
        "sees <b>the hat</b> in-the park.",
        "- A dog hears the ball.\n- ♪ A girl seeks the street. ♪",
        "42",
    ]
    assert translated("a.srt", SRT).upper() == SRT.upper()


def test_only_the_cues_words_of_webvtt_change():
    expected = VTT.replace(">Ein Mann &amp; ein Hund", ">EIN MANN &amp; EIN HUND").replace("sucht", "SUCHT")
    expected = expected.replace("den Ball", "DEN BALL").replace(
        "Eine Frau sieht das Haus", "EINE FRAU SIEHT DAS HAUS"
    )
    assert translated("a.vtt", VTT) == expected


@pytest.mark.parametrize(
    "texts, lines",
    [
        (["Ein Mann mit Hut", "sitzt auf\neiner", "Bank."], ["Ein Mann mit Hut sitzt auf einer Bank."]),
        (["Er kam. Dann ging", "er. Gut."], ["Er kam.", "Dann ging er.", "Gut."]),
        (["Das ist Dr.", "Meier."], ["Das ist Dr. Meier."]),
        (["Ich ging...", "...nach Hause."], ["Ich ging nach Hause."]),
        (["Ich ging, -", "- weil es regnet."], ["Ich ging, weil es regnet."]),
        (["Also...", "Wer bist du?"], ["Also...", "Wer bist du?"]),
        (["Ich wollte", "- Nein.\n- Doch."], ["Ich wollte", "Nein.", "Doch."]),
        (["- Ja.\n- Ich gehe", "nach Hause."], ["Ja.", "Ich gehe nach Hause."]),
        (["Ja. - Nein."], ["Ja.", "Nein."]),
        (["Er ist - wie\nimmer - bei\n-5 Grad da."], ["Er ist - wie immer - bei -5 Grad da."]),
        (["♪ la la ♪", "♪ li li ♪"], ["la la", "li li"]),
        (["♪ Wir gehen", "nach Hause ♪"], ["Wir gehen nach Hause"]),
        (["[Tür knarrt] MANN: Wer da?\n(lacht)"], ["Tür knarrt", "MANN", "Wer da?", "lacht"]),
        (["Er (der Mann) geht."], ["Er (der Mann) geht."]),
        (["BERLIN", "Peter geht."], ["BERLIN", "Peter geht."]),
        (["Kapitel eins", "Es regnet, es schneit."], ["Kapitel eins", "Es regnet, es schneit."]),
        (["<v A>Ich gehe", "<v B>und ich bleibe."], ["Ich gehe", "und ich bleibe."]),
        (["我们今天，", "去公园。"], ["我们今天，去公园。"]),
        (["你好", "我很好"], ["你好", "我很好"]),
        (["<ruby>漢<rt>かん</rt></ruby>字です。"], ["漢字です。"]),
    ],
)
def test_sentences_are_whole_and_speakers_apart(texts, lines):
    assert asked("a.srt", cues(*texts)) == lines


@pytest.mark.parametrize("pause", [6, -1.5])
def test_no_sentence_spans_a_long_pause_or_cues_that_are_shown_together(pause):
    assert asked("a.srt", cues("Ich gehe", "nach Hause.", pause=pause)) == ["Ich gehe", "nach Hause."]


def test_captions_without_stops_are_translated_a_few_cues_at_a_time():
    texts = [f"wort {at}" for at in range(40)]
    lines = asked("a.srt", cues(*texts))
    assert " ".join(lines) == " ".join(texts) and max(line.count("wort") for line in lines) <= 6


@pytest.mark.parametrize(
    "sources, answer, shares",
    [
        (
            ["Wenn es morgen regnet,", "bleiben wir."],
            "If it rains, we will stay at home.",
            ["If it rains,", "we will stay at home."],
        ),
        (["Er sitzt auf", "der Bank."], "He sits on a bench.", ["He sits", "on a bench."]),
        (["Wir gehen heute", "in den Park."], "我们今天，去公园。", ["我们今天，", "去公园。"]),
        (["Auf keinen", "Fall, nie und", "nimmer."], "No way.", ["No", "way.", "way."]),
        (
            ["Er <b>sitzt</b>", "dort."],
            "<g1>He is sitting there.</g1>",
            ["<b>He is sitting</b>", "<b>there.</b>"],
        ),
        (["Kommst du", "mit?"], "Viens-tu avec ?", ["Viens-tu", "avec ?"]),
        (["Er sitzt", "dort."], "He waits - sitting.", ["He waits -", "sitting."]),
        (["Er sitzt", "dort."], "", ["Er sitzt", "dort."]),
    ],
)
def test_a_translation_is_spread_over_its_cues(sources, answer, shares):
    assert spread(sources, answer) == shares


def test_a_long_translation_is_wrapped_with_its_style_on_each_line():
    answer = "A man in a very old blue shirt is standing on a ladder and cleaning the windows of a house."
    (text,) = spread(["<i>Ein Mann</i>\n<i>putzt.</i>"], answer)
    lines = [re.fullmatch("<i>(.*)</i>", line)[1] for line in text.split("\n")]
    assert " ".join(lines) == answer and len(lines) == 3 and max(map(len, lines)) <= 42


def test_times_inside_a_cue_stay_in_it_and_in_order():
    source = "Zwei<00:00.500><c> Kinder</c><00:01.000><c> spielen</c>"
    assert spread([source, "Fußball."], "Two children play soccer.", "a.vtt") == [
        "Two <00:00.500><c>children</c> <00:01.000><c>play</c>",
        "soccer.",
    ]


def test_rolling_captions_are_translated_once_and_roll_on():
    def rolling(one, two, three):
        return [one, one, f"{one}\n{two}", two, f"{two}\n{three}", three]

    source = cues(*rolling("ein mann", "sitzt auf", "der bank"))
    result = translated("a.srt", source, {"ein mann sitzt auf der bank": "some lady sits upon this bench"})
    assert texts_of(result) == rolling("some lady", "sits upon", "this bench")


def test_a_line_end_in_an_entity_does_not_end_the_cue():
    assert translated("a.vtt", cues("&#10;\nEin&#10;&#10;Hund")) == cues("EIN HUND")


def test_a_label_takes_room_from_the_first_line_only():
    source = cues("[Anna] Nein.\nWenn ich nicht zahle, holen sie mich ab.")
    assert translated("a.srt", source) == source.upper()


def test_a_cue_that_starts_with_a_line_of_one_space_is_translated():
    assert translated("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n \nja\n").endswith("\n \nJA\n")


def test_model_output_stays_text():
    answer = "a <b>\n\n0:01,0 --> 0:02,0 {\\an8} &lt;"
    assert spread(["Ja."], answer) == ["a ‹b> 0:01,0 → 0:02,0 ｛\\an8} &lt;"]
    assert spread(["Ja."], answer, "a.vtt") == ["a &lt;b&gt; 0:01,0 --&gt; 0:02,0 {\\an8} &amp;lt;"]


PARTS = [
    *"Ein Hund ja 漢字 . , ... - ♪ [ ] ( ) <i> </i> <b> </b> {\\an8} {\\i1} {\\i0} A: 3 &amp;".split(),
    " ",
    " ",
    "\n",
]
BODIES = st.lists(st.sampled_from(PARTS), min_size=1, max_size=12).map("".join)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(BODIES.map(lambda text: re.sub(r"\s*\n\s*", "\n", text.strip())), min_size=1, max_size=4))
def test_no_word_time_or_note_is_lost_or_doubled(texts):
    def kept(subtitles):
        return re.sub(r"</?[ib]>|\{\\\w+\}|\s", "", subtitles).upper()

    source = cues(*texts)
    result = translated("a.vtt", source)
    assert kept(result) == kept(source) and result.count("\n\n") == source.count("\n\n")
    assert [text.count("an8") for text in texts_of(result)] == [
        text.count("an8") for text in texts_of(source)
    ]


def test_another_encoding_is_named_and_the_result_is_utf_8():
    content = cues("Bär.").encode("cp1252")
    with pytest.raises(UsageError, match="a.srt, line 3: .*--encoding"):
        translated("a.srt", content)
    assert translated("a.srt", content, encoding="cp1252") == cues("BÄR.").encode()


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a.srt", "Ein Hund.\n", "holds no subtitle cue"),
        ("a.srt", "1\n0:1 --> 0:2\nJa.\n\n" + cues("Nein."), "line 2: not a cue's times"),
        ("a.vtt", VTT + "\n00:05 --> 00:06\nJa.\n", "line 20: not a cue's times"),
        ("a.srt", cues("ja " * 2000), "line 2: a cue is longer than the limit"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(name, text, message):
    with pytest.raises(UsageError, match=message):
        translated(name, text)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("suffix, muxer", [("srt", "srt"), ("vtt", "webvtt")])
def test_ffmpeg_reads_the_same_cues_in_the_translation_of_its_own_file(suffix, muxer):
    def converted(text, source, target):
        command = ["ffmpeg", "-v", "error", "-f", source, "-i", "-", "-f", target, "-"]
        return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout.decode()

    def structure(text):
        return re.findall(r"Dialogue: [^,]*,[^,]*,[^,]*|\{[^}]*\}|\\N|♪", converted(text, muxer, "ass"))

    own = converted(SRT, "srt", muxer)
    result = translated(f"a.{suffix}", own, the_whole_way)
    assert translated(f"a.{suffix}", own, str) == own
    assert "A dog hears" in result and structure(result) == structure(own) != []
