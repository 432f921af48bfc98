import logging

import pytest

from tests.serve.helpers import DE_EN, pairs_of, serving
from tests.translate.helpers import scripted

KEY = "open+sesame"
ELSEWHERE = "https://elsewhere.example"


@pytest.mark.parametrize("key", ["", "open", KEY + "x", "é"])
def test_the_key_guards_every_route_that_reads_text(locked, key):
    assert locked.translate("Hund", api_key=key).status == 403
    assert locked.translate("Hund", {"Authorization": f"Bearer {key}"}).status == 403
    assert locked.translate("Hund", {"Authorization": f"Basic {key}"}).status == 403
    assert locked.get("/translate", q="Hund", langpair="de|en", key=key).json["responseStatus"] == 403
    assert locked.post("/detect", q="Hund", api_key=key).status == 403
    assert locked.upload("a.txt", b"Hund", api_key=key).status == 403


def test_the_key_may_be_a_field_or_a_token(locked):
    assert locked.translate("Hund", api_key=KEY).status == 200
    assert locked.translate("Hund", {"Authorization": f"Bearer {KEY}"}).status == 200
    assert locked.upload("a.txt", b"Hund", api_key=KEY).status == 200
    assert locked.translate("Hund", api_key=[KEY]).status == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:5000", "LOCALHOST.", "[::1]:5000", "127.0.0.2")),
        *((host, 403) for host in ("rebound.example:5000", "127.0.0.1.example", "localhost.example", "")),
        ("[", 400),
    ],
)
def test_a_keyless_server_answers_to_no_strangers_name(keyless, host, status):
    assert keyless.translate("Hund", {"Host": host}).status == status


def test_a_server_with_a_key_answers_to_any_name(locked):
    assert locked.translate("Hund", {"Host": "mt.example"}, api_key=KEY).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": ELSEWHERE},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},  # an image or a link
    ],
)
def test_another_sites_form_or_image_is_refused(keyless, headers):
    form = keyless.request("POST", "/translate", b"q=Hund&source=de&target=en", headers)
    assert form.status == keyless.get("/translate", headers, q="Hund", **DE_EN).status == 403
    assert "Access-Control-Allow-Origin" not in form.headers
    assert keyless.get("/docs", headers).status == 200


def test_the_servers_own_page_is_let_in(keyless):
    assert keyless.translate("Hund", {"Origin": keyless.url}).status == 200
    behind_a_proxy = {"Origin": "https://mt.example", "Sec-Fetch-Site": "same-origin"}
    assert keyless.translate("Hund", behind_a_proxy).status == 200


def test_an_allowed_site_and_name_are_let_in_and_no_other(keyless):
    site = {"Origin": ELSEWHERE, "Sec-Fetch-Site": "cross-site"}
    asking = site | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    assert keyless.request("OPTIONS", "/translate", None, asking).status == 403
    with serving(scripted(), origins=[ELSEWHERE], hosts={"mt.example"}) as server:
        preflight = server.request("OPTIONS", "/translate", None, asking)
        replies = preflight, server.translate("Hund", site), server.translate("Hund", site, target="fr")
        assert [reply.status for reply in replies] == [200, 200, 400]
        assert {reply.headers["Access-Control-Allow-Origin"] for reply in replies} == {ELSEWHERE}
        assert server.translate("Hund", site | {"Origin": f"{ELSEWHERE}.example"}).status == 403
        assert server.translate("Hund", {"Host": "MT.example:80"}).status == 200


@pytest.mark.parametrize(
    ("option", "is_gone"),
    [("memory", False), ("memory", True), ("glossary", False), ("glossary", True), ("corrections", False)],
)
def test_a_fault_in_the_servers_own_file_is_named_only_in_its_log(tmp_path, caplog, option, is_gone):
    unit = '<tu><tuv xml:lang="de"><seg>Hut</seg></tuv><tuv xml:lang="en"><seg>cap</seg></tuv></tu>'
    (file := tmp_path / "private.tmx").write_text(sound := f"<tmx><body>{unit}</body></tmx>")
    options = {"corrections": tmp_path / "new.tmx", option: [file] if option == "memory" else file}
    text, pair = "Ein Geheimnis. Ein Hund.", {"source": "de", "target": "en"}
    with serving(pairs_of(scripted(), **options)) as server:
        file.unlink() if is_gone else file.write_text("<tmx><body>")
        replies = [
            server.translate(text),
            server.translate(f"<p>{text}</p>", format="html"),
            server.post("/page/translate", q=[text], **pair),
            server.upload("a.txt", text.encode()),
            server.upload("a.json", f'{{"key": "{text}"}}'.encode()),
            server.suggest(text, "A secret. A dog."),
        ]
        apy = server.get("/translate", q=text, langpair="de|en")
        assert {reply.status for reply in replies} == {apy.json["responseStatus"]} == {500}
        assert not any(b"private" in reply.content for reply in (*replies, apy))
        assert sum(str(file) in message for message in caplog.messages) == len(replies) + 1
        assert "Geheimnis" not in caplog.text
        file.write_text(sound)
        assert server.translate("Hut").json["translatedText"] == "cap"


def test_a_failure_is_logged_without_the_text(caplog):
    (pair,), text = pairs_of(scripted()), "Geheimnis"
    pair.texts = pair.texts._replace(prepare=lambda lines, _: int(lines[0]))
    with caplog.at_level(logging.INFO, "nmt.serve"), serving([pair]) as server:
        assert server.translate(text).status == 500
        assert server.get("/translate", q=text, langpair="de|en").json["responseStatus"] == 500
        assert server.get(f"/{text}").status == server.get(f"/download_file/{text}").status == 404
    assert "ValueError" in caplog.text and "GET /translate 500" in caplog.text and text not in caplog.text
