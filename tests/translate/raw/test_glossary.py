import pytest

from nmt.errors import UsageError
from nmt.translate.raw.glossary import RawGlossary, find_spans, read_raw_glossary

TERMS = {"Hund": "dog", "große Straße": 'the "High" Street'}
CLEAN = 'Hund\tdog\ngroße Straße\tthe "High" Street\n'


def written(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "terms.tsv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "# terms\n\t\n" + CLEAN + "\n\n",
        CLEAN.replace("\t", "\t\t").replace("\n", "\t\n"),
        CLEAN.replace("\t", " \t "),
        CLEAN + "Hund\tdog\n",
        '"Hund"\t"dog"\n"große Straße"\t"the ""High"" Street"\n',
    ],
)
def test_a_glossary_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_raw_glossary(written(tmp_path, text)) == TERMS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Katze;cat\n", "line 3: expected a source term, a tab"),
        ("Hund\t\n", "line 1: expected"),
        ("1\tHund\tdog\n", "line 1: expected"),
        (CLEAN + "Katze\t\ta note\n", "line 3: expected"),
        (CLEAN + "Hund\thound\n", "line 3: 'Hund' has another translation on line 1"),
        ("a\t" + "b" * 501, "line 1: a term is longer"),
        ("\n", "has no terms"),
    ],
)
def test_a_bad_glossary_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read_raw_glossary(written(tmp_path, text))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Cat, cats, bobcat and a (cat).", ["Katze", "Katze"]),
        ("a cat  flap", ["Klappe"]),
        ("us and US", ["USA"]),
        ("cafe\u0301 in C++", ["Café", "C++"]),
        ("我的电脑坏了", ["computer"]),
        ("कमी", []),
        ("see www.example.org/cat or a cat", ["www.example.org/cat", "Katze"]),
    ],
)
def test_terms_match_as_whole_words_and_the_longest_wins(line, expected):
    terms = {"cat": "Katze", "cat flap": "Klappe", "US": "USA", "café": "Café", "C++": "C++"}
    glossary = RawGlossary(terms | {"电脑": "computer", "कम": "less"})
    assert [span.target for span in find_spans(line, 0, glossary, protect=True)] == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("See https://example.org/a?b=1&c=ü#d.", ["https://example.org/a?b=1&c=ü#d"]),
        ("(http://example.org/A_(b)), then", ["http://example.org/A_(b)"]),
        ("请看http://example.org/a。", ["http://example.org/a"]),
        ("Write to a.b+c@mail.example.org!", ["a.b+c@mail.example.org"]),
        (
            "{name} has {0:.2f} of {{ user.total }} ${HOME} {}",
            ["{name}", "{0:.2f}", "{{ user.total }}", "${HOME}", "{}"],
        ),
        ("%s, %1$d, %(name)s and %.2f", ["%s", "%1$d", "%(name)s", "%.2f"]),
        ("50% sure, 20%ige Lösung, 5 % der Fälle, a @ b", []),
    ],
)
def test_urls_addresses_and_placeholders_are_found(line, expected):
    spans = find_spans(line, 0, None, protect=True)
    assert [line[span.start : span.end] for span in spans] == expected
