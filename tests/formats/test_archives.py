import bz2
import gzip
import io
import tarfile
import zipfile

import pytest

from nmt.errors import UsageError
from nmt.formats import archives
from nmt.text import lines
from tests.data.helpers import pairs_of, read_with_flags, surveyed, tarred, write, zipped

OPUS = {
    "README": "Corpus Name: Books\n",
    "LICENSE": "Free\n",
    "Books.de-en.de": "Ja.\nNein.\n",
    "Books.de-en.en": "Yes.\nNo.\n",
    "Books.de-en.ids": "de/a.xml\ten/a.xml\ts1\ts1\n",
    "Books.de-en.xml": '<?xml version="1.0"?><cesAlign/>',
    "__MACOSX/._Books.de-en.de": b"\0\5",
}
PAIRS = [("Ja.", "Yes."), ("Nein.", "No.")]
PACKED = {
    "de-en.txt.zip": zipped(OPUS),
    "a.tar": tarred(OPUS, ""),
    "a.tgz": tarred({f"./corpus/{name}": data for name, data in OPUS.items()}),
    "a.tar.xz": tarred(OPUS, "xz"),
    "nested.tar.gz": tarred({"inner.zip": zipped({"deep.tgz": tarred(OPUS)})}),
    "gzipped.zip": zipped({f"{name}.gz": gzip.compress(OPUS[name].encode()) for name in list(OPUS)[:4]}),
    "many.tar.bz2": tarred(OPUS | {f"{n}.md": "x" for n in range(archives.MOST_REREAD)}, "bz2"),
}


@pytest.mark.parametrize("name", PACKED)
def test_an_archive_as_opus_serves_it_is_a_corpus(tmp_path, name):
    path = write(tmp_path / name, PACKED[name])
    assert read_with_flags("--train", path) == PAIRS
    assert pairs_of(path, langs=("en", "de")) == [pair[::-1] for pair in PAIRS]
    assert surveyed({"files": [path]}).langs == ("de", "en")


def test_an_archive_of_one_file_may_be_one_side(tmp_path):
    files = [write(tmp_path / f"{n}.zip", zipped({n: OPUS[n]})) for n in ("Books.de-en.de", "Books.de-en.en")]
    assert pairs_of(*files) == PAIRS


def test_a_file_that_was_added_to_a_tar_again_replaces_the_earlier_one(tmp_path):
    path = write(tmp_path / "a.tar", tarred(OPUS | {"Books.de-en.de": "Alt.\nAlt.\n"}, ""))
    with tarfile.open(path, "a") as archive:
        archive.add(write(tmp_path / "newer", OPUS["Books.de-en.de"]), "Books.de-en.de")
    assert pairs_of(path) == PAIRS


def test_paths_are_only_names_and_links_are_not_followed(tmp_path):
    (tmp_path / "inside").mkdir()
    write(tmp_path / "other.tsv", "Other\tAnders\n")
    with tarfile.open(path := tmp_path / "inside/a.tar", "w") as archive:
        link, file = tarfile.TarInfo("link.tsv"), tarfile.TarInfo("../out\x1b.tsv")
        link.type, link.linkname, file.size = tarfile.SYMTYPE, str(tmp_path / "other.tsv"), 8
        archive.addfile(link)
        archive.addfile(file, io.BytesIO(b"Ja.\tYes."))
    assert read_with_flags("--train", str(path)) == PAIRS[:1]
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a.tar", "inside", "other.tsv"]


BLANK = b"\n" * 400_000


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", zipped({"a.tsv": BLANK}), "limit of 200 times its size"),
        ("a.tgz", tarred({"a.tsv": BLANK}), "limit of 200 times its size"),
        ("a.zip", zipped({"a.tsv.gz": gzip.compress(BLANK)}), "limit of 200 times its size"),
        ("a.zip", zipped({"b.zip": zipped({"a.tsv": BLANK})}), "limit of 200 times its size"),
        ("a.tmx.gz", gzip.compress(b"<tmx>" + BLANK), "limit of 200 times its size"),
        ("a.po.gz", gzip.compress(b"#" + BLANK), "limit of 200 times its size"),
        ("a.json.gz", gzip.compress(b"[" + BLANK), "limit of 200 times its size"),
        ("a.xlsx", zipped({"xl/sharedStrings.xml": BLANK}), "limit of 200 times its size"),
        ("a.zip", zipped(dict.fromkeys(map(str, range(51)), "")), "limit of 50 files"),
        (
            "a.zip",
            zipped({"b.zip": PACKED["nested.tar.gz"], "c.tgz": PACKED["nested.tar.gz"]}),
            "cannot read",
        ),
        ("a.zip", zipped({"c.tgz": PACKED["nested.tar.gz"]}), "nested deeper than the limit of 3"),
        ("a.tgz", tarred({"n" * 70_000: ""}), "a header is longer than the limit"),
        ("a.zip", zipped(OPUS, zipfile.ZIP_BZIP2), "another method"),
        ("a.zip", zipped(OPUS)[:-30], "cannot read .* as a zip archive"),
        ("a.tgz", tarred(OPUS)[:-90], "cannot read .* as a tar archive"),
        ("a.tar", tarred(OPUS, "")[:2100], "cannot read .* as a tar archive"),
        ("a.tgz", tarred(OPUS)[:-8] + bytes(8), "CRC check failed"),
        ("a.zip", zipped(OPUS, zipfile.ZIP_STORED).replace(b"Nein.", b"Doch."), "Bad CRC"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c\0\4", "unpack it first"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_an_archive_past_a_limit_or_damaged_is_refused(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(archives, "FREE_SIZE", 100_000)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 50)
    with pytest.raises(UsageError, match=cause):
        pairs_of(write(tmp_path / name, content))


@pytest.mark.parametrize("code", ["tar", "zip", "xls", "srt", "xml", "tmx", "doc"])
def test_plain_text_under_a_formats_suffix_is_one_side(tmp_path, code):
    assert (
        pairs_of(write(tmp_path / f"a.{code}", "Ja.\nNein.\n"), write(tmp_path / "a.en", "Yes.\nNo.\n"))
        == PAIRS
    )


def test_a_table_is_read_however_tightly_gzip_packs_it(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_SIZE", 100_000)
    monkeypatch.setattr(lines, "FREE_TEXT", 0)
    assert pairs_of(write(tmp_path / "a.tsv.gz", gzip.compress(b"Ja.\tYes.\nNein.\tNo." + BLANK))) == PAIRS
    with pytest.raises(UsageError, match="limit of 1,100 times its size"):
        pairs_of(write(tmp_path / "a.tsv.bz2", bz2.compress(b"Ja.\tYes.\nNein.\tNo." + BLANK)))


REFERENCE = '<doc><src lang="en"><seg>a</seg></src><ref lang="de" translator="{}"><seg>b</seg></ref></doc>\n'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.po", '\nmsgid "a"\nmsgstr ""\n' + '"0123456789"\n' * 100_001, "line 3: longer than the limit"),
        (
            "a.xml",
            f"<dataset>{''.join(map(REFERENCE.format, range(2300)))}</dataset>",
            "2,301 texts of 2,300",
        ),
    ],
    ids=["po", "wmt"],
)
def test_a_file_whose_cost_would_grow_with_its_square_is_refused(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        pairs_of(write(tmp_path / name, text))
