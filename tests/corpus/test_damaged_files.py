import random
from contextlib import suppress

import pytest

from nmt.errors import UsageError
from tests.data.helpers import surveyed, tarred, write, zipped
from tests.formats.test_round_trips import ONE_SIDE, WHOLE

SAMPLES = {
    "a.csv": 'id,en,de\n1,"Yes, sir.",Ja.\n2,"Say ""no""",Nein\n3,Good,Gut\n',
    "a.en-de.txt": 'Yes.\tJa.\tnote\n"No"\tNein\tnote\nGood\tGut\tnote\n',
    "a.jsonl": '{"translation": {"en": "Yes", "de": "J\\u00e4"}}\n{"en": "No", "de": "Nein", "id": 2}\n',
    "a.tmx": '<?xml version="1.0" encoding="UTF-8"?><tmx><header srclang="en"/><body>'
    + "".join(
        f'<tu><tuv lang="en"><seg>{en}<ph>x</ph></seg></tuv><tuv lang="de"><seg>{de}</seg></tuv></tu>'
        for en, de in [("Yes", "Ja"), ("No", "Nein")]
    )
    + "</body></tmx>",
}
PAIRS = [("Yes, sir.", "Ja."), ('Say "no"', "Nein & <nie>"), ("Good", "Gut")]
SAMPLES |= {name: WHOLE[name](PAIRS) for name in ("a.json", "a.xlf", "b.xlf", "a.xml", "a.tbx", "de.po")}
SAMPLES |= {
    f"side.{suffix}": ONE_SIDE[suffix]([pair[:1] for pair in PAIRS]) for suffix in ("sgm", "srt", "json")
}
SAMPLES |= {
    "a.zip": zipped({"a.csv": SAMPLES["a.csv"]}),
    "a.tar": tarred({"a.csv": SAMPLES["a.csv"]}, "")[:2048],
}
INSERTS = [
    b"",
    b'"',
    b"\t",
    b"\n",
    b"\r",
    b",",
    b";",
    b"\0",
    b"\xff",
    b"<",
    b"&",
    b"{",
    b"\\",
    b" ",
    b"en",
    b"7",
]
OPTIONS = [{}, {"langs": ("de", "en")}, {"columns": (2, 1)}, {"columns": (1, 3)}, {"encoding": "cp1252"}]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, name, rounds=60):
    rng, read = random.Random(name), 0
    for _ in range(rounds):
        content = bytearray(sample.encode() if isinstance(sample := SAMPLES[name], str) else sample)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 0, 1, 2, 9, 40])] = rng.choice(INSERTS)
        with suppress(UsageError):
            files = [write(tmp_path / name, content)] * (2 if name.startswith("side") else 1)
            assert surveyed({"files": files}, **rng.choice(OPTIONS)).pairs >= 1
            read += 1
    assert 0 < read < rounds
