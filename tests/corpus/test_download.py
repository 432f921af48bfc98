import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nmt.config.schema import Download
from nmt.corpus.download import cache_path, fetch
from nmt.errors import UsageError
from tests.data.helpers import surveyed

CONTENT = gzip.compress(b"yes\tja\nno\tnein\n")
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "once" in self.path and len(self.server.requests) > 1:
            self.path = "/whole"
        if "missing" in self.path:
            self.send_error(404)
        elif "busy" in self.path:
            self.send_error(503)
        elif "silent" not in self.path:
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:5] if "cut" in self.path else CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("nmt.corpus.download.RETRY_SECONDS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once_and_keeps_its_name(server):
    corpus = {"files": [{"url": f"{server.url}/talks.en-de.tsv.gz?raw=true", "sha256": SHA256.upper()}]}
    assert surveyed(corpus).langs == surveyed(corpus).langs == ("en", "de")
    assert len(server.requests) == 1


def test_a_wrong_checksum_is_refused_and_nothing_is_kept(server, tmp_path):
    with pytest.raises(UsageError, match=f"has the SHA-256 {SHA256}, not 0+"):
        fetch(Download(url=f"{server.url}/a.gz", sha256="0" * 64))
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize("fault", ["missing", "silent", "cut", "busy"])
def test_a_failed_download_says_where_to_put_the_file_which_is_then_used(server, fault):
    download = Download(url=f"{server.url}/{fault}.gz", sha256=SHA256)
    with pytest.raises(UsageError, match="cannot download") as error:
        fetch(download)
    path = cache_path(download)
    assert str(error.value).endswith(f"put it at {path}")
    path.write_bytes(CONTENT)
    assert fetch(download) == path
    assert len(server.requests) == (1 if fault == "missing" else 3)


@pytest.mark.parametrize("fault", ["silent", "cut", "busy"])
def test_a_fault_that_passes_is_tried_again(server, fault):
    assert fetch(Download(url=f"{server.url}/{fault}-once.gz", sha256=SHA256)).read_bytes() == CONTENT
    assert len(server.requests) == 2


def test_an_address_is_sent_as_a_browser_sends_it(server):
    fetch(Download(url=f"{server.url}/Über uns%2B/a.gz?x=é&y=1", sha256=SHA256))
    assert server.requests == ["/%C3%9Cber%20uns%2B/a.gz?x=%C3%A9&y=1"]


def test_a_damaged_file_in_the_cache_is_fetched_again(server, caplog):
    download = Download(url=f"{server.url}/a.gz", sha256=SHA256)
    fetch(download).write_bytes(b"damaged")
    assert fetch(download).read_bytes() == CONTENT
    assert "does not have the SHA-256" in caplog.text


def test_only_web_addresses_are_fetched(server, tmp_path):
    (tmp_path / "a.gz").write_bytes(CONTENT)
    with pytest.raises(UsageError, match="must start with http"):
        fetch(Download(url=(tmp_path / "a.gz").as_uri(), sha256=SHA256))
