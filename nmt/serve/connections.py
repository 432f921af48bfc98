"""Listening, and the limits that come before a request: on connections, and on a head's size and time."""

import asyncio
import re
import socket
from functools import partial
from http import HTTPStatus
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmt.errors import UsageError
from nmt.serve.app import new_app
from nmt.serve.limits import ServerLimits
from nmt.serve.refusals import Refusal, busy
from nmt.serve.service import Service

BACKLOG = 2048
KEEP_ALIVE_SECONDS = 30
LAST_REQUESTS_SECONDS = 300  # after a signal
LINGER_SECONDS = 1  # a connection that is closed while its client still sends loses the answer
UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)


class LimitedConnection(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would wait for ever, and keep a head of any size."""

    def __init__(self, limits: ServerLimits, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limits, self._is_refused = limits, False
        self._head: bytearray | None = bytearray()  # None once the parser has the request
        self._unparsed = 0  # bytes given to the parser since it last found a head's end or some body
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_after(self._limits.arrival_seconds)
        if len(self.connections) > self._limits.connections:
            self._refuse(busy(f"it has {self._limits.connections:,} connections"))

    def connection_lost(self, exc: Exception | None) -> None:
        self._close_after(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        most = self._limits.head_bytes
        if self._head is not None:
            self._head += data
            end = self._head.find(b"\r\n\r\n", max(len(self._head) - len(data) - 3, 0))
            if (end if end >= 0 else len(self._head)) > most:
                self._refuse_head()
                return
            if not self._deadline:
                self._close_after(self._limits.arrival_seconds)
            if end < 0:
                return
            # Java's client offers HTTP/2 in this header, after which the parser would drop the body.
            data, self._head = UPGRADE.sub(b"", self._head[:end]) + self._head[end:], None
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > most:  # a trailer, or a head that came on the heels of another request
            self._refuse_head()

    def on_message_begin(self) -> None:
        self._head = None
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        self._close_after(None)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head = bytearray()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete and self._head is None:  # the rest of a refused body, at best
            self._close_after(LINGER_SECONDS)

    def _refuse_head(self) -> None:
        most = self._limits.head_bytes
        self._refuse(Refusal(400, f"The address and headers are over the limit of {most:,} bytes; use POST."))

    def _refuse(self, refusal: Refusal) -> None:
        response, status = refusal.response("unknown"), HTTPStatus(refusal.status)
        headers = [b"%s: %s" % header for header in (*response.raw_headers, (b"connection", b"close"))]
        start = f"HTTP/1.1 {status.value} {status.phrase}".encode()
        self.transport.write(b"\r\n".join([start, *headers, b"", response.body]))
        self._is_refused, self._head = True, None
        self._close_after(LINGER_SECONDS)

    def _close_after(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None if seconds is None else self.loop.call_later(seconds, self.transport.close)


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
    return uvicorn.Server(config)
