"""How much the server takes on. Together these bound its memory."""

from typing import NamedTuple

MAX_ALTERNATIVES = 10
SHORT_REQUEST = 500  # characters; these have their own lane, and get in however many characters are queued


class ServerLimits(NamedTuple):
    # Of one request.
    head_bytes: int = 64_000  # its address and headers
    body_bytes: int = 2_000_000
    file_bytes: int = 10_000_000
    characters: int = 100_000
    texts: int = 1_000
    document_characters: int = 2_000_000
    arrival_seconds: float = 60  # after which its connection is closed

    # Of all that are in hand.
    connections: int = 900  # a process may often have 1,024 files open
    requests: int = 256
    queued_characters: int = 300_000
    waiting_seconds: float = 8  # for a first turn; OmegaT gives up after 10
    weblate_seconds: float = 20  # as long as it waits, since a refusal makes it stay away for half an hour
    documents: int = 4
    held_bytes: int = 64_000_000  # of bodies
    download_bytes: int = 200_000_000
    download_seconds: float = 900
