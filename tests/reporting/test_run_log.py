import pytest

from nmt.reporting.run_log import LoggedRun, shareable
from tests.reporting.helpers import section, text_of
from tests.support import output
from tests.training.helpers import Tiny


@pytest.mark.parametrize(
    ("message", "shared"),
    [
        ("18% of /home/a b/x.de + /home/a b/x.en was dropped", "18% of x.de + x.en was dropped"),
        (r"C:\Users\A B\x.tsv is given twice: those of D:\c d\y.tsv", "x.tsv is given twice: those of y.tsv"),
        (r"what \\host\a b\run has learned", "what run has learned"),
        ("a client/my runs/r.yaml, line 3: it is ignored", "r.yaml, line 3: it is ignored"),
        ("its data is gone (/home/o'a/it's/x.de: no such file)", "its data is gone (x.de: no such file)"),
        ("https://user:word@host/a/x.gz: timed out; trying again", "x.gz: timed out; trying again"),
        (
            """/a/x.tsv begins "it's a/b" and 'a \\'b\\' "c"'; the run's""",
            "x.tsv begins […] and […]; the run's",
        ),
        (
            "/a/x.xlsx, sheet 'Pay' lacks ha; it has Wage, Bonus. That sheet is left out",
            "x.xlsx, sheet […]. That sheet is left out",
        ),
    ],
)
def test_a_message_loses_its_folders_and_what_it_quotes(message, shared):
    assert shareable(message) == shared


def test_warnings_that_differ_in_numbers_are_grouped_and_repeats_are_dropped(tmp_path):
    lines = ["warning: line 4 is long", "Step 5", "warning: line 1,200 is long", "warning: line 4 is long"]
    log = "".join(f"2026-01-02 03:04:05 {line}\r\n" for line in lines) + "a row of the text\n"
    (tmp_path / "train.log").write_bytes(log.encode() + b"\xff")
    assert list(LoggedRun(tmp_path, False).warnings.values()) == [["line 4 is long", "line 1,200 is long"]]


def test_the_page_has_the_logs_warnings_and_their_quotations_only_with_sentences(tmp_path):
    tiny = Tiny.create(tmp_path / "client of falkenried")
    files = [tiny.folder / "train.de", tiny.folder / "train.en"]
    assert tiny.train("--train", *files, "--train", *files, "training.ranking=false") == 0
    with (tiny.run / "train.log").open("a") as log:
        print(f"2026-01-02 03:04:05 warning: {files[0]} has tags, such as '<b>Zorvanek'", file=log)
    shared, private = (output("report", tiny.run, "-o", "-", *flags) for flags in ([], ["--sentences"]))
    assert "train.de + train.en is given twice" in text_of(section(shared, "warnings"))
    assert "Zorvanek" not in shared and "such as '<b>Zorvanek'" in text_of(section(private, "warnings"))
    assert not any(word in shared + private for word in ("client", "falkenried"))
