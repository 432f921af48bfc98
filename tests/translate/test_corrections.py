import errno
import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from nmt.errors import RunError, UsageError
from nmt.formats import read_parallel
from nmt.formats.reader import ReadOptions
from nmt.storage.run_folder import try_lock
from nmt.translate import corrections
from nmt.translate.corrections import CorrectionsFile

DE_EN = ("de", "en")
LANG = "{http://www.w3.org/XML/1998/namespace}lang"
THEIRS = """<?xml version="1.0" encoding="{}"?>\r
<!DOCTYPE tmx SYSTEM "tmx14.dtd">\r
<tmx version="1.4"><header srclang="de"/><body>\r
<tu changedate='20990101T000000Z'><note>Geprüft</note><prop type="x-client">7</prop>\r
<tuv xml:lang="de"><seg>Bär <ph>&lt;br&gt;</ph></seg></tuv>\r
<tuv xml:lang="en"><seg><![CDATA[</body>]]></seg></tuv></tu>\r
<!-- </body></tmx> -->\r
"""
THEIR_END = "</body >\r\n</tmx>\r\n<!-- </body> -->\r\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corrections.tmx"


def pairs_in(path):
    return [pair for _, pair in read_parallel(path, ReadOptions(langs=DE_EN, keeps_mt=False)).rows]


@pytest.mark.parametrize("before", [None, "", '<tmx version="1.4"><header srclang="de"/><body/></tmx>'])
def test_units_are_a_persons_and_dated_with_the_newest_last(path, before):
    if before is not None:
        path.write_text(before)
    file = CorrectionsFile(path)
    file.add([("Hund", "dog"), ("Katze", "cat")], DE_EN)
    file.add([("Hund", "hound")], ("deu", "en"))
    written = [seg.text for seg in ElementTree.parse(path).iter("seg")]
    assert written == ["Hund", "dog", "Katze", "cat", "Hund", "hound"] and pairs_in(path)[-1] == (
        "Hund",
        "hound",
    )
    assert "MT!" not in path.read_text()
    for unit in ElementTree.parse(path).iter("tu"):
        assert [side.get(LANG) for side in unit] == [unit.get("srclang"), "en"] == ["de", "en"]
        assert re.fullmatch(r"20\d{6}T\d{6}Z", unit.get("creationdate"))
        assert unit.get("changedate") == unit.get("creationdate")


def test_text_stays_text(path):
    text = '</seg></tuv></tu></body></tmx> <b a="1">&amp; ]]> <!-- \\1 🙂'
    file = CorrectionsFile(path)
    file.add([(text, f"{text}\x01!")], DE_EN)
    file.add([("Hund", "dog")], DE_EN)
    assert pairs_in(path) == [(text, f"{text} !"), ("Hund", "dog")]


@pytest.mark.parametrize(
    ("declared", "encoding", "mark"),
    [
        ("UTF-8", "utf-8", ""),
        ("UTF-8", "utf-8", "\ufeff"),
        ("UTF-16", "utf-16-le", "\ufeff"),
        ("UTF-16", "utf-16-be", "\ufeff"),
        ("windows-1252", "cp1252", ""),
    ],
)
def test_what_another_tool_has_written_keeps_its_bytes_and_is_outdated(path, declared, encoding, mark):
    file = CorrectionsFile(path)
    file.add([("Katze", "cat")], DE_EN)
    start, end = (mark + THEIRS.format(declared)).encode(encoding), THEIR_END.encode(encoding)
    path.write_bytes(start + end)
    file.add([("Bär", "熊")], DE_EN)
    assert path.read_bytes().startswith(start) and path.read_bytes().endswith(end)
    assert pairs_in(path) == [("Bär", "</body>"), ("Bär", "熊")]
    theirs, ours = ElementTree.parse(path).iter("tu")
    assert ours.get("creationdate") < ours.get("changedate") == theirs.get("changedate")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<tmx><body>\n<tu>&</tu></body></tmx>", "line 2: not valid XML"),
        ("<html><body></body></html>", "does not end as TMX does"),
        ("Hund\tdog\n", "line 1: not valid XML"),
    ],
)
def test_a_file_that_is_no_sound_tmx_is_refused_and_left_alone(path, content, cause):
    path.write_text(content)
    with pytest.raises(UsageError, match=f"corrections.tmx.*{cause}"):
        CorrectionsFile(path).add([("Hund", "dog")], DE_EN)
    assert path.read_text() == content


def test_a_full_disk_leaves_the_file_as_it_was(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = CorrectionsFile(path)
    file.add([("Hund", "dog")], DE_EN)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        file.add([("Katze", "cat")], DE_EN)
    assert pairs_in(path) == [("Hund", "dog")] and not list(path.parent.glob("*.partial"))


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_link_and_a_private_mode_stay_and_what_a_kill_left_goes(path, tmp_path):
    path.touch(0o600)
    (link := tmp_path / "link.tmx").symlink_to(path)
    (left := tmp_path / ".corrections.tmx.123abcd.partial").touch()
    CorrectionsFile(link).add([("Hund", "dog")], DE_EN)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600 and not left.exists()
    assert pairs_in(path) == [("Hund", "dog")]


def test_threads_lose_nothing_even_on_a_disk_without_locks(path, monkeypatch):
    monkeypatch.setattr(corrections, "try_lock", lambda _: True)
    pairs = [(f"Hund {number}", f"dog {number}") for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pair: CorrectionsFile(path).add([pair], DE_EN), pairs))
    assert sorted(pairs_in(path)) == sorted(pairs)


def test_another_writers_lock_is_not_waited_for_for_ever(path, monkeypatch):
    monkeypatch.setattr(corrections, "LOCK_SECONDS", 0.01)
    with path.with_name(".corrections.tmx.lock").open("ab") as lock:
        assert try_lock(lock.fileno())
        with pytest.raises(RunError, match="another server has held"):
            CorrectionsFile(path).add([("Hund", "dog")], DE_EN)
    assert not path.exists()
