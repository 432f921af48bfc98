"""Who may use the server: the key, and what keeps other web sites from using a visitor's browser on it."""

import base64
import hmac
from collections.abc import Collection, Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from nmt.serve.fields import Fields
from nmt.serve.refusals import Refusal

LINKABLE = ("/", "/docs")  # a link on any site may open these


class Access(NamedTuple):
    key: str | None = None
    hosts: Collection[str] = ()  # names, in lower case
    origins: Collection[str] = ()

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
