import re

import pytest

from nmt.serve.app import ROUTES
from nmt.serve.pairs import ServedPair
from nmt.text.directions import Direction
from tests.serve.helpers import DE_EN, pairs_of, serving
from tests.translate.helpers import PAIRS, copying, scripted

JSON = {"Content-Type": "application/json"}
DOG = "Ein Hund sieht den Ball."


def test_json_a_form_a_multipart_form_and_a_query_are_alike(keyless):
    expected = {"translatedText": "A girl."}
    assert keyless.translate("Ein Mädchen.", format=None).json == expected
    assert keyless.get("/translate", q="Ein Mädchen.", alternatives="", **DE_EN).json == expected
    assert (
        keyless.request("POST", "/translate?source=DE", "q=Ein Mädchen.&target=en".encode()).json == expected
    )
    body = '--b\r\nContent-Disposition: form-data; name="q"\r\n\r\nEin Mädchen.\r\n--b--\r\n'.encode()
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert keyless.request("POST", "/translate?source=de&target=en", body, headers).json == expected


def test_line_ends_and_the_order_of_a_list_stay(keyless):
    texts = ["Ein Hund.\r\n\r\n  Eine Frau.\rEin Hund.\n", "", DOG, "Ein Hund."]
    expected = ["A dog.\r\n\r\n  A woman.\rA dog.\n", "", "A dog sees the ball.", "A dog."]
    assert keyless.translate(texts).json == {"translatedText": expected}
    assert keyless.translate([]).json == {"translatedText": []}


def test_html_keeps_its_markup_and_has_no_alternatives(keyless):
    page = '<p title="Ein Hund.">Eine\n<b>Frau</b> sieht den Ball.</p><p translate="no">Ein Hund.</p>'
    reply = keyless.translate([page], format="html", alternatives=2).json
    assert reply["alternatives"] == [[]]
    assert reply["translatedText"][0].split() == (
        '<p title="A dog.">A <b>woman</b> sees the ball.</p><p translate="no">Ein Hund.</p>'.split()
    )


def test_auto_picks_the_model_and_leaves_the_target_language_alone():
    back = scripted(copying, pairs=[pair[::-1] for pair in PAIRS], langs=("en", "de"))
    with serving(pairs_of(back, scripted())) as server:
        assert server.translate([DOG], source="auto").json == {
            "translatedText": ["A dog sees the ball."],
            "detectedLanguage": [{"confidence": 100, "language": "de"}],
        }
        assert server.translate("A woman hears the street.", source="auto").json == {
            "translatedText": "A woman hears the street.",
            "detectedLanguage": {"confidence": 100, "language": "en"},
        }
        assert server.translate("123", source="auto").json["detectedLanguage"]["confidence"] == 0
        assert server.translate(DOG, source="auto", target="fr").status == 400
        assert server.translate(DOG, source="auto", target="de").json["translatedText"] == DOG
        assert "already" in server.upload("a.txt", b"A woman hears the street.", source="auto").json["error"]
    assert not back.read


def test_detection_doubts_what_is_in_no_source_language_and_ignores_markup(keyless):
    def confidence(text):
        return keyless.post("/detect", q=text).json[0]["confidence"]

    assert confidence("A woman hears the street.") == confidence("Собака видит мяч.") == 0
    assert confidence(f'<a href="the/street/and/the/house" class="woman carries the hat">{DOG}</a>') == 100


@pytest.mark.parametrize(
    ("body", "headers", "reason"),
    [
        (b'{"source": "de", "target": "en"}', JSON, "missing q parameter"),
        (b'{"q": "a", "target": "en"}', JSON, "missing source parameter"),
        (b'{"q": ["a", 1], "source": "de", "target": "en"}', JSON, "q: input should be a valid string"),
        (b'{"q": "a", "source": "de", "target": "fr"}', JSON, "de to fr is not supported"),
        (b'{"q": "\\ud800", "source": "de", "target": "en"}', JSON, "cannot be read"),
        (b'{"q": "a"', JSON, "cannot be read"),
        (b'["q"]', JSON, "no JSON object"),
        (b"[" * 60_000, JSON, "cannot be read"),
        (b'{"q": "a"}', {}, "Content-Type: application/json"),
        (b'{"q": "a"}', {"Content-Type": "text/plain"}, "Content-Type must be"),
        (b"q=M%E4dchen&source=de&target=en", {}, "not UTF-8"),
        (b"q=a&q=b&source=de&target=en", {}, "given twice"),
        (b"q=a&source=de&target=en&format=pdf", {}, "'text' or 'html'"),
        (b"q=a&source=de&target=en&alternatives=11", {}, "less than or equal to 10"),
        (b"a&" * 40, {}, "over 32 fields"),
        (b"--b\r\n", {"Content-Type": "multipart/form-data; boundary=b"}, "before its last boundary"),
        (b"--b\r\n", {"Content-Type": "multipart/form-data"}, "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_what_is_wrong(keyless, body, headers, reason):
    reply = keyless.request("POST", "/translate", body, headers)
    assert reply.status == 400 and reason in reply.json["error"]


def test_apy_is_told_apart_in_a_form_too(keyless):
    assert keyless.request("POST", "/translate", b"q=Ein+Hund.&langpair=de|en").json["responseData"] == {
        "translatedText": "A dog."
    }
    reply = keyless.request("POST", "/translate", b"q=Hund&langpair=de-en")
    assert (reply.status, reply.json["responseStatus"]) == (200, 400) and "error" not in reply.json


def test_the_settings_state_the_limits_and_the_key(keyless, locked):
    settings = keyless.get("/frontend/settings").json
    assert settings["charLimit"] == 100_000 and ".docx" in settings["supportedFilesFormat"]
    assert settings["language"]["target"] == {"code": "en", "name": "English"}
    assert not settings["keyRequired"] and locked.get("/frontend/settings").json["keyRequired"]
    assert locked.get("/health").json["status"] == "ok"


def test_openapi_describes_the_routes_and_their_answers(keyless):
    paths = keyless.get("/openapi.json").json["paths"]
    modules = {f"nmt.serve.{name}" for name in ("app", "files", "protocols", "suggestions")}
    assert set(paths) == {route.path for route in ROUTES if route.endpoint.__module__ in modules}
    answers = {
        path: keyless.get(path) for path in ("/languages", "/listPairs", "/frontend/settings", "/health")
    }
    answers["/translate"] = keyless.get("/translate", q=DOG, langpair="de|en")
    for path, reply in answers.items():
        assert fits(reply.json, paths[path]["get"]), path
    for q in (DOG, [DOG]):
        assert fits(keyless.translate(q, source="auto", alternatives=1).json, paths["/translate"]["post"])
    assert fits(keyless.post("/detect", q=DOG).json, paths["/detect"]["post"])
    assert not fits(answers["/health"].json, paths["/listPairs"]["get"])


def fits(value, schema):
    if "responses" in schema:
        return fits(value, schema["responses"]["200"]["content"]["application/json"]["schema"])
    if "anyOf" in schema:
        return any(fits(value, each) for each in schema["anyOf"])
    kinds = {
        dict: "object",
        list: "array",
        str: "string",
        int: "integer",
        bool: "boolean",
        type(None): "null",
    }
    if kinds[type(value)] not in schema["type"]:
        return False
    if isinstance(value, dict):
        is_listed = set(schema["required"]) <= set(value) <= set(schema["properties"])
        return is_listed and all(fits(inner, schema["properties"][name]) for name, inner in value.items())
    return not isinstance(value, list) or all(fits(item, schema["items"]) for item in value)


def test_the_openapi_page_loads_nothing_and_keeps_names_as_text():
    with serving([ServedPair(scripted(), Direction("de", '"><img>'), {})], key="sesame") as server:
        reply = server.get("/docs")
    page = reply.content.decode()
    assert "POST /translate_file" in page and 'type="password"' in page and "sesame" not in page
    assert not re.search(r"//|<script|<link|<img|url\(|@import", page)
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'")
