import random

import pytest

from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, write


def srt(cues):
    def time(seconds):
        return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{seconds % 60:06.3f}".replace(
            ".", ","
        )

    return "".join(f"{n}\n{time(a)} --> {time(b)}\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1))


def film(tmp_path, source, target):
    return opened(write(tmp_path / "a.en.srt", srt(source)), write(tmp_path / "a.de.srt", srt(target)))


def test_cues_are_paired_by_time_however_they_are_split(tmp_path):
    source = [
        (1, 3, "<i>Open the\ndoor</i>"),
        (3, 5, "and wait."),
        (6, 7, "[music]"),
        (8, 9, "42"),
        (10, 11, "Bye"),
    ]
    target = [
        (1.1, 5.2, "{\\an8}Tür auf und warten."),
        (8.1, 9, "42"),
        (9.9, 11, "Tschüs"),
        (20, 21, "Untertitel"),
    ]
    text = film(tmp_path, source, target)
    assert list(text.pairs) == [
        ("Open the door and wait.", "Tür auf und warten."),
        ("42", "42"),
        ("Bye", "Tschüs"),
    ]
    assert text.langs == ("en", "de")
    assert text.warnings[0].endswith("line 11: left out as a cue with no partner at its time (2 in all)")


def test_webvtt_pairs_with_subrip(tmp_path):
    vtt = "WEBVTT\n\nNOTE a\n\nfirst\n00:01.000 --> 00:02.000 line:0\n<v Ann>Tom &amp; I\n\nNOTE b\n\n"
    files = write(tmp_path / "a.en.vtt", vtt), write(tmp_path / "a.de.srt", srt([(1, 2, "Tom & ich")]))
    assert pairs_of(*files) == [("Tom & I", "Tom & ich")]


def random_cues(seed):
    rng, cues, end = random.Random(seed), [], 30
    for n in range(200):
        start = end + rng.uniform(0.1, 4)
        cues.append((start, end := start + rng.uniform(1, 4), f"cue {n}"))
    return cues


@pytest.mark.parametrize(("speed", "shift"), [(1, 7.3), (25 / 23.976, -12)])
def test_another_releases_times_are_matched_with_a_warning(tmp_path, speed, shift):
    cues = random_cues(1)
    text = film(tmp_path, cues, [(a * speed + shift, b * speed + shift, text) for a, b, text in cues])
    assert list(text.pairs) == [(text, text) for *_, text in cues]
    assert "the target's times were moved" in text.warnings[0]


def test_the_subtitles_of_another_film_draw_a_warning(tmp_path):
    text = film(tmp_path, random_cues(1), random_cues(2))
    assert list(text.pairs) and "different cuts" in text.warnings[0]


def test_one_file_or_a_broken_time_is_refused(tmp_path):
    path = write(tmp_path / "a.srt", srt([(1, 2, "Yes"), (3, 4, "No")]).replace("00:00:03", "0:xx:03"))
    with pytest.raises(UsageError, match="holds one side"):
        pairs_of(path)
    with pytest.raises(UsageError, match="line 6: not a cue's times"):
        pairs_of(path, path)


@pytest.mark.parametrize(
    "text",
    [
        '<span class="a">Go on</span>',
        "{Y:i}Go on",
        "<ruby>Go<rt>goh</rt></ruby> on",
        "&lrm;Go on\u202c",
        "Go<br/>on",
    ],
)
def test_markup_is_not_trained_on(tmp_path, text):
    assert list(film(tmp_path, [(1, 2, text)], [(1, 2, "1 < 2 > 0")]).pairs) == [("Go on", "1 < 2 > 0")]
