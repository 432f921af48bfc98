"""Listening, and connections: their number, their heads, their time to arrive, and clients that leave."""

import asyncio
import os
import re
import signal
import socket
from functools import partial
from http import HTTPStatus
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmt.errors import UsageError
from nmt.serve.app import new_app
from nmt.serve.guard import WATCHED
from nmt.serve.limits import ServerLimits
from nmt.serve.refusals import Refusal, busy
from nmt.serve.service import Service

BACKLOG = 2048
KEEP_ALIVE_SECONDS = 30
LAST_REQUESTS_SECONDS = 300  # after SIGTERM
INTERRUPTED_SECONDS = 3  # after Ctrl-C, when somebody is waiting
LINGER_SECONDS = 1  # a connection that is closed while its client still sends loses the answer
UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)


class LimitedConnection(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would wait for ever, and keep a head of any size."""

    def __init__(self, limits: ServerLimits, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limits, self._is_refused = limits, False
        self._head = bytearray()  # of a request that the parser has not yet seen
        self._is_arriving = self._is_parsing = False
        self._unparsed = 0  # bytes given to the parser since it last found a head's end or some body
        self._deadline: asyncio.TimerHandle | None = None
        self._watched: set[asyncio.Task[object]] = set()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_after(self._limits.arrival_seconds)
        if len(self.connections) > self._limits.connections:
            self._refuse(busy(f"it has {self._limits.connections:,} connections"))

    def connection_lost(self, exc: Exception | None) -> None:
        self._close_after(None)
        while self._watched:
            self._watched.pop().cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        self._is_arriving = True
        if parsable := data if self._is_parsing else self._with_whole_head(data):
            self._unparsed += len(parsable)
            super().data_received(parsable)
        # The parser keeps a trailer, and a head that came on the heels of another request.
        if max(len(self._head), self._unparsed) > self._limits.head_bytes:
            self._refuse_head()
        elif self._is_arriving and not self._deadline:
            self._close_after(self._limits.arrival_seconds)

    def _with_whole_head(self, data: bytes) -> bytes:
        """Java's client offers HTTP/2 in an Upgrade header, after which the parser would drop the body."""
        head = self._head
        head += data
        end = head.find(b"\r\n\r\n", max(len(head) - len(data) - 3, 0), self._limits.head_bytes)
        if end < 0 and head[:1].isalpha():
            return b""
        self._head = bytearray()  # the parser refuses what is not HTTP, such as a TLS greeting
        return UPGRADE.sub(b"", head[: max(end, 0)]) + head[max(end, 0) :]

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_arriving = self._is_parsing = True
        self.scope[WATCHED] = self._watched  # type: ignore[literal-required]

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_arriving = self._is_parsing = False
        self._close_after(None)
        super().on_message_complete()
        if not self.pipeline:  # after a large body uvicorn stops reading, and would not see the client leave
            self.flow.resume_reading()

    def _refuse_head(self) -> None:
        most = self._limits.head_bytes
        self._refuse(Refusal(400, f"The address and headers are over the limit of {most:,} bytes; use POST."))

    def _refuse(self, refusal: Refusal) -> None:
        response, status = refusal.response("unknown"), HTTPStatus(refusal.status)
        headers = [b"%s: %s" % header for header in (*response.raw_headers, (b"connection", b"close"))]
        start = f"HTTP/1.1 {status.value} {status.phrase}".encode()
        self.transport.write(b"\r\n".join([start, *headers, b"", response.body]))
        self._is_refused, self._head = True, bytearray()
        self._close_after(LINGER_SECONDS)

    def _close_after(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None if seconds is None else self.loop.call_later(seconds, self.transport.close)


class StoppableServer(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """After a second Ctrl-C, Python would still wait for threads and connections."""
        if sig != signal.SIGTERM:
            self.config.timeout_graceful_shutdown = INTERRUPTED_SECONDS
        super().handle_exit(sig, frame)
        if self.force_exit:
            os._exit(128 + sig)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError, TypeError) as error:
        reason = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise UsageError(f"cannot listen on {host}, port {port}: {reason}; see --host and --port") from None
    # asyncio turns off Nagle's algorithm only if the socket names its protocol. Else answers wait 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


def new_server(service: Service) -> uvicorn.Server:
    """On SIGTERM or SIGINT, its `run` finishes the requests in hand, and then raises the signal again."""
    config = uvicorn.Config(
        new_app(service),
        loop="asyncio",
        http=partial(LimitedConnection, service.limits),  # type: ignore[arg-type]
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",  # its messages quote addresses, which hold text and keys
        access_log=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=LAST_REQUESTS_SECONDS,
    )
    return StoppableServer(config)
