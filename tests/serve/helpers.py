"""A real server on a free port of 127.0.0.1, in a thread, and a client for it."""

import http.client
import json
import threading
import time
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode
from xml.etree import ElementTree

from nmt.serve.batching import BatchQueue
from nmt.serve.connections import listen, new_server
from nmt.serve.guard import Access
from nmt.serve.limits import ServerLimits
from nmt.serve.pairs import ServedPair, directions_of
from nmt.serve.service import Service

DE_EN = {"source": "de", "target": "en"}
PATIENCE = 60  # seconds; only a failing test waits so long


class Reply(NamedTuple):
    status: int
    headers: Any
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class Client:
    def __init__(self, port, service=None):
        self.port, self.url, self.service = port, f"http://127.0.0.1:{port}", service

    def start(self, method, path, body=None, headers=()):
        """Sends a request, and leaves its answer to `finish`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path.removeprefix(self.url), body, dict(headers))
        return connection

    def request(self, method, path, body=None, headers=()):
        return finish(self.start(method, path, body, headers))

    def get(self, path, headers=(), **query):
        return self.request("GET", f"{path}?{urlencode(query)}" if query else path, None, headers)

    def start_post(self, path, headers=(), **fields):
        return self.start(
            "POST", path, json.dumps(fields), {"Content-Type": "application/json", **dict(headers)}
        )

    def post(self, path, headers=(), **fields):
        return finish(self.start_post(path, headers, **fields))

    def translate(self, q, headers=(), **fields):
        return self.post("/translate", headers, q=q, **DE_EN | fields)

    def suggest(self, q, s, headers=(), **fields):
        return self.post("/suggest", headers, q=q, s=s, **DE_EN | fields)

    def start_upload(self, name, content, **fields):
        parts = [(f'name="{field}"', value.encode()) for field, value in (DE_EN | fields).items()]
        parts.append((f'name="file"; filename="{name}"', content))
        heads = "--edge\r\nContent-Disposition: form-data; {}\r\n\r\n"
        body = b"".join(heads.format(head).encode() + value + b"\r\n" for head, value in parts)
        headers = {"Content-Type": "multipart/form-data; boundary=edge"}
        return self.start("POST", "/translate_file", body + b"--edge--\r\n", headers)

    def upload(self, name, content, **fields):
        return finish(self.start_upload(name, content, **fields))


def finish(connection):
    try:
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def pairs_of(*translators, **options):
    return [ServedPair(each, way, options) for each in translators for way in directions_of(each, "model")]


@contextmanager
def serving(served, key=None, hosts=(), origins=(), is_shared=False, batch=32, port=0, **limits):
    """`served` is a translator, or a list of pairs."""
    pairs = served if isinstance(served, list) else pairs_of(served)
    service = Service(
        pairs, BatchQueue(1, batch), Access(key, hosts, origins, is_shared), ServerLimits(**limits)
    )
    server = new_server(service)
    with listen("127.0.0.1", port) as listener:
        client = Client(listener.getsockname()[1], service)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield client
        finally:
            wait_until(lambda: server.started)
            server.should_exit = True
            thread.join(PATIENCE)
            service.close()


class Gate:
    """Holds a pair's searches until it is opened, and lists the number of sentences in each."""

    def __init__(self, pair):
        self.batches, self._passes = [], threading.Semaphore(0)

        def held(search, prepared):
            self.batches.append(len(prepared))
            assert self._passes.acquire(timeout=2 * PATIENCE)  # else a failed search could end a test's wait
            search(prepared)

        pair.texts, pair.passages = (
            each._replace(search=partial(held, each.search)) for each in (pair.texts, pair.passages)
        )

    def open(self, batches=10_000):
        self._passes.release(batches)


def units_in(path):
    """Read by another parser than the project's own."""
    return [tuple(seg.text for seg in unit.iter("seg")) for unit in ElementTree.parse(path).iter("tu")]


def numbered(count):
    """Lines that differ, since a request's equal lines are translated once."""
    return [f"Ein Hund sieht den Ball und {number} Bälle." for number in range(count)]
