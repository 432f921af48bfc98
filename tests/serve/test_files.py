from tests.serve.helpers import serving, wait_until
from tests.translate.helpers import scripted

PAGE = "<p>Ein Mädchen trägt den Hut.</p><script>alert(1)</script>"


def test_a_document_comes_back_under_a_new_name_each_time_and_never_as_a_page(keyless):
    first, second = (keyless.upload("../ä.html", PAGE.encode(), source="auto").json for _ in range(2))
    folder, _, name = first["translatedFileUrl"].rpartition("/")
    assert first != second and folder == f"{keyless.url}/download_file" and len(name) == 32 + len(".html")
    reply = keyless.get(first["translatedFileUrl"])
    assert reply.content == b"<p>A girl carries the hat.</p><script>alert(1)</script>"
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%A4.en.html"
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert (
        reply.headers["X-Content-Type-Options"] == "nosniff" and reply.headers["Cache-Control"] == "no-store"
    )


def test_a_bad_file_is_refused_with_its_cause(keyless):
    latin = "Ein Hund.\nEin Mädchen.".encode("cp1252")
    for reply, reason in (
        (keyless.upload("a.pdf", b"%PDF"), ".docx"),
        (keyless.upload("a.docx", b"PK"), "a.docx"),
        (keyless.upload("a.txt", latin), "a.txt, line 2: not utf-8 text; name its encoding with the field"),
        (keyless.upload("a.txt", latin, encoding="none"), "unknown"),
        (keyless.upload("a.txt", b"A woman hears the street.", source="auto"), "no served source language"),
        (keyless.post("/translate_file", file="a.txt", source="de", target="en"), "missing file"),
    ):
        assert reply.status == 400 and reason in reply.json["error"]
    assert (
        b"girl"
        in keyless.get(keyless.upload("a.txt", latin, encoding="cp1252").json["translatedFileUrl"]).content
    )
    assert keyless.service.documents == 0


def test_downloads_are_bounded_and_expire():
    with serving(scripted(), download_bytes=3_000) as server:
        assert [server.upload("a.txt", b"Ein Hund.").status for _ in range(2)] == [200, 429]
    with serving(scripted(), download_bytes=3_000, download_seconds=0.01) as server:
        for _ in range(2):
            url = server.upload("a.txt", b"Ein Hund.").json["translatedFileUrl"]
            wait_until(lambda url=url: server.get(url).status == 404)
