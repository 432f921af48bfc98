from types import SimpleNamespace

from fast_mode import comparison

REFERENCES = {"Ein Mann trifft Anna im Bus 12.": "A man meets Anna on bus 12."}


def translator(change):
    return SimpleNamespace(translate=lambda lines, raw: [change(REFERENCES.get(x, x)) for x in lines])


def test_only_what_fp32_keeps_counts_as_lost():
    exact = translator(lambda text: text.replace("Nguyen", "Nuyen"))
    fast = translator(lambda text: text.replace("Anna", "Annas").replace("Nguyen", "Guyen"))
    lines = list(comparison(exact, fast, [*REFERENCES], [*REFERENCES.values()], raw=False))
    assert "| Numbers in the text | 1 | 1 | 1 | 0 |" in lines
    assert "| Names in the text | 1 | 1 | 0 | 1 |" in lines
    assert [line for line in lines if line.startswith("Lost")] == [
        "Lost Anna: A man meets Anna on bus 12. -> A man meets Annas on bus 12."
    ]
