"""One system's process: translates and times each request, a line of JSON, until its input ends.

The `nmt` that it finds may be any commit's, so it uses only the public API.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness.timing import timed

Translate = Callable[..., tuple[list[str], int | None]]  # texts, and their pieces if it counts them


@cache
def load(system: str, model: str, scratch: str, device: str, beam: int, fast: bool, **own: Any) -> Translate:
    if system == "nmt":
        from nmt import Translator

        translator = Translator.load(*[model] * own.get("members", 1), device=device, fast=fast)
        return lambda lines, **options: (translator.translate(lines, beam=beam, **options), None)
    from contest import untrained_peers

    held = getattr(untrained_peers, f"load_{system}")(Path(model), Path(scratch), beam, fast, **own)
    return lambda lines, length: held(lines, length)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a peer may print
    for request in map(json.loads, sys.stdin):
        translate = load(**request["load"])
        (texts, pieces), seconds = timed(partial(translate, request["lines"], **request["options"]))
        print(json.dumps([texts, pieces, *seconds]), file=replies, flush=True)


if __name__ == "__main__":
    main()
