"""What a client is told when it gets no translation, in its own protocol."""

import logging
import traceback
from typing import Literal

from starlette.responses import JSONResponse
from starlette.types import Scope

from nmt.errors import RunError, UsageError

log = logging.getLogger(__name__)

Dialect = Literal["libretranslate", "apy", "unknown"]


class Refusal(Exception):
    """Its message goes to the client, and never to the log."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status, self.message = status, message

    def response(self, dialect: Dialect) -> JSONResponse:
        """APy's comes as HTTP 200, since OmegaT shows the reason of no other."""
        headers = {"Retry-After": "1"} if self.status == 429 else None
        content: dict[str, object] = {} if dialect == "apy" else {"error": self.message}
        if dialect != "libretranslate":
            content |= envelope(None, self.status, self.message)
        return JSONResponse(content, 200 if dialect == "apy" else self.status, headers)


def envelope(data: object, status: int = 200, details: str | None = None) -> dict[str, object]:
    """APy's, around every answer."""
    return {"responseData": data, "responseDetails": details, "responseStatus": status}


def busy(what: str) -> Refusal:
    return Refusal(429, f"The server is busy: {what}. Try again shortly.")


def failure(error: Exception, what: str = "The server failed on this request") -> Refusal:
    """Whatever is not a refusal is the server's fault. Its cause may name the server's files."""
    if isinstance(error, UsageError | RunError | OSError):
        log.error(f"a request failed: {error}")
    else:
        frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        log.error(f"a request failed with {type(error).__name__}, whose message may quote it:\n{frames}")
    return Refusal(500, f"{what}; its log says where.")


def dialect_of(scope: Scope) -> Dialect:
    """Both protocols have `/translate`, and what tells them apart may be in a body that was not read."""
    if known := scope.get("dialect"):
        return known
    if scope["path"] != "/translate":
        return "apy" if scope["path"] == "/listPairs" else "libretranslate"
    return "apy" if b"&langpair=" in b"&" + scope["query_string"] else "unknown"
