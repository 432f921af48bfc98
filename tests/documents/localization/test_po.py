import gettext
import io
import shutil
import subprocess

import polib
import pytest
from babel.messages.plurals import PLURALS

from nmt.documents.localization.plurals import plural_forms, rule_of
from nmt.errors import UsageError
from tests.documents.line_scripts import asked, shouted, the_whole_way, translated

needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's tools")

HEADER = 'msgid ""\nmsgstr ""\n"Language: en\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
KEPT = r"""# A translator's note
#: a.c:1
msgid   "Hund"
msgstr ""
  "ho" "und"

#, fuzzy
#| msgid "Katzen"
msgid "Katze"
msgstr "cats"

msgid "translator-credits"
msgstr ""

#, c-format
#~ msgid "Maus"
#~ msgstr ""

"""
PLURAL = '#, c-format\nmsgid "{}"\nmsgid_plural "%d Hunde"\nmsgstr[0] ""\nmsgstr[1] ""\n'
PROGRAM = r"""
// TRANSLATORS: ein Hinweis
printf(_("Ein Mann trägt %d Bälle.\n"), n);
printf(ngettext("Ein Hund sieht den Ball.", "Ein Hund sieht %d Bälle.", n), n);
printf(_("\n%s sucht %" PRIu64 " Bälle: %m"), a, b);
printf(_("%2$s sieht zu 100%% <b>das Haus</b> und \"%1$s\"."), a, b);
puts(pgettext("menu", "Eine _Frau"));
"""


def run(command, text):
    done = subprocess.run(command.split(), input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def compiled(text):
    """msgfmt checks a fuzzy message only if it is told to use it."""
    return gettext.GNUTranslations(io.BytesIO(run("msgfmt -c --use-fuzzy -o - -", text)))


def entry(flag, text):
    return f'{HEADER}#, {flag}-format\nmsgid "{polib.escape(text)}"\nmsgstr ""\n'


def first(text):
    return polib.pofile(text)[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_empty_translations_and_their_flags_change(newline):
    empty = '#. note\n{}#| msgid "Alt"\nmsgctxt "menu"\nmsgid "Eine \\"Frau\\"\\n"\nmsgstr "{}"\n\n'
    empty += '#,{} no-wrap\nmsgid "Hut"\nmsgstr "{}"'
    source = (HEADER + KEPT + empty.format("", "", "", "")).replace("\n", newline)
    expected = HEADER + KEPT + empty.format("#, fuzzy\n", 'Eine \\"Frau\\"\\n', " fuzzy,", "Hut")
    assert translated("a.po", source, str) == expected.replace("\n", newline)


def test_a_full_catalogue_comes_back_as_it_is_with_a_warning(caplog):
    assert translated("a.po", HEADER + KEPT) == HEADER + KEPT
    assert "no message was filled" in caplog.text


@needs_gettext
@pytest.mark.parametrize("language", ["en", "ja", "fr", "ru", "ar", "pt-BR", "tgt"])
def test_a_template_of_xgettext_becomes_a_catalogue_that_msgfmt_accepts(language):
    template = run("xgettext -LC -k_ -c --from-code=utf-8 -o - -", PROGRAM).decode()
    result = translated("a.pot", template, the_whole_way, ("de", language))
    catalogue = compiled(result)
    assert catalogue.info()["language"] == {"pt-BR": "pt_BR", "tgt": ""}.get(language, language)
    assert catalogue.gettext("Ein Mann trägt %d Bälle.\n") == "A man carries %d balls.\n"
    assert catalogue.pgettext("menu", "Eine _Frau") == "_A woman"
    assert catalogue.ngettext("Ein Hund sieht den Ball.", "", 21) == "A dog sees %d balls."
    for old, new in zip(polib.pofile(template), polib.pofile(result), strict=True):
        assert (new.msgid, new.comment, new.occurrences) == (old.msgid, old.comment, old.occurrences)
        assert new.flags == ["fuzzy", *old.flags]


@needs_gettext
def test_the_plural_rule_that_msginit_wrote_is_kept():
    template = run("xgettext -LC -k_ --from-code=utf-8 -o - -", PROGRAM).decode()
    started = run("msginit --no-translator -l fr_FR.UTF-8 -i - -o -", template).decode()
    result = translated("a.po", started, langs=("de", "fr"))
    assert result.split("\n\n")[0] == started.split("\n\n")[0]
    assert compiled(result).ngettext("Ein Hund sieht den Ball.", "", 5) == "EIN HUND SIEHT %d BÄLLE."


@needs_gettext
def test_a_file_without_a_header_gets_one():
    assert compiled(translated("a.po", PLURAL.format("%d Bär"))).ngettext("%d Bär", "", 1) == "%d BÄR"


def test_the_first_message_is_marked_and_not_a_new_header():
    result = polib.pofile(translated("a.po", 'msgid "Hund"\nmsgstr ""\n'))
    assert result[0].fuzzy and not result.metadata_is_fuzzy


def test_each_form_agrees_with_its_own_counts():
    answers = {"%d Hund": "%d собак", "%d Hunde": "%d собак", "1 Hund": "1 собака"}
    answers |= {"22 Hunde": "22 собаки", "25 Hunde": "25 собак"}
    result = first(translated("a.po", PLURAL.format("%d Hund"), answers, ("de", "ru")))
    assert list(result.msgstr_plural.values()) == ["%d собака", "%d собаки", "%d собак"]


def test_a_count_that_is_spelled_out_or_changes_the_words_is_not_used():
    answers = {"%d Hund": "%d hound", "%d Hunde": "%d hounds", "1 Hund": "one hound", "21 Hunde": "21 dogs"}
    assert first(translated("a.po", PLURAL.format("%d Hund"), answers)).msgstr_plural == {
        0: "%d hound",
        1: "%d hounds",
    }


@pytest.mark.parametrize(
    "language, forms",
    [
        ("en", ["EIN HUND", "%d HUNDE"]),
        ("zh", ["%d HUNDE"]),
        ("ru", ["%d HUNDE"] * 3),
        ("ar", ["%d HUNDE", "EIN HUND", *["%d HUNDE"] * 4]),
    ],
)
def test_a_singular_without_the_number_serves_only_a_form_that_is_for_one_alone(language, forms):
    result = first(translated("a.po", PLURAL.format("Ein Hund"), langs=("de", language)))
    assert list(result.msgstr_plural.values()) == forms


def test_a_plural_that_is_partly_translated_keeps_what_it_has():
    source = 'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=n>2?2:n>1;\\n"\n\n' + PLURAL.format(
        "%d Hund"
    )
    result = first(translated("a.po", source.replace('[0] ""', '[0] "%d pes"')))
    assert result.fuzzy and result.msgstr_plural == {0: "%d pes", 1: "%d HUNDE", 2: "%d HUNDE"}


def test_a_whole_translation_with_too_few_forms_is_left_in_use_with_a_warning(caplog):
    source = HEADER.replace("Language: en", "Plural-Forms: nplurals=3; plural=n%3;")
    source += PLURAL.format("%d Hund").replace('] ""', '] "%d pes"')
    assert translated("a.po", source) == source and "line 7: a translation lacks" in caplog.text


def test_an_unknown_language_gets_gettexts_default_rule_with_a_warning(caplog):
    assert "nplurals=2; plural=(n != 1);" in translated("a.po", PLURAL.format("Hund"), langs=("de", "bzd"))
    assert "Check it for bzd" in caplog.text


@pytest.mark.slow
def test_every_rule_of_cldr_can_be_read():
    assert all(plural_forms(rule_of(language) or "") for language in PLURALS)


@needs_gettext
@pytest.mark.parametrize(
    "flag, text, stray, written",
    [
        ("c", "Hund % d %'ld %-*s", "5 % %n", "5 %% %%n"),
        ("python", "Hund %(a b)s", "50%", "50%%"),
        ("python-brace", "Hund {name!r} {{", "} {x}", "}} {{x}}"),
        ("java", "Hund {0,number} geht''s", "it's", "it''s"),
        ("gcc-internal", "Hund %qs %<if%>", "%", "%%"),
        ("lisp", "Hund ~a ~:p", "~", "~~"),
        ("qt", "Hund %1 %L2", '" \\', '" \\'),
    ],
)
def test_directives_come_through_and_model_output_stays_text(flag, text, stray, written):
    result = translated("a.po", entry(flag, text), lambda line: f"{line.replace('Hund', 'Dog')} {stray}")
    assert compiled(result).gettext(text) == f"{text.replace('Hund', 'Dog')} {written}"


def test_unnumbered_directives_keep_their_order():
    result = translated("a.po", entry("c", "%s hat %<PRIu64>"), {"%s hat %<PRIu64>": "%<PRIu64> of %s"})
    assert first(result).msgstr == "%s of %<PRIu64>"


@pytest.mark.parametrize(
    "flag, text, answer", [("c", "Hund %s", "Dog"), ("c", "Hund %s", "%s %s"), ("sh", "Hund", "$HOME")]
)
def test_a_translation_that_would_break_the_program_is_left_out(caplog, flag, text, answer):
    assert translated("a.po", entry(flag, text), {text: answer}) == entry(flag, text)
    assert "a.po, line 7: not filled" in caplog.text


def test_model_output_cannot_start_an_entry_or_change_the_line_ends():
    result = polib.pofile(translated("a.po", entry("c", "Hund\n"), lambda _: '\n"\nmsgid "x\\'))
    assert [each.msgstr for each in result] == ['" msgid "x\\\n']


def test_long_translations_are_wrapped_at_79_columns():
    text = 'Ein "Hund" und ' * 20
    result = translated("a.po", entry("c", text))
    assert first(result).msgstr == shouted(text)
    assert max(map(len, result.rpartition("msgstr")[2].splitlines())) <= 79


def test_the_declared_charset_is_kept_while_it_can_hold_the_translations():
    source = entry("c", "Bär").replace("UTF-8", "ISO-8859-1").encode("latin-1")
    assert translated("a.po", source).endswith('msgstr "BÄR"\n'.encode("latin-1"))
    result = translated("a.po", source, {"Bär": "медведь"}).decode()
    assert "charset=UTF-8" in result and result.endswith('msgid "Bär"\nmsgstr "медведь"\n')


def test_numeric_escapes_are_bytes_and_a_byte_order_mark_is_dropped():
    source = f'\ufeff{HEADER}msgid "B\\303\\xa4r"\nmsgstr ""\n'
    assert asked("a.po", source) == ["Bär"] and translated("a.po", source).startswith("msgid")


@pytest.mark.parametrize(
    "text, message",
    [
        (HEADER.replace(": en", ": fr_CA"), "translated into fr_CA, and the model translates into en"),
        (
            HEADER.replace("Language: en", "X-Source-Language: es"),
            "from es, and the model translates from de",
        ),
        (HEADER + 'msgid "Hund\nmsgstr ""\n', "line 6: not valid PO syntax"),
        (
            HEADER + 'msgid "Hund"\n\nmsgid "Katze"\nmsgstr ""\n',
            "line 8: .*msgid stands where msgstr is expected",
        ),
        ("", "holds no message"),
        (HEADER + 'msgid "Hund"\n', "ends before its last msgstr"),
        (HEADER + 'msgid "\\q"\nmsgstr ""\n', "line 6: .*no known escape"),
        (
            HEADER.replace("Language: en", "Plural-Forms: nplurals=2; plural=n;") + PLURAL,
            "Plural-Forms is not valid",
        ),
        ("".join(f'msgid "menu.file_{word}"\nmsgstr ""\n' for word in ("open", "save", "quit")), "has keys"),
    ],
)
def test_a_file_that_cannot_be_filled_rightly_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        translated("a.po", text)
