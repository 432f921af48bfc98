"""The page at `/`: its files, and the routes that only it calls."""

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
from nmt.translate.jobs import Prepared
from nmt.translate.postprocess.checks import MEANINGS
from nmt.translate.preprocess.segmentation import SourceLine
from nmt.translate.results import Translation
from nmt.translate.translator import Stages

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
    pairs = [{"source": _language(pair.source), "target": _language(pair.target)} for pair in service.pairs]
    return JSONResponse(front_end_settings(service) | {"pairs": pairs, "texts": service.limits.texts})


@cache
def _language(code: str) -> Json:
    """With `auto`, the browser goes by each line's first letter."""
    tag = tag_of_code(code)
    direction = "rtl" if tag and usual_script(tag) in RIGHT_TO_LEFT else "auto"
    return {"code": code, "name": language_name(code), "direction": direction}


async def translate(request: Request) -> Response:
    service, fields = await read_request(request)
    asked = validated(SentenceFields, fields)
    stages = _by_sentence(service.pair(asked.source, asked.target).n_best(asked.alternatives + 1))
    with service.admitted(asked.q):
        return JSONResponse(await service.queue.run(stages, asked.q))


@lru_cache(maxsize=256)  # the queue batches requests whose stages are equal
def _by_sentence(stages: Stages) -> Stages:
    return stages._replace(finish=partial(_lines_in_sentences, stages))


def _lines_in_sentences(stages: Stages, prepared: Prepared, _: None) -> list[Json]:
    """Each sentence's `before` and `text`, and then the line's `after`, add up to the line's translation."""
    lines = []
    for (line, jobs), (whole, *_others) in zip(prepared, stages.finish(prepared, None), strict=True):
        line = line or SourceLine("", False, sentences=[job.sentence for job in jobs if job])
        sentences, end = [], 0
        for sentence, job in zip(line.sentences, jobs, strict=True):
            # A line that was answered whole has one sentence, with no text of its own.
            if not (source := (sentence.as_given() or line.given).strip()):
                continue
            alone = replace(line, given=source, sentences=[sentence], cut_from=sentence.cut_from)
            best, *others = stages.finish([(alone, [job])], None)[0]
            start = whole.text.index(best.text, end)
            sentences.append(
                {
                    "source": source,
                    "before": whole.text[end:start],
                    **_described(best),
                    "alternatives": list(map(_described, others)),
                    "match": best.match and best.match._asdict(),
                }
            )
            end = start + len(best.text)
        lines.append({"sentences": sentences, "after": whole.text[end:]})
    return lines


def _described(translation: Translation) -> Json:
    warnings = [
        {"name": name, "meaning": MEANINGS[name], "detail": detail}
        for name, detail in translation.warnings.items()
    ]
    return {"text": translation.text, "warnings": warnings}


def _file_route(file: Path) -> Route:
    content = file.read_bytes()

    async def send(_: Request) -> Response:
        return Response(content, 200, {"Content-Security-Policy": SECURITY_POLICY}, MEDIA_TYPES[file.suffix])

    return Route("/" if file.name == "index.html" else f"/page/{file.name}", send)


ROUTES = [
    Route("/page/translate", translate, methods=["POST"]),
    Route("/page/settings", settings),
    *(_file_route(file) for file in sorted(FOLDER.iterdir()) if file.suffix in MEDIA_TYPES),
]
