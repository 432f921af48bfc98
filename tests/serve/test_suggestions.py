import os

import pytest

from nmt.serve.pairs import ServedPair
from nmt.text.directions import Direction
from tests.serve.helpers import DE_EN, pairs_of, serving, units_in
from tests.serve.test_libretranslate import fits
from tests.translate.helpers import copying, scripted

DOG, WOMAN = "Ein Hund sieht den Ball.", "Eine Frau sucht das Haus."
HOUND, LADY = "A hound spots the ball.", "A lady seeks the house."


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corrections.tmx"


@pytest.fixture
def server(file):
    with serving(pairs_of(scripted(), corrections=file)) as server:
        yield server


def translated(server, text, **fields):
    return server.translate(text, **fields).json["translatedText"]


def test_the_very_next_request_gets_the_latest_correction_by_every_route(server, file):
    assert server.get("/frontend/settings").json["suggestions"] and not file.exists()
    assert translated(server, DOG) == "A dog sees the ball."
    for correction in (HOUND, "A cur eyes the ball.", HOUND):
        assert server.suggest(DOG, correction).json == {"success": True}
        assert translated(server, DOG) == translated(server, DOG, alternatives=2) == correction
    assert translated(server, f"{WOMAN} {DOG}") == f"A woman seeks the house. {HOUND}"
    assert translated(server, f"<p>{DOG}</p>", format="html") == f"<p>{HOUND}</p>"
    assert server.get("/translate", q=DOG, langpair="de|en").json["responseData"]["translatedText"] == HOUND
    assert (
        server.get(server.upload("a.txt", DOG.encode()).json["translatedFileUrl"]).content == HOUND.encode()
    )


def test_a_form_and_a_detected_language_serve_too(server, file):
    assert server.request("POST", "/suggest", b"q=Ein+Hund.&s=A+cur.&source=auto&target=EN").status == 200
    assert units_in(file) == [("Ein Hund.", "A cur.")]
    assert server.get("/suggest", q=DOG, s=HOUND, **DE_EN).status == 405


def test_the_answer_says_where_each_line_came_from(file, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text(f"de\ten\n{WOMAN}\t{LADY}\n{DOG}\tAn old one.\n")
    with serving(pairs_of(scripted(), corrections=file, memory=[memory])) as server:
        described = server.get("/openapi.json").json["paths"]
        assert fits(server.suggest(DOG, HOUND).json, described["/suggest"]["post"])
        one, several = (
            server.translate(q).json for q in (f"{DOG}\r\n\r\n{WOMAN}\nIm Park", [WOMAN, "Im Park"])
        )
        assert one["origins"] == ["correction", "machine", "memory", "machine"]
        assert several["origins"] == [["memory"], ["machine"]]
        assert all(fits(answer, described["/translate"]["post"]) for answer in (one, several))
        document = server.upload("a.txt", f"{DOG}\n\n{WOMAN}\n\nIm Park".encode()).json
        assert document["origins"] == {"correction": 1, "memory": 1, "machine": 1}
        assert "origins" not in server.translate("Im Park").json
        [line] = server.post("/page/translate", q=[f"{DOG} {WOMAN} Im Park"], **DE_EN).json
        assert [each["origin"] for each in line["sentences"]] == ["correction", "memory", "machine"]


def test_files_that_change_on_disk_are_read_again(file, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text(f"de\ten\n{WOMAN}\tAn old one.\n")
    (terms := tmp_path / "terms.tsv").write_text("de\ten\nHut\tcap\n")
    with serving(pairs_of(scripted(), corrections=file, memory=[memory], glossary=terms)) as server:

        def revision():
            return server.get("/page/settings").json["pairs"][0]["revision"]

        server.suggest(DOG, HOUND)
        assert translated(server, [DOG, WOMAN, "Hut"]) == [HOUND, "An old one.", "cap"]
        revisions = [revision(), revision()]
        for path, old, new in (
            (file, "hound", "beagle"),
            (memory, "An old", "A new"),
            (terms, "cap", "bonnet"),
        ):
            path.write_text(path.read_text().replace(old, new))
            revisions.append(revision())
        assert translated(server, [DOG, WOMAN, "Hut"]) == ["A beagle spots the ball.", "A new one.", "bonnet"]
        assert len(set(revisions)) == 4
        file.unlink()
        assert translated(server, DOG) == "A dog sees the ball."


@pytest.mark.parametrize(
    ("q", "s", "units"),
    [
        (f" {DOG}\r\n\r\n{WOMAN}\n", f"{HOUND}\n{LADY}", [(DOG, HOUND), (WOMAN, LADY)]),
        (DOG, "A hound\nspots the ball.", [(DOG, HOUND)]),
        (f"{DOG} {WOMAN}", f"{HOUND} {LADY}", [(DOG, HOUND), (WOMAN, LADY), ...]),
        (f"{DOG} {WOMAN}", f"{LADY} {HOUND}", [...]),
        (f"{DOG} {WOMAN}", "A hound and a lady look about.", [...]),
        ("12", "twelve", [...]),
    ],
    ids=["lines", "a broken line", "sentences", "reordered", "merged", "no letters"],
)
def test_lines_and_sentences_are_units_where_they_correspond(server, file, q, s, units):
    assert server.suggest(q, s).status == 200
    assert units_in(file) == [(q, s) if unit is ... else unit for unit in units]
    assert translated(server, q).split() == s.split()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"s": None}, "missing s parameter"),
        ({"s": " \x01\n"}, "s is blank"),
        ({"q": ""}, "q is blank"),
        ({"q": [DOG]}, "q: input should be a valid string"),
        ({"q": f"{DOG}\n{WOMAN}"}, "q has 2 lines and s has 1"),
        ({"target": "fr"}, "de to fr is not supported"),
        ({"s": "a" * 100_000}, "the limit is 100,000"),
    ],
)
def test_a_bad_correction_is_refused_with_its_reason(server, file, fields, reason):
    refused = server.suggest(**{"q": DOG, "s": HOUND} | fields)
    assert refused.status == 400 and reason in refused.json["error"] and not file.exists()


def test_one_file_serves_each_pair_its_own_corrections(file):
    ways = [Direction("de", "en"), Direction("de", "fr"), Direction("en", "de"), Direction("src", "tgt")]
    with serving([ServedPair(scripted(copying), way, {"corrections": file}) for way in ways]) as server:
        server.suggest(DOG, HOUND)
        assert (
            translated(server, DOG, target="fr") == translated(server, DOG, source="src", target="tgt") == DOG
        )
        server.suggest(DOG, "Un chien.", target="fr")
        server.suggest(DOG, "Woof.", source="src", target="tgt")
        server.suggest(HOUND, "Ein Köter.", source="en", target="de")
        server.suggest(WOMAN, HOUND)
        assert translated(server, DOG) == HOUND and translated(server, DOG, target="fr") == "Un chien."
        assert translated(server, DOG, source="src", target="tgt") == "Woof."
        assert translated(server, HOUND, source="en", target="de") == "Ein Köter."


def test_an_empty_file_is_taken_for_a_new_one(file):
    file.touch()
    with serving(pairs_of(scripted(), corrections=file)) as server:
        assert server.suggest(DOG, HOUND).status == 200 and translated(server, DOG) == HOUND


@pytest.mark.parametrize(
    ("access", "headers"),
    [
        ({"is_shared": True}, {}),
        ({"origins": ["https://example.org"]}, {}),
        *(({}, {name: "192.0.2.1"}) for name in ("X-Forwarded-For", "Forwarded", "Via", "X-Real-IP")),
        *(({}, {name: "192.0.2.1"}) for name in ("X-Forwarded-Host", "CF-Connecting-IP", "True-Client-IP")),
    ],
)
@pytest.mark.parametrize("key", [None, "sesame"])
def test_a_server_that_others_can_reach_takes_corrections_and_shows_matches_only_with_a_key(
    file, tmp_path, access, headers, key
):
    (memory := tmp_path / "memory.tsv").write_text("de\ten\nEin Hund sieht dort 17 Geheimnisse.\tA secret.\n")
    with serving(pairs_of(scripted(), corrections=file, memory=[memory]), key, **access) as server:
        refused = server.suggest(WOMAN, LADY, headers)
        assert refused.status == 403 and "key" in refused.json["error"] and not file.exists()
        assert server.get("/frontend/settings", headers).json["suggestions"] == bool(key)
        assert server.suggest(WOMAN, LADY, headers, api_key="sesame").status == (200 if key else 403)
        reply = server.post(
            "/page/translate", headers, q=["Ein Hund sieht dort 17 Bälle."], api_key=key, **DE_EN
        )
        assert set(reply.json[0]["sentences"][0]["match"]) == (
            {"source", "target", "score"} if key else {"score"}
        )


@pytest.mark.parametrize(
    ("options", "target"),
    [({"corrections": None}, "en"), ({"raw": True}, "en"), ({"prefix": "A"}, "en"), ({}, "de")],
    ids=["no file", "raw", "prefix", "one language"],
)
def test_a_correction_that_would_never_serve_is_not_taken(file, options, target):
    with serving(
        [ServedPair(scripted(), Direction("de", target), {"corrections": file} | options)]
    ) as server:
        refused = server.suggest(DOG, HOUND, target=target)
        assert refused.status == 403 and "--corrections" in refused.json["error"]
        assert not server.get("/frontend/settings").json["suggestions"] and not file.exists()


def test_a_read_only_file_is_used_and_not_added_to(server, file, monkeypatch):
    server.suggest(DOG, HOUND)
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    assert "read-only" in server.suggest(WOMAN, LADY).json["error"] and translated(server, DOG) == HOUND
    assert not server.get("/frontend/settings").json["suggestions"]


def test_a_failure_to_save_is_logged_and_not_acknowledged(server, file, caplog):
    file.write_text("<tmx><body>")
    refused = server.suggest(DOG, HOUND)
    assert refused.status == 500 and "was not saved" in refused.json["error"]
    assert file.name not in refused.json["error"] and str(file) in caplog.text and "XML" in caplog.text


def test_a_line_that_is_repaired_as_a_whole_is_one_sentence_on_the_page(server):
    server.suggest(f"{DOG} {WOMAN}", "The lady seeks the house, while a hound spots the ball.")
    similar = f"{DOG} {WOMAN}".replace("Ball", "Hut")
    [line] = server.post("/page/translate", q=[similar], **DE_EN).json
    [sentence] = line["sentences"]
    assert (sentence["source"], sentence["origin"]) == (similar, "repaired")
    assert sentence["text"] == translated(server, similar) and "hound spots the hat" in sentence["text"]


def test_a_similar_sentence_gets_the_correction_too(server):
    server.suggest(DOG, HOUND)
    assert server.translate("Ein Hund sieht den Hut.").json == {
        "translatedText": "A hound spots the hat.",
        "origins": ["repaired"],
    }


def test_the_correction_of_a_part_of_a_cut_sentence_serves(file):
    long = f"{', '.join([WOMAN[:-1], DOG[:-1]] * 2)}."
    with serving(pairs_of(scripted(longest=12), corrections=file)) as server:
        first, *others = server.post("/page/translate", q=[long], **DE_EN).json[0]["sentences"]
        server.suggest(first["source"], "Quite another thing,")
        assert others and translated(server, long).startswith("Quite another thing, ")
