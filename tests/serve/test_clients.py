"""The real Python client, and the requests that OmegaT's and Weblate's sources build."""

import base64
from urllib.error import HTTPError
from urllib.parse import quote_plus

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt.serve.pairs import ServedPair
from nmt.text.directions import Direction
from tests.serve.helpers import serving
from tests.translate.helpers import scripted

KEY = "open+sesame"


def omegat(server, text, pair="de|en", key=KEY):
    """It escapes only the text, and reads a body only from HTTP 200."""
    reply = server.get(f"/translate?q={quote_plus(text)}&markUnknown=no&langpair={pair}&key={key}")
    assert reply.status == 200
    return reply.json


def test_libretranslatepy_translates_detects_and_lists(locked):
    client = LibreTranslateAPI(locked.url, KEY)
    assert client.translate("Ein Mädchen trägt den Hut.", "de", "en") == "A girl carries the hat."
    assert client.translate("Ein Hund sieht den Ball.", "auto", "en") == "A dog sees the ball."
    assert client.detect("Ein Hund sieht den Ball.") == [{"confidence": 100, "language": "de"}]
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]


def test_libretranslatepy_sees_a_wrong_key_and_a_request_that_is_too_large(locked):
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(locked.url, "wrong").translate("Ein Hund.", "de", "en")
    with pytest.raises(HTTPError, match="400") as refused:  # and not a broken pipe
        LibreTranslateAPI(locked.url, KEY).translate("a" * 9_000_000, "de", "en")
    assert b"limit of 2,000,000 bytes" in refused.value.read()


@pytest.mark.parametrize("pair", ["de|en", "de|en_US", "deu|eng"])
def test_omegat_gets_its_translation_with_its_tags(locked, pair):
    assert omegat(locked, "Ein <g0>Mädchen</g0> trägt den Hut.", pair) == {
        "responseData": {"translatedText": "A <g0>girl</g0> carries the hat."},
        "responseDetails": None,
        "responseStatus": 200,
    }


def test_omegat_can_show_why_it_was_refused(locked):
    unserved, keyless = omegat(locked, "Hund", "de|pt_BR"), omegat(locked, "Hund", key="")
    assert unserved["responseStatus"] == 400 and "has de to en" in unserved["responseDetails"]
    assert keyless["responseStatus"] == 403 and "needs an API key" in keyless["responseDetails"]


def test_weblates_apy_connector_tests_the_first_pair_with_the_key_in_its_url(locked):
    headers = {"Authorization": "Basic " + base64.b64encode(f"nmt:{KEY}".encode()).decode()}
    headers |= {"Referer": "https://weblate.example/", "Accept": "application/json; charset=utf-8"}
    listed = locked.get("/listPairs", headers).json
    assert listed["responseStatus"] == 200
    pair = "{sourceLanguage}|{targetLanguage}".format(**listed["responseData"][0])
    for text, expected in (("test", "test"), ("Ein Hund sieht [X15X].", "A dog sees [X15X].")):
        reply = locked.get("/translate", headers, langpair=pair, q=text, markUnknown="no").json
        assert (reply["responseStatus"], reply["responseData"]["translatedText"]) == (200, expected)


def test_weblates_libretranslate_connector_sends_lists_and_may_have_no_key(keyless):
    headers = {"Referer": "https://weblate.example/"}
    assert {"de", "en"} <= {each["code"] for each in keyless.get("/languages", headers).json}
    texts = [f"Ein Hund sieht [X{number}X]." for number in range(20)]
    assert keyless.translate(texts, headers, api_key="").json == {
        "translatedText": [f"A dog sees [X{number}X]." for number in range(20)]
    }


def test_weblate_finds_a_regions_code_as_it_spells_it():
    with serving([ServedPair(scripted(), Direction("de", "en-GB"), {})]) as server:
        assert server.get("/listPairs").json["responseData"] == [
            {"sourceLanguage": "de", "targetLanguage": "en_GB"}
        ]
        assert server.get("/languages").json[1]["name"] == "English (United Kingdom)"


def test_a_java_client_that_offers_http2_keeps_its_body(keyless):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAAAAIAAAAB"}
    assert keyless.translate("Ein Hund.", offer).json == {"translatedText": "A dog."}
