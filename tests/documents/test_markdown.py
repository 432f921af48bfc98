import pytest
from lxml import html

from check_documents import markdown_as_html
from nmt.errors import UsageError
from tests.documents.translators import MARKUP, answering, between_tags, lines_of, translated


@pytest.mark.parametrize(
    "wanted",
    [
        "---\ntitle: a\n---\n# HUND # \n\nKATZE\n===\n\n```sh\nb\n```\n\n    c\n\n<!-- d -->\n",
        "\ufeff+++\na = 1\n+++\r\n## HUND {#a}\r\n\r\n1) EINS\r\n\r\n   * [x] ZWEI\r\n",
        "EIN **A** _B_ ~~C~~ `d` [E](f 'G') ![H *I*](j \"K\") <https://l.m> https://n.o/_p_/q_ R",
        "| B | B \\| C |\n|:-|-|\nB | `a\\|b` D\n",
        "A[^a] $b_1 * c$ :smile: [@d] [[e f]] h~2~o G^[NOTE.]\n\n[^a]: TEXT\n\n    MEHR\n\n$$\na\n- b\n$$\n",
        '> [!note]\n> HUND\n\n!!! tip "TITEL"\n\n    HUND\n\n!!! note\n    A\n\n::: warn\nB\n:::\n\nC\n: D\n',
        "{{< ref a >}}\nHUND {% if a %}JA{% endif %} {{ b }} [SIC] [C]{.d} [e]{translate=no}",
        "<div translate=no>\n\na **b** ![c](d 'e')\n\n</div>\n\nF <code>g</code> <b title=H>I</b>",
        "> <details><summary>HUND</summary>\n> A &lt; B\n>\n> KATZE\n",
        "---\ra: b\r...\rHUND\r\r> KATZE\r",
        "[A][b]\n\n[b]: c\n  'TITEL'\n",
    ],
)
def test_only_the_text_changes(wanted):
    assert translated("a.md", wanted.lower()) == wanted


def test_a_wrapped_sentence_is_whole_and_is_wrapped_again_inside_its_containers():
    text = "> 1. Drei Kinder spielen in einem *großen\r\n>    Garten*, und ein alter Mann schaut zu.\r\n"
    assert lines_of("a.md", text) == [
        "Drei Kinder spielen in einem <g1>großen Garten</g1>, und ein alter Mann schaut zu."
    ]
    assert translated("a.md", text) == (
        "> 1. DREI KINDER SPIELEN IN EINEM *GROSSEN\r\n>    GARTEN*, UND EIN ALTER MANN SCHAUT ZU.\r\n"
    )


def test_a_sentence_on_each_line_stays_so():
    answers = answering({"Eins. Zwei und drei.": "One and one more. Two."})
    assert translated("a.md", "- Eins.\n  Zwei und drei.\n", answers) == "- One and one more.\n  Two.\n"


def test_wrapping_starts_no_list():
    result = translated("a.md", "a\nb", between_tags(lambda _: "word - 1. + > a) " * 30))
    assert "\n" in result
    assert all(line.startswith("word") for line in result.splitlines())


def test_a_link_whose_text_is_its_label_keeps_its_target():
    assert translated("a.md", "[a] ![a][]\n\n[a]: b\n") == "[A][a] ![A][a]\n\n[a]: b\n"


def test_emphasis_that_its_marks_cannot_give_is_written_as_html():
    answers = answering({"Ein <g1>Hund</g1> <g2>da</g2>": "一只<g1>「狗」</g1>在<g2>此</g2>"})
    assert translated("a.md", "Ein **Hund** *da*", answers) == "一只<strong>「狗」</strong>在*此*"


@pytest.mark.parametrize("page", ["a", "# a", "- a", "a\n---", "a|\n-|\n", "[a](b)"])
def test_a_reader_sees_what_the_model_wrote(page):
    for written in filter(str.isprintable, map(str.strip, MARKUP)):
        text = f"{written} {written}x{written} {written}".strip()
        result = translated("a.md", page, answering({"a": text}))
        assert html.fromstring(markdown_as_html(result)).text_content().strip() == text


def test_ordinary_text_gets_no_backslashes():
    text = "(Tom & Jerry's) snake_case, {name}, %s, 10:30: well-known, C# and 3.5! Yes?"
    assert translated("a.md", "a", answering({"a": text})) == text


def test_a_block_that_would_become_another_is_left_with_a_warning(caplog):
    answers = answering({'a <img i="1"/> b': '<img i="1"/> B A', "c": "C"})
    assert translated("a.md", "c\n\na <!-- x --> b", answers) == "C\n\na <!-- x --> b"
    assert "a.md, line 3: left untranslated" in caplog.text


@pytest.mark.parametrize(
    "table",
    ["a    b\n---  ---\nc    d", "+---+\n| a |\n+---+", "-------\na   b\n--- ---\nc   d\n\ne   f\n-------"],
)
def test_a_table_of_columns_is_left_with_a_warning(table, caplog):
    assert translated("a.md", f"x\n\n{table}\n\ny") == f"X\n\n{table}\n\nY"
    assert "a table that is laid out in columns" in caplog.text


def test_nesting_past_the_limit_is_refused():
    assert translated("a.md", "> " * 50 + "a") == "> " * 50 + "A"
    with pytest.raises(UsageError, match="nested deeper than the limit"):
        translated("a.md", "> " * 200 + "a")
