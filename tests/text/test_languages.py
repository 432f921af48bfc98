import subprocess
import sys
from pathlib import Path

import pytest

from nmt.text.languages import as_code, closeness, language_of, languages_in_name, languages_of_files


@pytest.mark.parametrize(
    ("language", "names"),
    [
        ("ki", "Kikuyu|Gikuyu|kik|KI"),
        ("de", "Source (German)|German translation|text_de|title_de|Target (de-DE)|Reviewed DE|ger|Allemand"),
        ("ca", "ca-valencia|ca-ES-valencia|Català"),
        ("zh", "zho_Hans|cmn|中文|Chinese (Simplified)"),
        (None, "key|src|txt|the|label|Germany|It is|Source ID|I speak English.|English and German"),
    ],
)
def test_a_language_is_known_by_any_name_or_code_and_among_other_words(language, names):
    assert {language_of(name) for name in names.split("|")} == {language}


def test_a_rare_language_counts_where_one_is_expected():
    assert (language_of("Bribri"), as_code("Bribri"), as_code("lemma")) == (None, "bzd", "lemma")
    assert closeness("bzd", "Bribri") and closeness("qqx", "QQX-GB") and not closeness("qqx", "qqy")


@pytest.mark.parametrize(
    ("wanted", "fits", "does_not"),
    [
        ("pt-BR", "Portuguese (Brazil)", "Portuguese (Portugal)"),
        ("zh-Hans", "zh-CN", "zh-TW"),
        ("sr-Latn", "sr@latin", "sr-Cyrl"),
        ("ca-valencia", "ca-ES-valencia", "ca-FR"),
    ],
)
def test_a_variety_matches_only_itself(wanted, fits, does_not):
    assert closeness(wanted, fits) and not closeness(wanted, does_not)


@pytest.mark.parametrize(
    ("name", "langs"),
    [
        ("news.en-fon.tsv", ("en", "fon")),
        ("es-bzd.tsv", ("es", "bzd")),
        ("Books.en-pt_BR.tsv.gz", ("en", "pt_BR")),
        ("tm_en-US_de-DE.csv", ("en-US", "de-DE")),
        ("a.ca-valencia-es.tsv", ("ca-valencia", "es")),
        ("English to Kikuyu.csv", ("en", "ki")),
        *((name, None) for name in ("a.pt-br.tsv", "a.fr-CA.tsv", "the-end.tsv", "en-all.tsv", "wmt-en.tsv")),
    ],
)
def test_a_pair_in_a_files_name(name, langs):
    assert languages_in_name(Path(name)) == langs


@pytest.mark.parametrize("code", ["tok", "tar", "srt", "ca-valencia", "eng_Latn"])
def test_a_suffix_beside_a_language_is_a_language(code):
    assert languages_of_files(Path("train.de"), Path(f"train.{code}")) == ("de", code)


def test_plain_text_in_common_languages_loads_no_library_of_languages_or_formats(tmp_path):
    for name in ("a.de", "a.en", "b.de-en.tsv"):
        (tmp_path / name).write_text("Ein Hund.\tA dog.\n" if "-" in name else f"{name} 1\n{name} 2\n")
    script = (
        "import sys; from tests.data.helpers import surveyed;"
        "surveyed({'files': sys.argv[1:3]}, {'files': sys.argv[3:]}, langs=('de', 'en'));"
        "print({'langcodes', 'language_data', 'polib', 'pyarrow', 'python_calamine'} & set(sys.modules))"
    )
    command = [
        sys.executable,
        "-c",
        script,
        *(str(tmp_path / name) for name in ("a.de", "a.en", "b.de-en.tsv")),
    ]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "set()\n"
