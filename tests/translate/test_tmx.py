from xml.etree import ElementTree

import pytest

from nmt.cli.main import main
from nmt.text.language_codes import standard_code
from tests.model.helpers import save_model
from tests.search.helpers import learned_model, random_model

LANG = "{http://www.w3.org/XML/1998/namespace}lang"


@pytest.fixture
def translate(tmp_path, monkeypatch, capsys):
    """Runs the command on the given text, with a model of the given languages. Returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, langs=("de", "en"), status=0, model=None):
        model = model or learned_model()
        model.card = model.card.model_copy(update={"langs": langs})
        save_model(model, tmp_path / "model")
        (tmp_path / "lines").write_text(text, encoding="utf-8")
        assert main(["translate", "model", "-i", "lines", "--device", "cpu", *flags]) == status
        return capsys.readouterr()

    return run


def units(tmx):
    return [[seg.text for seg in unit.iter("seg")] for unit in ElementTree.fromstring(tmx).iter("tu")]


def test_each_line_with_text_is_a_unit_that_is_marked_as_a_machines(translate):
    tmx = translate("hund\n\n rot baum\n", "--format", "tmx", langs=("deu", "en_gb")).out
    root = ElementTree.fromstring(tmx)
    assert units(tmx) == [["hund", "dog"], ["rot baum", "red tree"]]
    assert [unit.get("creationid") for unit in root.iter("tu")] == ["MT!", "MT!"]
    assert [side.get(LANG) for side in root.iter("tuv")] == ["de", "en-GB"] * 2
    assert root.find("header").get("srclang") == "de"


def test_a_source_tag_is_no_part_of_a_unit(translate):
    tmx = translate("<bt> hund\n", "--format", "tmx", "--prefix", "a", model=random_model(tags=("<bt>",))).out
    assert [source for source, _ in units(tmx)] == ["hund"]


def test_no_lines_give_a_memory_without_units(translate):
    assert units(translate("", "--format", "tmx").out) == []


def test_markup_stays_text_on_both_sides(translate, tmp_path):
    (tmp_path / "old.tsv").write_text("de\ten\n<a> & hund\t</seg><x>]]>&amp;\x01!\n")
    tmx = translate("<a> & hund\n", "--format", "tmx", "--memory", "old.tsv").out
    assert units(tmx) == [["<a> & hund", "</seg><x>]]>&amp; !"]]


def test_n_best_gives_a_unit_for_each_translation_best_first(translate):
    found = units(translate("hund\nkatze\n", "--format", "tmx", "--n-best", "2").out)
    assert [source for source, _ in found] == ["hund", "hund", "katze", "katze"]
    assert [found[0][1], found[2][1]] == ["dog", "cat"]


@pytest.mark.parametrize("langs", [("de", "en"), ("src", "tgt"), ("deu_Latn", "pt_BR")])
def test_the_file_reads_back_as_a_memory_once_a_person_has_changed_it(translate, tmp_path, langs):
    translate("hund\nrot baum\n", "--format", "tmx", "-o", "made.tmx", langs=langs)
    made = tmp_path / "made.tmx"
    made.write_text(made.read_text().replace(">dog<", ">hound<").replace("<tu ", '<tu changeid="me" ', 1))
    assert translate("hund\nrot baum\n", "--memory", "made.tmx", langs=langs).out == "hound\nred tree\n"
    made.write_text(made.read_text().replace(">red tree<", ">a machine's<"))
    assert translate("rot baum\n", "--memory", "made.tmx", langs=langs).out == "red tree\n"


def test_a_model_with_one_language_is_refused(translate):
    out, err = translate("hund\n", "--format", "tmx", langs=("de", "deu"), status=2)
    assert not out and "needs two languages" in err


@pytest.mark.parametrize(
    "code, standard",
    [("pt_br", "pt-BR"), ("zho_hans", "zh-Hans"), ("sr@latin", "sr-Latn"), ("src", "src"), ("mine", "mine")],
)
def test_languages_are_written_as_bcp_47_has_them(code, standard):
    assert standard_code(code) == standard


def test_the_file_trains_a_model_only_if_asked(translate, tiny, capsys):
    words = "hund katze rot baum blau".split()
    lines = "".join(f"{one} {other}\n" for one in words for other in words)
    translate(lines, "--format", "tmx", "-o", "made.tmx")
    assert main(tiny.command("--train", "made.tmx")) == 2
    assert "a machine translation (see --keep-mt) (25 in all)" in capsys.readouterr().err
    assert main(tiny.command("--train", "made.tmx", "--keep-mt")) == 0
