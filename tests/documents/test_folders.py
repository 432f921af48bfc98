from pathlib import Path

import pytest

from nmt.documents.folders import destinations
from nmt.errors import UsageError


def places(root, names, folder=".", output=".", target="pt-BR"):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("<resources><color/>" if "colors" in name else "<resources><string/>")
    found = destinations(root / folder, root / output, "en", target)
    return {str(one.relative_to(root)): str(Path(other).relative_to(root)) for one, other in found.items()}


@pytest.mark.parametrize(
    ("source", "others", "output"),
    [
        ("values/strings.xml", "values-fr/strings.xml values/colors.xml", "values-pt-rBR/strings.xml"),
        ("Base.lproj/a.strings", "en.lproj/a.strings fr.lproj/a.strings", "pt-BR.lproj/a.strings"),
        ("el/app.properties", "el/app_fr.properties", "el/app_pt_BR.properties"),
        ("app_en.arb", "app_fil.arb .app_en.arb", "app_pt_BR.arb"),
        ("_locales/en/messages.json", "manifest.json", "_locales/pt_BR/messages.json"),
        ("en-US/how_to.ftl", "fr/how_to.ftl fr/old.ftl", "pt-BR/how_to.ftl"),
        ("a.xcstrings", "README.md", "a.xcstrings"),
    ],
)
def test_a_translation_goes_where_its_platform_looks_for_it(tmp_path, source, others, output):
    assert places(tmp_path, f"{source} {others}") == {source: output}


def test_the_names_in_one_languages_folder_stay(tmp_path):
    found = places(tmp_path, "en/a.properties en/it/b.ftl en/c.pot", "en", "de")
    assert sorted(found.values()) == ["de/a.properties", "de/c.po", "de/it/b.ftl"]


def test_an_output_inside_the_folder_is_no_input(tmp_path):
    assert places(tmp_path, "how_to.md out/how_to.md", output="out") == {"how_to.md": "out/how_to.md"}


def test_a_folder_with_nothing_to_translate_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no document in en"):
        places(tmp_path, "fr/a.ftl a.png")
