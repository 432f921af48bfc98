import pytest

from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, write
from tests.documents.line_scripts import translated

BODY = r"""
#: main.c:1
msgctxt "menu"
msgid "Open the "
"\"door\"\n"
msgstr "Die\tTür öffnen\n"

#, fuzzy, c-format
msgid "Close"
msgstr "Öffnen"

msgid "Later"
msgstr ""

#~ msgid "Old"
#~ msgstr "Alt"
"""
PAIR = ('Open the "door"', "Die Tür öffnen")


def po(header="Language: de", body=BODY):
    return f'msgid ""\nmsgstr ""\n"{header}\\n"\n{body}'


def test_fuzzy_empty_and_obsolete_entries_are_left_out_and_counted(tmp_path):
    text = opened(write(tmp_path / "a.po", "\ufeff" + po().replace("\n", "\r\n")))
    assert (list(text.pairs), text.langs) == ([PAIR], ("en", "de"))
    assert [warning.partition("a.po, ")[2] for warning in text.warnings] == [
        "line 12: left out as fuzzy (1 in all)",
        "line 15: left out as untranslated (1 in all)",
    ]


@pytest.mark.parametrize(
    ("rule", "count", "forms"),
    [
        ("", 2, "01"),
        ("nplurals=1; plural=0;", 1, "00"),
        ("nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : 4;", 6, "13"),
        ("nplurals=2; plural=__import__('os');", 2, "01"),
    ],
)
def test_a_plural_gives_two_pairs_by_the_files_own_rule(tmp_path, rule, count, forms):
    body = '\nmsgid "a file"\nmsgid_plural "files"\n' + "".join(
        f'msgstr[{n}] "form {n}"\n' for n in range(count)
    )
    path = write(tmp_path / "a.po", po(f"Plural-Forms: {rule}", body))
    assert pairs_of(path) == [("a file", f"form {forms[0]}"), ("files", f"form {forms[1]}")]


@pytest.mark.parametrize(
    ("name", "header"), [("a.po", "Language: de_DE"), ("de.po", ""), ("de/LC_MESSAGES/a.po", "")]
)
def test_the_language_of_the_translations_tells_the_direction(tmp_path, name, header):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    path = write(tmp_path / name, po(header))
    assert pairs_of(path, langs=("de", "en")) == pairs_of(path, columns=(2, 1)) == [PAIR[::-1]]
    with pytest.raises(UsageError, match="lacks en or fr; it has de"):
        pairs_of(path, langs=("en", "fr"))


def test_the_declared_charset_is_used(tmp_path):
    content = po("Content-Type: text/plain; charset=ISO-8859-1").encode("latin-1")
    assert pairs_of(write(tmp_path / "a.po", content)) == [PAIR]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('\nmsgid "a"\nmsgstr "b"\nstray\n', "line 7: not valid PO"),
        ('\nmsgid "a"\nmsgstr "\\374"\n', "line 6: .*374 is not utf-8 text"),
        ('\nmsgid "a"\nmsgstr "\\q"\n', "line 6: .*no known escape"),
        ('\nmsgid "a"\nmsgstr ""\n', "no translated message"),
        ("".join(f'\nmsgid "menu.item_{n}"\nmsgstr "Wort"\n' for n in range(5)), "has keys for its msgids"),
    ],
)
def test_a_catalogue_that_gives_no_pairs_says_why(tmp_path, body, cause):
    with pytest.raises(UsageError, match=cause):
        pairs_of(write(tmp_path / "a.po", po(body=body)))


def test_msgids_that_are_taken_for_another_language_than_english_are_refused(tmp_path):
    def doubts(header, langs):
        return opened(write(tmp_path / "a.po", po(header)), langs=langs).remarks.doubts

    with pytest.raises(UsageError, match="X-Source-Language: fr"):
        doubts("Language: de", ("fr", "de"))
    assert doubts("Language: de\\nX-Source-Language: fr", ("fr", "de")) == []
    assert doubts("Language: de", ("en", "de")) == doubts("Language: en", ("fr", "en")) == []


@pytest.mark.parametrize(
    ("charset", "escaped"), [("UTF-8", r"\303\274"), ("UTF-8", r"\xc3\xBC"), ("ISO-8859-1", r"\374")]
)
def test_bytes_that_msgcat_has_escaped_are_text(tmp_path, charset, escaped):
    body = f'\nmsgid "C:\\\\303"\nmsgstr "T{escaped}r"\n'
    path = write(tmp_path / "a.po", po(f"Content-Type: text/plain; charset={charset}", body))
    assert pairs_of(path) == [(r"C:\303", "Tür")]


@pytest.mark.parametrize(
    "entry",
    [
        'domain "app"\nmsgid "Hund"\nmsgstr ""\n',
        'msgid "Hu" "nd" msgstr ""\n',
        'msgid\n"Hund"\nmsgstr""\n',
        'msgid "H\\165nd"\nmsgstr ""\n',
    ],
)
def test_a_catalogue_that_translates_also_trains(tmp_path, entry):
    reviewed = translated("a.po", po("Language: en", entry)).replace("#, fuzzy\n", "")
    assert pairs_of(write(tmp_path / "a.po", reviewed)) == [("Hund", "HUND")]


def test_the_translators_credits_are_no_pair(tmp_path):
    body = BODY + '\nmsgid "translator-credits"\nmsgstr "Anna Muster"\n'
    assert pairs_of(write(tmp_path / "a.po", po(body=body))) == [PAIR]


def test_a_field_that_is_too_long_is_no_fault_of_syntax(tmp_path):
    with pytest.raises(UsageError, match="line 5: longer than the limit") as refusal:
        pairs_of(write(tmp_path / "a.po", po(body=f'msgid "a"\nmsgstr "{"b" * 1_000_000}"\n')))
    assert "syntax" not in str(refusal.value)


def test_catalogues_that_are_keyed_by_id_are_paired_by_key(tmp_path):
    def catalogue(language, texts):
        entries = "".join(f'msgid "{key}"\nmsgstr "{text}"\n\n' for key, text in texts.items())
        return write(tmp_path / f"{language}.po", f'msgid ""\nmsgstr "Language: {language}\\n"\n\n{entries}')

    german = catalogue("de", {"menu.open": "Öffnen", "menu.save_as": "Speichern unter", "menu.quit": "Ende"})
    english = catalogue("en", {"menu.save_as": "Save as", "menu.help": "Help", "menu.open": "Open"})
    text = opened(german, english)
    assert list(filter(all, text.pairs)) == [("Öffnen", "Open"), ("Speichern unter", "Save as")]
    assert text.langs == ("de", "en")
    with pytest.raises(UsageError, match="give the source's and the target's catalogue together"):
        pairs_of(german)
