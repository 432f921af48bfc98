import pytest

from nmt.documents import html
from nmt.documents.formats import DocumentJob, translate_document
from nmt.errors import UsageError
from tests.documents.translators import between_tags, lines_of, shouting, translated


@pytest.mark.parametrize(
    "wanted",
    [
        "<!doctype html>\r\n<html lang=de><title>A &lt; B</title>\n<p  id = 'a>b' >\n\tHUND <!-- c --></p >",
        "<script>if (a<b) '<p>x'</script><style>p{}</style><textarea>x</textarea><pre>x <b>y</b></pre>HUND",
        "EIN <code>x <b>y</b></code> <kbd>z</kbd> <svg><title>k</title><path/></svg> <math><mi>a</mi></math>",
        "<img src=a.png alt=HUND title='EIN HUND'><input name=a><link title=a>",
        '<code title="A">b</code>',
        "<p translate=no>a<p>B<ul><li class='x notranslate'>c<li>D</ul>",
        "<table><tr translate=no><td>a<td>b<tr><td>C</table>",
        "<div translate=no>a <div>b</div> <b translate=yes>C</b> <img alt=d></div>E",
        "<a href=a><div>HUND</div></a><select><option value=a>A<option>B</select>",
        "\ufeffA <?php echo $a->b ?> C <![CDATA[ d > e ]]> F </b> G <a href='h",
    ],
)
def test_only_the_text_changes(wanted):
    assert translated("a.html", wanted.lower().replace("cdata", "CDATA")) == wanted


def test_a_sentence_is_whole_across_lines_and_around_what_is_kept():
    page = "<p>Eine Frau &amp; <span translate=no>Roter <b>Hund</b></span>\n   sitzen.<p>我是\n中国人。"
    assert lines_of("a.html", page) == ["Eine Frau & <x1/> sitzen.", "我是中国人。"]


def test_an_attribute_is_translated_inside_a_tag_that_moves():
    answers = {"a <g1>b</g1>": "<g1>B</g1> A", "c": "C"}
    assert translated("a.html", 'a <a title="c">b</a>', lambda lines: list(map(answers.get, lines))) == (
        '<a title="C">B</a> A'
    )


def test_no_translation_can_leave_its_attribute():
    result = translated("a.html", "<img alt=a title='b'>", between_tags(lambda _: "\"' x=y>"))
    assert result == "<img alt=&quot;&#x27;&#32;x&#61;y&gt; title='&quot;&#x27; x=y&gt;'>"


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        (b"<meta charset=windows-1252>\xe4", b"<meta charset=windows-1252>\xc4\x80&#20140;"),
        (b"<meta charset=iso-8859-1>\xe4", b"<meta charset=iso-8859-1>\xc4&#8364;&#20140;"),
        (b"<meta charset=iso-8859-1>a\x85", b"<meta charset=iso-8859-1>A\x85\x80&#20140;"),
        (b"<meta charset=utf-8>&auml;", "<meta charset=utf-8>Ä€京".encode()),
        (b"<meta charset=utf-16>&auml;", b"<meta charset=utf-16>&#196;&#8364;&#20140;"),
        (b"&auml;", b"&#196;&#8364;&#20140;"),
        ("ä".encode(), "Ä€京".encode()),
        ("\ufeffä".encode("utf-16-be"), "\ufeffÄ€京".encode("utf-16-be")),
    ],
)
def test_a_page_keeps_its_encoding(page, wanted):
    job = DocumentJob("a.html", between_tags(lambda text: f"{text.upper()}€京"))
    assert translate_document(page, job) == wanted


def test_fragments_are_translated_in_one_call_and_each_by_itself():
    calls = []
    job = DocumentJob("request", lambda lines: calls.append(lines) or shouting(lines))
    assert html.translate_fragments(["<p translate=no>a", "b", "", "c"], job) == [
        "<p translate=no>a",
        "B",
        "",
        "C",
    ]
    assert calls == [["b", "c"]]


def test_elements_nested_past_the_limit_are_refused():
    assert translated("a.html", "<li>a" * 2000) == "<li>A" * 2000
    with pytest.raises(UsageError, match="a.html: elements are nested deeper than the limit"):
        translated("a.html", "<b>" * 2000)
