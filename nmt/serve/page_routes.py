"""The page at `/`: its files, and the routes that only it calls."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt.serve.fields import validated
from nmt.serve.limits import MAX_ALTERNATIVES
from nmt.serve.pairs import language_name
from nmt.serve.protocols import PairFields, front_end_settings
from nmt.serve.service import read_request, service_of
from nmt.text.language_codes import tag_of_code, usual_script
from nmt.translate.jobs import Job, Prepared
from nmt.translate.one_way import Stages
from nmt.translate.postprocess.checks import MEANINGS
from nmt.translate.preprocess.segmentation import SourceLine
from nmt.translate.results import Translation

FOLDER = Path(__file__).with_name("page")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# With Trusted Types and no policy for them, a browser refuses every way of turning a string into markup.
SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
RIGHT_TO_LEFT = {"adlm", "arab", "aran", "hebr", "mand", "mend", "nkoo", "rohg", "samr", "syrc", "thaa"}

Json = dict[str, Any]


class SentenceFields(PairFields):
    q: list[str]  # lines
    alternatives: int = Field(default=0, ge=0, le=MAX_ALTERNATIVES)


async def settings(request: Request) -> Response:
    service = service_of(request)
    pairs = [
        {
            "source": _language(pair.source),
            "target": _language(pair.target),
            "revision": f"{service.name}{pair.revision():x}",
            "whyNotSaved": service.why_not_saved(pair, request.headers),
        }
        for pair in service.pairs
    ]
    limits = {"texts": service.limits.texts, "arrivalSeconds": service.limits.arrival_seconds}
    return JSONResponse(front_end_settings(request) | {"pairs": pairs, **limits})


@cache
def _language(code: str) -> Json:
    """With `auto`, the browser goes by each line's first letter."""
    tag = tag_of_code(code)
    direction = "rtl" if tag and usual_script(tag) in RIGHT_TO_LEFT else "auto"
    return {"code": code, "name": language_name(code), "direction": direction}


async def translate(request: Request) -> Response:
    service, fields = await read_request(request)
    asked = validated(SentenceFields, fields)
    stages = _by_sentence(service.pair(asked.source, asked.target).n_best[asked.alternatives + 1])
    with service.admitted(asked.q):
        lines = await service.queue.run(stages, asked.q)
    if not service.access.trusts(request.headers):
        for sentence in (each for line in lines for each in line["sentences"] if each["match"]):
            sentence["match"] = {"score": sentence["match"]["score"]}
    return JSONResponse(lines)


async def split(request: Request) -> Response:
    """For lines so long that the page asks for their sentences a few at a time."""
    service, fields = await read_request(request)
    asked = validated(SentenceFields, fields)
    pair = service.pair(asked.source, asked.target)
    with service.admitted(asked.q):
        return JSONResponse(await asyncio.to_thread(lambda: [pair.sentences(line, 0) for line in asked.q]))


@lru_cache(maxsize=256)  # the queue batches requests whose stages are equal
def _by_sentence(stages: Stages) -> Stages:
    return stages._replace(finish=partial(_lines_in_sentences, stages))


def _lines_in_sentences(stages: Stages, prepared: Prepared) -> list[Json]:
    """Each sentence's `before` and `text`, and then the line's `after`, add up to the line's translation."""
    lines = []
    for (line, jobs), whole in zip(prepared, stages.finish(prepared), strict=True):
        line = line or SourceLine("".join(job.sentence.text for job in jobs if job), False)
        text, sentences, end = whole[0].text, [], 0
        parts = list(_apart(stages, line, jobs)) if len(jobs) > 1 else []
        # Several sentences may have been repaired as one.
        if not parts or "".join(text.split()) != "".join("".join(each[0].text for _, each in parts).split()):
            parts = [(line.given.strip(), whole)]
        for source, (best, *others) in (part for part in parts if part[0]):
            start, match = text.index(best.text.strip(), end), best.match and best.match._asdict()
            sentence = {"source": source, "before": text[end:start], **_described(best), "match": match}
            sentences.append(sentence | {"alternatives": list(map(_described, others))})
            end = start + len(best.text.strip())
        lines.append({"sentences": sentences, "after": text[end:]})
    return lines


def _apart(stages: Stages, line: SourceLine, jobs: list[Job | None]) -> Iterator[tuple[str, Any]]:
    for sentence, job in zip(line.sentences, jobs, strict=True):
        source = sentence.as_given().strip()
        alone = replace(line, given=source, sentences=[sentence], cut_from=sentence.cut_from)
        yield source, stages.finish([(alone, [job])])[0]


def _described(translation: Translation) -> Json:
    warnings = [
        {"name": name, "meaning": MEANINGS[name], "detail": detail}
        for name, detail in translation.warnings.items()
    ]
    return {"text": translation.text.strip(), "origin": translation.origin, "warnings": warnings}


def _file_route(file: Path) -> Route:
    content = file.read_bytes()

    async def send(_: Request) -> Response:
        return Response(content, 200, {"Content-Security-Policy": SECURITY_POLICY}, MEDIA_TYPES[file.suffix])

    return Route("/" if file.name == "index.html" else f"/page/{file.name}", send)


ROUTES = [
    Route("/page/translate", translate, methods=["POST"]),
    Route("/page/split", split, methods=["POST"]),
    Route("/page/settings", settings),
    *(_file_route(file) for file in sorted(FOLDER.iterdir()) if file.suffix in MEDIA_TYPES),
]
