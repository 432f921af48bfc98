"""What the manual calls safe to share is searched, byte by byte, for what was planted in the corpus."""

import getpass
import re

import pytest

from nmt.cli.main import main
from tests.cleaning.helpers import SOUND
from tests.data.helpers import two_files

CLIENT = "client-falkenried"
# Model-written.
PLANTED = [
    ("The dog sees Quillabrandt.", "Der Hund sieht Quillabrandt."),
    *((f"{left[:-1]} with Zorvanek.", f"{right[:-1]} mit Zorvanek.") for left, right in SOUND[:9]),
    *((f"{left[:-1]} with Wexmouth.", f"{right[:-1]} mit Weksmaus.") for left, right in SOUND[10:15]),
    *((f"{left[:-1]} on 7391846205.", f"{right[:-1]} am 7391846205.") for left, right in SOUND[20:26]),
    *((f"{left} See /home/ulvgren/a.", f"{right} Siehe /home/ulvgren/a.") for left, right in SOUND[30:34]),
    (
        "The cat calls" + " Pryxhall," * 12 + " and runs.",
        "Die Katze ruft" + " Pryxhall," * 12 + " und rennt.",
    ),
    *[("The cow sees Jukkavaara.", "Die Kuh sieht Jukkavaara.")] * 15,
]
VALID = [("The man thanks Yttersköld.", "Der Mann dankt Yttersköld."), *SOUND[560:]]
SECRETS = ["Quillabr", "Zorvan", "Wexmou", "7391846", "ulvgren", "Pryxha", "Jukkava", "Yttersk", CLIENT]


def content_of(place):
    files = filter(lambda path: path.is_file(), place.rglob("*")) if place.is_dir() else [place]
    return b"\n".join(path.read_bytes() for path in files).lower()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp(CLIENT)
    train, valid = two_files(folder, SOUND[40:560] + PLANTED), two_files(folder, VALID, "valid")
    data = "--train", *train["files"], "--valid", *valid["files"]
    run = str(folder / "run")
    assert (
        main(["train", *data, "--out", run, "--steps", "4", "--device", "cpu", "--set", "model.width=16"])
        == 0
    )
    assert main(["report", run, "-o", str(folder / "report.html")]) == 0
    return folder


@pytest.mark.parametrize("name", ["run/best", "report.html", pytest.param("export", marks=pytest.mark.slow)])
def test_what_is_safe_to_share_holds_no_name_number_path_or_sentence(folder, name):
    if name == "export":
        pytest.importorskip("onnxruntime")
        assert main(["export", str(folder / "run"), "-o", str(folder / name)]) == 0
    content = content_of(folder / name)
    sentences = [side for pair in SOUND[40:] for side in pair]
    for secret in *SECRETS, str(folder.parent), f"/{getpass.getuser()}/", *sentences:
        assert secret.lower().encode() not in content, secret


def test_the_run_folder_has_it_all_and_says_so(folder):
    content = content_of(folder / "run")
    assert [secret for secret in SECRETS if secret.lower().encode() not in content] == []
    assert re.search("private.*training text", (folder / "run/PRIVATE.txt").read_text())
    assert (folder / "run/best/phrases.safetensors").exists()  # so that they were searched too


def test_the_report_shows_sentences_when_asked(folder, tmp_path):
    assert main(["report", str(folder / "run"), "--sentences", "-o", str(tmp_path / "a.html")]) == 0
    content = content_of(tmp_path / "a.html")
    assert any(source.lower().encode() in content for source, _ in VALID) and CLIENT.encode() not in content
