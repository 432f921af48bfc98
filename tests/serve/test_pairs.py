import pytest

from nmt.errors import UsageError
from nmt.serve.pairs import ServedPair, directions_of, language_name, matching_codes
from nmt.text.directions import Direction
from nmt.translate.translator import languages_of
from tests.serve.helpers import pairs_of, serving
from tests.translate.helpers import scripted


def tagged(*tags, always):
    translator = scripted(lambda text: {"q": "Un chien.", "x": "Un perro."}.get(text[0], "A dog."))
    languages = languages_of(translator)
    languages.profile.always_tagged, languages.profile.tags = always, list(tags)
    marks = {"<2fr>": "q", ">>es<<": "x"}
    languages.tags.update({tag: languages.source.encode_text([marks.get(tag, "z")])[0] for tag in tags})
    return translator


@pytest.mark.parametrize(
    ("tags", "always", "expected"),
    [
        ((), False, [("en", None)]),
        (("<bt>", "<web>"), False, [("en", None)]),
        (("<bt>", "<2fr>"), False, [("en", None), ("fr", "<2fr>")]),
        (("<2pt-BR>", "<2en>"), True, [("en", "<2en>"), ("pt-BR", "<2pt-BR>")]),
        (("<2fr>", ">>es<<"), True, [("fr", "<2fr>"), ("es", ">>es<<")]),
        (("<web>",), True, [("en", "<web>")]),
    ],
)
def test_tags_that_name_a_language_are_pairs(tags, always, expected):
    assert directions_of(tagged(*tags, always=always), "m") == [("de", *each) for each in expected]


def test_a_model_that_needs_a_tag_is_not_served_with_a_guess():
    with pytest.raises(UsageError, match="--pair m SOURCE TARGET TAG"):
        directions_of(tagged("<web>", "<law>", always=True), "m")


def test_each_target_gets_its_own_tag():
    with serving(pairs_of(tagged("<2fr>", ">>es<<", always=False))) as server:
        answers = [server.translate("Ein Hund.", target=code).json for code in ("fr", "en", "es")]
        assert server.get("/languages").json[0]["targets"] == ["en", "fr", "es"]
    assert [each["translatedText"] for each in answers] == ["Un chien.", "A dog.", "Un perro."]


def test_a_tags_pair_reads_its_own_side_of_a_memory(tmp_path):
    (memory := tmp_path / "memory.tsv").write_text("de\ten\tfr\nEin Hund.\tA hound.\tUn toutou.\n")
    translator, options = tagged("<2fr>", always=False), {"memory": [memory]}
    with serving([ServedPair(translator, way, options) for way in directions_of(translator, "m")]) as server:
        answers = [server.translate("Ein Hund.", target=code).json for code in ("en", "fr")]
    assert [each["translatedText"] for each in answers] == ["A hound.", "Un toutou."]


@pytest.mark.parametrize(
    ("asked", "served", "expected"),
    [
        ("DE", "de en", "de"),
        ("deu", "en de", "de"),
        ("de_AT", "de", "de"),
        ("pt_br", "pt pt-PT pt-BR", "pt-BR pt"),
        ("pt", "pt-BR", "pt-BR"),
        ("pt-PT", "pt-BR", ""),
        ("zh-Hans", "zh", "zh"),
        ("zh-Hant", "zh", ""),
        ("zh_TW", "zh-Hans zh-Hant", "zh-Hant"),
        ("sr@latin", "sr-Cyrl sr-Latn", "sr-Latn"),
        ("src", "src tgt", "src"),
        ("fr", "de", ""),
        ("", "de", ""),
    ],
)
def test_a_code_finds_its_language_but_no_other_variety(asked, served, expected):
    assert matching_codes(asked, served.split()) == expected.split()


def test_a_code_of_the_users_own_is_its_own_name():
    assert [language_name(code) for code in ("zh-Hans", "kik", "src", "old_spelling")] == [
        "Chinese (Simplified)",
        "Kikuyu",
        "src",
        "old_spelling",
    ]


def test_warming_up_reaches_the_network():
    read = []
    ServedPair(scripted(lambda text: read.append(text) or text), Direction("de", "en"), {}).warm_up()
    assert read
