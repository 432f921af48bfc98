import pytest

from nmt.cleaning.line_filters import Surface, is_broken

SPELLINGS = ["Größe", "été", "NÃO", "привет", "Việt Nam", "日本語です", "it’s", "Καλημέρα"]


@pytest.mark.parametrize("text", SPELLINGS)
def test_utf8_that_was_read_as_latin_is_mended_or_broken_and_the_text_itself_is_left(text):
    surface, line = Surface([("a", "b")]), f"So {text} it is."
    assert surface.mended((line, "b")) == ((line, "b"), ()) and not is_broken(line)
    for codec in "latin-1", "cp1252":
        garbled = line.encode().decode(codec, "replace")
        mended = surface.mended((garbled, "b"))[0][0]
        assert is_broken(mended) if "\ufffd" in garbled else mended == line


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
def test_markup_goes_unless_both_sides_have_it(text, bare):
    assert Surface([("a", "b")]).mended((text, "b"))[0] == (bare, "b")
    assert Surface([("a", "b")]).mended((text, text))[0][0] == text.removeprefix("{\\an8}")


def test_a_corpus_that_is_escaped_throughout_keeps_its_escapes():
    line = "it &apos;s &quot; so &quot;"
    assert Surface([(line, line)] * 10).mended((line, "es")) == ((line, "es"), ())
