import pytest

from nmt.cleaning.line_filters import Surface, is_broken

SPELLINGS = ["Größe", "été", "NÃO", "привет", "Việt Nam", "日本語です", "it’s", "Καλημέρα"]


@pytest.mark.parametrize("text", SPELLINGS)
def test_utf8_that_was_read_as_latin_is_broken_and_the_text_itself_is_not(text):
    assert not is_broken(text)
    assert is_broken(text.encode().decode("latin-1"))
    assert is_broken(text.encode().decode("cp1252", "replace"))


@pytest.mark.parametrize("text", ["“AMANHÃ”", "„Spaß“", "«CAFÉ»", "10 µm ± 2 °C"])
def test_signs_after_accented_letters_are_not_broken(text):
    assert not is_broken(text)


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ("one<br>two", "one two"),
        ("un<b>do</b>", "undo"),
        ('{\\an8}<font color="red">Run!</font>', "Run!"),
        ("fish &amp; chips&#10;now", "fish & chips now"),
        ("&lt;b&gt; is bold", "<b> is bold"),
        ("a < b and c > d", "a < b and c > d"),
        ("Open <file>  at ?a=1&copy=2", "Open <file>  at ?a=1&copy=2"),
    ],
)
def test_markup_goes_and_what_only_looks_like_it_stays(text, bare):
    assert Surface([("a", "b")]).without_markup(text) == bare


def test_a_corpus_that_is_escaped_throughout_keeps_its_escapes():
    line = "it &apos;s &quot; so &quot;"
    assert Surface([(line, line)] * 10).without_markup(line) == line
