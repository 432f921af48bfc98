"""What every request passes: access, the limits on bodies, errors and the log."""

import asyncio
import base64
import hmac
import logging
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmt.serve.fields import Fields
from nmt.serve.limits import ServerLimits
from nmt.serve.refusals import Refusal, busy, dialect_of, failure
from nmt.text.lines import escaped

log = logging.getLogger(__name__)

FILE_PATH = "/translate_file"
WATCHED = "watched"  # in a scope: the tasks that its connection takes out and cancels when it is lost
FORM_BYTES = 10_000  # around a file
SAFE_HEADERS = {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
}
LINKABLE = ("/", "/docs")  # a link on any site may open these
PROXY_HEADER = re.compile(r"via|(x-)?(original-)?forwarded.*|.*-(real|client|connecting)-ip")


class Access(NamedTuple):
    """The key, and what keeps other web sites from using a visitor's browser on the server."""

    key: str | None = None
    hosts: Collection[str] = ()  # names, in lower case
    origins: Collection[str] = ()
    is_shared: bool = False  # it listens on another address than loopback, or has been given other names

    def trusts(self, headers: Iterable[str]) -> bool:
        """Whether a client that has passed the checks may save corrections, and read the memory."""
        is_open = self.is_shared or self.origins or any(map(PROXY_HEADER.fullmatch, headers))
        return self.key is not None or not is_open

    def check_key(self, headers: Headers, fields: Fields) -> None:
        if self.key is None:
            return
        offered = [key for key in _offered_keys(headers, fields) if key]
        if not any(hmac.compare_digest(key.encode(), self.key.encode()) for key in offered):
            raise Refusal(403, "Invalid API key" if offered else "This server needs an API key")

    def check_host(self, headers: Headers) -> None:
        """Any site can point a name of its own at this machine (DNS rebinding). It cannot know a key."""
        try:
            name = (urlsplit("//" + headers.get("host", "localhost")).hostname or "").removesuffix(".")
        except ValueError:
            raise Refusal(400, "Invalid request: its Host header names no host") from None
        if self.key is None and name != "localhost" and name not in self.hosts and not _is_address(name):
            raise Refusal(
                403, f"This server does not answer to that name; start it with --allow-host {name[:253]}"
            )

    def check_origin(self, headers: Headers, method: str, path: str) -> None:
        """A browser sends a form or an image's request to any site without asking first."""
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        if site in ("same-origin", "none") or "*" in self.origins or (method == "GET" and path in LINKABLE):
            return
        # Sec-Fetch-Site comes only to localhost and over HTTPS. Referer tells nothing, as Weblate sends one.
        is_own = not origin or origin.partition("://")[2] == headers.get("host")
        if origin not in self.origins and (site or not is_own):
            raise Refusal(403, "Requests from other web sites are refused; see --allow-origin")


def _offered_keys(headers: Headers, fields: Fields) -> Iterator[str]:
    """OmegaT does not escape its key, so `+` arrives as a space. Weblate's APy form has only an address."""
    for name in ("api_key", "key"):
        if isinstance(key := fields.get(name), str):
            yield from (key.strip(), key.replace(" ", "+"))
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield credentials.strip()
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(credentials).decode().partition(":")[2]


def _is_address(name: str) -> bool:
    try:
        return name == "127.0.0.1" or ip_address(name) is not None
    except ValueError:
        return False


class Exchange:
    """One request and its answer."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self.chunks: list[bytes] = []
        self.size = 0  # of the body so far
        self.has_arrived = self.has_left = False
        self.status: int | None = None

    async def read_chunk(self) -> bytes:
        message = await self._receive()
        self.has_left = message["type"] == "http.disconnect"
        self.has_arrived = not message.get("more_body")
        return message.get("body", b"")

    async def replay(self) -> Message:
        """The whole body, for the routes."""
        body, self.chunks = b"".join(self.chunks), []
        return {"type": "http.request", "body": body}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status, own = message["status"], dict(message["headers"])
            message["headers"] = [*message["headers"], *(h for h in SAFE_HEADERS.items() if h[0] not in own)]
        await self._send(message)

    async def refuse(self, refusal: Refusal) -> None:
        """Many clients read nothing until they have sent all, and would see only a broken connection."""
        response = refusal.response(dialect_of(self.scope))
        status, headers = response.status_code, response.raw_headers
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        self.status = refusal.status
        await self.send(
            {"type": "http.response.body", "body": response.body, "more_body": not self.has_arrived}
        )
        if not self.has_arrived:
            while not self.has_arrived:
                await self.read_chunk()
            await self.send({"type": "http.response.body"})


class Guard:
    def __init__(self, app: ASGIApp, access: Access, limits: ServerLimits, paths: Collection[str]) -> None:
        self._app, self._access, self._limits, self._paths = app, access, limits, paths
        self._held = 0  # bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, start = Exchange(scope, receive, send), time.perf_counter()
        try:
            refusal = await self._answer(exchange)
        finally:
            self._held -= exchange.size
            exchange.chunks.clear()
        if refusal and exchange.status is None:
            await exchange.refuse(refusal)
        if log.isEnabledFor(logging.INFO):
            self._log(exchange, time.perf_counter() - start)

    def _log(self, exchange: Exchange, seconds: float) -> None:
        """Only the name of a known route: a query holds text and keys, and a download's name is its key."""
        scope = exchange.scope
        whole, first = scope["path"], "/".join(scope["path"].split("/")[:2])
        route = whole if whole in self._paths else first if first in self._paths else "-"
        client = (scope.get("client") or "-")[0]  # a proxy's header may have set it
        status = exchange.status or "left"
        log.info(f"{escaped(client[:45])} {scope['method']} {route} {status} {1000 * seconds:.0f} ms")

    async def _answer(self, exchange: Exchange) -> Refusal | None:
        scope, headers = exchange.scope, Headers(scope=exchange.scope)
        try:
            self._access.check_host(headers)
            self._access.check_origin(headers, scope["method"], scope["path"])
            await self._read_body(exchange, int(headers.get("content-length", 0)))
            if not exchange.has_left:
                await self._run_watched(exchange)
        except Refusal as refusal:
            return Refusal(refusal.status, refusal.message)  # without the frames, which hold the body
        except Exception as error:
            return failure(error)
        return None

    async def _read_body(self, exchange: Exchange, announced: int) -> None:
        is_file = exchange.scope["path"] == FILE_PATH
        most = self._limits.file_bytes if is_file else self._limits.body_bytes
        while max(announced, exchange.size) <= (most + FORM_BYTES if is_file else most):
            if exchange.has_arrived:
                return
            exchange.chunks.append(chunk := await exchange.read_chunk())
            exchange.size += len(chunk)
            self._held += len(chunk)
            if self._held > self._limits.held_bytes and exchange.size > FORM_BYTES:
                raise busy("it is receiving too much at once")
        what = "file" if is_file else "request"
        raise Refusal(400, f"The {what} is larger than the limit of {most:,} bytes.")

    async def _run_watched(self, exchange: Exchange) -> None:
        task, watched = asyncio.current_task(), exchange.scope[WATCHED]
        assert task
        watched.add(task)
        try:
            await self._app(exchange.scope, exchange.replay, exchange.send)
        except asyncio.CancelledError:
            if task in watched or task.uncancel():
                raise
        finally:
            watched.discard(task)
