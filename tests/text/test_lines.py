import bz2
import gzip
import io
import lzma
import os
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.errors import UsageError
from nmt.text import lines
from nmt.text.lines import MAX_LINE, decode_lines, read_lines
from tests.data.helpers import write


def lines_of(content: bytes, encoding="utf-8"):
    return list(decode_lines(io.BytesIO(content), "text", encoding))


@pytest.mark.parametrize(
    "text",
    ["a\nü語\n", "a\nü語", "a\r\nü語\r\n", "\ufeffa\nü語\n", "a\rü語\r", "a\rü語", "\ufeffa\r\n\ufeffü語"],
)
def test_line_ends_and_byte_order_marks_change_nothing(text):
    assert lines_of(text.encode()) == ["a", "ü語"]


def test_only_a_line_feed_ends_a_line():
    assert lines_of("a\rb\ny\u2028z\x85\x0c!\n\n \n".encode()) == ["a\rb", "y\u2028z\x85\x0c!", "", " "]


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_has_no_lines(content):
    assert lines_of(content) == []


def test_a_large_file_with_carriage_returns_only_is_read_as_lines():
    assert lines_of(b"0123456789\r" * 200_000) == ["0123456789"] * 200_000


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text("aü語😀 \u2028", max_size=6), max_size=6),
    st.sampled_from(["utf-8", "utf-16", "gb18030"]),
    st.integers(1, 7),
)
def test_lines_do_not_depend_on_how_the_bytes_arrive(expected, encoding, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "READ_SIZE", size)
        assert lines_of("".join(f"{line}\r\n" for line in expected).encode(encoding), encoding) == expected


@pytest.mark.parametrize("good_lines", [1, 50_000])
def test_bad_bytes_name_the_file_the_line_and_the_option(tmp_path, good_lines):
    path = write(tmp_path / "menu.fr", b"ok\n" * good_lines + b"caf\xe9\n")
    with pytest.raises(UsageError, match=rf"menu\.fr, line {good_lines + 1}: .*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, "cp1252"))[-1] == "café"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_until_it_is_named(encoding):
    content = "one\ntwo\n".encode(encoding)
    with pytest.raises(UsageError, match="line 1: .*--encoding"):
        lines_of(content)
    assert lines_of(content, encoding) == ["one", "two"]


def test_a_character_cut_off_by_the_end_of_the_file_is_an_error():
    with pytest.raises(UsageError, match="line 2"):
        lines_of("a\n語".encode()[:-1])


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(UsageError, match="is unknown"):
        lines_of(b"a\n", encoding)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_damaged_ones_named(tmp_path, suffix, module):
    packed = module.compress(b"a\nb\n")
    assert list(read_lines(write(tmp_path / f"text.{suffix}", packed))) == ["a", "b"]
    for damaged in (packed[:-6], b"plain text, whatever its name says\n"):
        with pytest.raises(UsageError, match=f"cannot read .*text.{suffix}"):
            list(read_lines(write(tmp_path / f"text.{suffix}", damaged)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match="cannot read .*absent"):
        list(read_lines(tmp_path / "absent"))


def test_a_line_past_the_limit_is_refused_without_reading_on():
    assert len(lines_of(b"a\n" + b"x" * MAX_LINE + b"\n")[1]) == MAX_LINE
    stream = io.BytesIO(b"a\n" + b"x" * 10 * MAX_LINE)
    with pytest.raises(UsageError, match="line 2: longer than the limit of 1,000,000"):
        list(decode_lines(stream, "text"))
    assert stream.tell() < 2 * MAX_LINE


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_line_on_an_open_pipe_arrives_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    answered = threading.Event()

    def speak():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            pipe.write(b"first\n")
            pipe.write(b"answered\n" if answered.wait(20) else b"gave up\n")

    threading.Thread(target=speak, daemon=True).start()
    stream = read_lines(tmp_path / "pipe")
    assert next(stream) == "first"
    answered.set()
    assert list(stream) == ["answered"]
