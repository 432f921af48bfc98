"""Limits, load and clients that leave, on a real server whose model waits at a gate."""

import socket
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlencode

import pytest
from uvicorn.protocols.http import httptools_impl

from nmt.serve import batching
from tests.serve.helpers import DE_EN, PATIENCE, Gate, finish, numbered, pairs_of, serving, wait_until
from tests.translate.helpers import scripted

HEAD = b"POST /translate HTTP/1.1\r\nHost: localhost\r\n"


@contextmanager
def gated(**settings):
    pairs = pairs_of(scripted())
    gate = Gate(pairs[0])
    with serving(pairs, **settings) as server:
        try:
            yield server, gate
        finally:
            gate.open()


def connected(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    connection.sendall(sent)
    return connection


def read_until(connection, end):
    received = b""
    while end not in received:
        received += (more := connection.recv(65_536))
        assert more, received
    return received


def test_a_request_at_its_limits_is_served_and_one_past_them_is_refused():
    with serving(scripted(), characters=20, texts=2, file_bytes=50, document_characters=30) as server:
        assert (
            server.translate(["a" * 10] * 2).status
            == server.upload("a.txt", b"Hund".ljust(50, b"\n")).status
            == 200
        )
        for reply, reason in (
            (server.translate(["a" * 10, "a" * 11]), "21 characters, and the limit is 20"),
            (server.translate([""] * 3), "3 texts, and the limit is 2"),
            (server.post("/detect", q="a" * 21), "the limit is 20"),
            (server.upload("a.txt", b"\n" * 51), "limit of 50 bytes"),
            (server.upload("a.txt", b"\n" * 20_000), "limit of 50 bytes"),
            (server.upload("a.txt", b"a" * 31), "limit of 30 characters"),
        ):
            assert reply.status == 400 and reason in reply.json["error"]
        assert server.get("/translate", q="a" * 21, langpair="de|en").json["responseStatus"] == 400


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (HEAD + b"Content-Length: 2000001\r\n\r\n", b"limit of 2,000,000 bytes"),
        (
            HEAD + b"Transfer-Encoding: chunked\r\n\r\n1e8481\r\n" + b"a" * 2_000_001,
            b"limit of 2,000,000 bytes",
        ),
        (b"GET /translate?q=" + b"a" * 64_000, b"limit of 64,000 bytes"),
        (HEAD + b"Cookie: " + b"a" * 64_000 + b"\r\n\r\n", b"limit of 64,000 bytes"),
        (HEAD + b"Transfer-Encoding: chunked\r\n\r\n0\r\nX: " + b"a" * 400_000, b"limit of 64,000 bytes"),
        (b"\x16\x03\x01", b"Invalid HTTP"),
    ],
    ids=["announced", "chunked", "address", "header", "trailer", "TLS"],
)
def test_too_much_is_refused_before_it_has_all_arrived(keyless, sent, reason):
    with connected(keyless, sent) as connection:
        assert read_until(connection, reason).startswith(b"HTTP/1.1 400")


def test_requests_may_come_in_pieces_or_on_each_others_heels(keyless):
    body = b"q=Ein+Hund.&langpair=de|en"
    request = HEAD + b"Content-Length: %d\r\n\r\n" % len(body) + body
    with connected(keyless) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for cut in range(len(HEAD) + 16, len(request), 2):
            connection.sendall(request[:cut])
            keyless.get("/health")  # by now the server has read that part
            connection.sendall(request[cut:])
            assert b"A dog." in read_until(connection, b":200}")
        connection.sendall(request + request.replace(b"Hund", b"Mann"))
        assert b"A dog." in read_until(connection, b"A man.")


def test_a_request_that_stalls_loses_its_connection():
    with serving(scripted(), arrival_seconds=0.05) as server:
        for sent in (b"", HEAD, HEAD + b"Content-Length: 5\r\n\r\nq", b"\r\n"):
            with connected(server, sent) as connection:
                assert connection.recv(1) == b""


def test_connections_and_bodies_in_hand_are_bounded():
    with serving(scripted(), connections=1) as server, connected(server):
        assert server.get("/health").status == 429
    with gated(held_bytes=30_000) as (server, gate):
        held = server.start_post("/translate", q="Ein Hund.", padding=" " * 20_000, **DE_EN)
        wait_until(lambda: gate.batches)
        assert server.post("/detect", q="Hund", padding=" " * 20_000).status == 429
        assert server.post("/detect", q="Hund").status == 200
        gate.open()
        assert finish(held).status == 200
        wait_until(lambda: server.post("/detect", q="Hund", padding=" " * 20_000).status == 200)


def test_a_full_queue_refuses_without_waiting_for_the_model_and_recovers():
    long = "Ein Hund." + " " * 600
    with gated(requests=3, queued_characters=1000, documents=1) as (server, gate):
        held = [server.start_post("/translate", q=long, **DE_EN), server.start_upload("a.txt", b"Ein Hund.")]
        wait_until(lambda: (server.service.requests, server.service.documents) == (1, 1))
        assert server.translate(long).status == server.upload("b.txt", b"Hund").status == 429
        held += [server.start_post("/translate", q="Ein Hund.", **DE_EN) for _ in range(2)]
        wait_until(lambda: server.get("/health").json["requests"] == 3)
        refused = server.translate("Ein Hund.")
        assert (refused.status, refused.headers["Retry-After"], list(refused.json)) == (429, "1", ["error"])
        assert server.get("/translate", q="Hund", langpair="de|en").json["responseStatus"] == 429
        gate.open()
        assert [finish(each).status for each in held] == [200] * 4
        assert server.translate(long).status == 200


def test_a_slow_model_takes_on_no_more_than_it_can_start_in_time(monkeypatch):
    monkeypatch.setattr(batching, "perf_counter", count(step=3).__next__)  # each batch takes 3 s
    lines = [f"{line:<64}" for line in numbered(200)]  # 10 are a batch
    with gated(batch=10) as (server, gate):
        gate.open(20)
        assert server.translate(lines).status == 200
        held = []
        for q in (lines, lines[:10], lines[:10]):  # the long one counts as one turn
            held.append(server.start_post("/translate", q=q, **DE_EN))
            wait_until(lambda: server.service.requests == len(held) and len(gate.batches) == 21)
        refused = server.translate(lines[:10])
        assert refused.status == 429 and "queue is 9 s long" in refused.json["error"]
        held.append(server.start_post("/translate", q="Ein Hund.", **DE_EN))
        wait_until(lambda: server.service.requests == 4)
        held.append(server.start_post("/translate", {"User-Agent": "Weblate/5.14"}, q=lines[:10], **DE_EN))
        wait_until(lambda: server.service.requests == 5)
        gate.open()
        assert [finish(each).status for each in held] == [200] * 5
        assert server.translate(lines[:10]).status == 200


def start_long(server, kind):
    lines = numbered(60)
    if kind == "file":
        return server.start_upload("a.txt", "\n\n".join(lines).encode())
    q = {"list": lines, "line": " ".join(lines), "html": "<p>".join(lines)}[kind]
    return server.start_post("/translate", q=q, format="html" if kind == "html" else "text", **DE_EN)


@pytest.mark.parametrize("kind", ["list", "line", "html", "file"])
def test_a_long_request_lets_a_short_one_pass_and_ends_when_its_client_leaves(kind):
    with gated(batch=2) as (server, gate):
        service, long = server.service, start_long(server, kind)
        wait_until(lambda: gate.batches)
        short = server.start_post("/translate", q="Ein Hund.", **DE_EN)
        wait_until(lambda: service.requests + service.documents == 2)
        gate.open(3)
        assert finish(short).json == {"translatedText": "A dog."}
        long.close()
        wait_until(lambda: service.requests + service.documents + service.characters == 0)
        gate.open()
        assert server.translate("Eine Frau.").json == {"translatedText": "A woman."}
    assert sum(gate.batches) <= 8


def test_a_client_that_leaves_after_a_large_body_is_noticed(monkeypatch):
    """uvicorn stops reading once its buffer is over this mark, as it often is at a large body's end."""
    monkeypatch.setattr(httptools_impl, "HIGH_WATER_LIMIT", 0)
    body = urlencode({"q": "\n".join(numbered(60)), **DE_EN}).encode()
    with gated(batch=2) as (server, gate):
        head = HEAD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        with connected(server, head) as connection:
            read_until(connection, b"Continue\r\n\r\n")  # now it waits for the body
            connection.sendall(body)
            wait_until(lambda: gate.batches)
        wait_until(lambda: server.service.requests == 0)
    assert len(gate.batches) == 1
