"""LibreTranslate's `/suggest`: who may save a correction, and the units that it becomes."""

import asyncio

from pydantic import Field
from rapidfuzz.fuzz import ratio
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from nmt.formats.reader import Pair
from nmt.serve.fields import validated
from nmt.serve.pairs import ServedPair
from nmt.serve.protocols import PairFields
from nmt.serve.refusals import Refusal, failure
from nmt.serve.service import LINE, Service, read_request
from nmt.text.normalising import canonical

REACH = 5  # sentences, over which one may have been moved


class SuggestFields(PairFields):
    q: str = Field(description="The text that was translated.")
    s: str = Field(description="Its right translation, with as many lines.")


async def suggest(request: Request) -> Response:
    service, fields = await read_request(request)
    asked = validated(SuggestFields, fields)
    with service.admitted([asked.q, asked.s]):
        pair, _ = service.choose(asked.source, asked.target, asked.q)
        if pair is None:
            raise Refusal(400, f"The text seems to be in {asked.target} already; name its language.")
        if reason := service.why_not_saved(pair, request.headers):
            raise Refusal(403, reason)
        assert pair.corrections
        lines = _lines(asked.q, asked.s)
        units = [*await _sentences(service, pair, lines), *lines]
        try:
            langs = pair.source, pair.target
            await asyncio.wrap_future(service.threads.submit(pair.corrections.add, units, langs))
        except Exception as error:
            raise failure(error, "The correction was not saved by the server") from None
    return JSONResponse({"success": True})


def _lines(source: str, target: str) -> list[Pair]:
    """A text is translated line by line, so a unit of several lines would never serve."""
    sources, targets = ([*filter(canonical, map(str.strip, LINE.findall(text)))] for text in (source, target))
    if not sources or not targets:
        raise Refusal(400, f"Invalid request: {'s' if sources else 'q'} is blank")
    if len(sources) == 1:
        targets = [" ".join(targets)]
    if len(sources) != len(targets):
        counts = f"q has {len(sources):,} lines and s has {len(targets):,}"
        raise Refusal(400, f"Invalid request: {counts}; give each line its own translation")
    return list(zip(sources, targets, strict=True))


async def _sentences(service: Service, pair: ServedPair, lines: list[Pair]) -> list[Pair]:
    """Translators merge and reorder sentences. So each must be likest to the draft of its own source."""
    units: list[Pair] = []
    for line in lines:
        sources, targets = (pair.sentences(text, side) for side, text in enumerate(line))
        if 1 < len(sources) == len(targets):
            drafts, _ = await service.translate(pair, sources)
            if all(
                ratio(target, drafts[at]) >= ratio(target, other)
                for at, target in enumerate(targets)
                for other in drafts[max(at - REACH, 0) : at + REACH]
            ):
                units += zip(sources, targets, strict=True)
    return units
