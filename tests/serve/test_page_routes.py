import random
import re

import pytest

from nmt.serve.page_routes import FOLDER
from nmt.serve.pairs import ServedPair
from nmt.text.directions import Direction
from tests.serve.helpers import DE_EN, pairs_of, serving
from tests.translate.helpers import scripted, word_for_word

DOG, WOMAN, NO_HAT = "Ein Hund sieht den Ball.", "Eine Frau sucht das Haus.", "Ein Mann trägt keinen Hut."


def forgetful(text):
    return word_for_word(text).replace(" no ", " the ")


@pytest.fixture(scope="module")
def server():
    with serving(scripted(forgetful), characters=2_000) as server:
        yield server


def sentences_of(server, line, **fields):
    return server.post("/page/translate", q=[line], **DE_EN | fields).json[0]["sentences"]


def warnings_of(sentences):
    return [{warning["name"]: warning["detail"] for warning in each["warnings"]} for each in sentences]


def test_the_sentences_add_up_to_what_the_protocol_answers(server):
    parts = [
        DOG,
        WOMAN,
        "EIN MANN",
        "<b>",
        "</b>",
        "<p>",
        "</p>",
        "{name}",
        "%s",
        "12.",
        "🙂",
        "- ",
        "...",
        "\t",
    ]
    parts += [
        "\u200b",
        "\u00a0",
        "\u2028",
        "https://example.org",
        "{n, plural, one {Ein Hund} other {# Bälle}}",
    ]
    rng = random.Random(0)
    lines = [
        "",
        " ",
        *("".join(rng.choice(parts) + rng.choice(["", " "]) for _ in range(4)) for _ in range(30)),
    ]
    answers = server.post("/page/translate", q=lines, **DE_EN).json
    joined = ["".join(s["before"] + s["text"] for s in each["sentences"]) + each["after"] for each in answers]
    assert joined == server.translate(lines).json["translatedText"]
    # All that is written belongs to a sentence, so none of it escapes that sentence's warnings.
    between = [
        text for each in answers for text in (each["after"], *(s["before"] for s in each["sentences"]))
    ]
    assert "".join(between).isspace()


def test_a_warning_goes_with_its_own_sentence(server):
    sentences = sentences_of(server, f"{DOG} {NO_HAT} {WOMAN}")
    assert [each["source"] for each in sentences] == [DOG, NO_HAT, WOMAN]
    assert warnings_of(sentences) == [{}, {"untranslated": "keinen"}, {}]


def test_only_the_parts_of_a_cut_sentence_are_called_too_long():
    with serving(scripted(longest=12)) as server:
        first, *parts, last = warnings_of(sentences_of(server, f"{DOG} {', '.join([WOMAN[:-1]] * 4)}. {DOG}"))
    assert first == last == {} and len(parts) > 1 and all("too_long" in part for part in parts)


def test_each_sentence_has_its_own_alternatives(server):
    sentences = sentences_of(server, f"{DOG} {WOMAN}", alternatives=2)
    for sentence, found in zip(
        sentences, scripted().search([DOG, WOMAN], n_best=3, protect=True), strict=True
    ):
        assert len(found) == 3
        assert [each["text"] for each in (sentence, *sentence["alternatives"])] == [
            each.text for each in found
        ]


def test_each_sentence_has_its_own_memory_match(tmp_path):
    (memory := tmp_path / "memory.tsv").write_text(f"de\ten\n{DOG}\tA hound spots the ball.\n")
    with serving(pairs_of(scripted(), memory=memory)) as server:
        [whole] = sentences_of(server, f" {DOG} ")
        exact, close = sentences_of(server, f"{DOG} Ein Hund sieht den Hut.")
    assert whole["source"] == exact["source"] == DOG
    assert whole["text"] == exact["text"] == close["match"]["target"] == "A hound spots the ball."
    assert close["text"] == "A hound spots the hat." and (exact["origin"], close["origin"]) == (
        "memory",
        "repaired",
    )
    assert close["match"]["score"] < exact["match"]["score"] == 100


def test_the_key_guards_the_sentences_but_not_the_page_that_asks_for_it():
    with serving(translator := scripted(), key="sesame") as server:
        assert server.get("/").status == 200 and server.get("/page/settings").json["keyRequired"]
        for key in (None, "wrong"):
            refused = server.post("/page/translate", q=[DOG], api_key=key, **DE_EN)
            # The page tells this refusal from the others by these words.
            assert refused.status == 403 and "API key" in refused.json["error"]
        assert translator.read == []
        assert sentences_of(server, DOG, api_key="sesame")[0]["text"] == "A dog sees the ball."


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"q": ["a" * 2_001]}, "the limit is 2,000"),
        ({"q": [1]}, "q: input should be a valid string"),
        ({"target": "fr"}, "de to fr is not supported"),
        ({"alternatives": 11}, "alternatives: input should be less"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(server, fields, reason):
    refused = server.post("/page/translate", **{"q": [DOG]} | DE_EN | fields)
    assert refused.status == 400 and reason in refused.json["error"]


def test_a_languages_direction_follows_its_script():
    directions = {"ar": "rtl", "he": "rtl", "dv": "rtl", "az-Arab": "rtl", "az": "auto", "tgt": "auto"}
    translator = scripted()
    with serving([ServedPair(translator, Direction("de", code), {}) for code in directions]) as server:
        targets = [pair["target"] for pair in server.get("/page/settings").json["pairs"]]
    assert {target["code"]: target["direction"] for target in targets} == directions


def test_every_file_is_served_under_the_policy_and_names_no_other_site(server):
    for file in FOLDER.iterdir():
        reply = server.get("/" if file.name == "index.html" else f"/page/{file.name}")
        policy = reply.headers["Content-Security-Policy"]
        assert reply.content == file.read_bytes()
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert not re.search(rb"https?://(?!www\.w3\.org/2000/svg)", reply.content)
    assert server.get("/page/..%2Fapp.py").status == 404
