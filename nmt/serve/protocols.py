"""LibreTranslate's protocol, but for its files, and Apertium APy's."""

from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from nmt.documents.formats import SUFFIXES
from nmt.documents.html import translate_fragments
from nmt.serve.fields import validated
from nmt.serve.limits import MAX_ALTERNATIVES
from nmt.serve.pairs import language_name
from nmt.serve.refusals import Refusal, envelope
from nmt.serve.service import Service, read_request, service_of

TYPING_PAUSE = 300  # milliseconds that a front end waits before it translates


class DetectFields(BaseModel):
    q: str = Field(description="The text.")


class PairFields(BaseModel):
    source: str = Field(description="A language's code, or `auto`.")
    target: str = Field(description="A language's code.")


class TranslateFields(PairFields):
    q: str | list[str] = Field(description="A text, or in JSON a list of texts.")
    format: Literal["text", "html"] = Field(default="text", description="In `html`, only the text changes.")
    alternatives: int = Field(
        default=0, ge=0, le=MAX_ALTERNATIVES, description="Up to so many other translations; none for `html`."
    )


class ApyFields(BaseModel):
    q: str = Field(description="The text.")
    langpair: str = Field(description="Two codes, as in `de|en`.")


async def translate(request: Request) -> Response:
    service, fields = await read_request(request)
    client = request.headers.get("user-agent", "")
    if "langpair" in fields:
        return await _translate_for_apy(service, validated(ApyFields, fields), client)
    asked = validated(TranslateFields, fields)
    texts = [asked.q] if isinstance(asked.q, str) else asked.q
    with service.admitted(texts, client):
        # As in LibreTranslate, a list is taken to be in one language.
        pair, detected = service.choose(asked.source, asked.target, "\n".join(texts))
        answer: dict[str, list[Any]] = {"translatedText": texts}
        if pair and asked.format == "html":
            answer["translatedText"] = await service.read(partial(translate_fragments, texts), "q", pair)
        elif pair:
            answer["translatedText"], origins = await service.translate(pair, texts)
            if any(origin != "machine" for lines in origins for origin in lines):
                answer["origins"] = origins
        if detected:
            answer["detectedLanguage"] = [detected._asdict()] * len(texts)
        if asked.alternatives:
            answer["alternatives"] = [[] for _ in texts]
            if pair and asked.format == "text":
                best = dict(zip(texts, answer["translatedText"], strict=True))
                others = await service.alternatives(pair, best, asked.alternatives)
                answer["alternatives"] = [others[text] for text in texts]
    return JSONResponse({name: each[0] for name, each in answer.items()} if texts is not asked.q else answer)


async def detect(request: Request) -> Response:
    service, fields = await read_request(request)
    text = validated(DetectFields, fields).q
    with service.admitted([text]):
        first, *others = service.detector.detect(text)
    return JSONResponse([each._asdict() for each in (first, *(each for each in others if each.confidence))])


async def languages(request: Request) -> Response:
    """Weblate wants a pair's target listed too."""
    pairs = service_of(request).pairs
    codes = dict.fromkeys([*(pair.source for pair in pairs), *(pair.target for pair in pairs)])
    return JSONResponse(
        [_named(code) | {"targets": [pair.target for pair in pairs if pair.source == code]} for code in codes]
    )


async def settings(request: Request) -> Response:
    return JSONResponse(front_end_settings(request))


def front_end_settings(request: Request) -> dict[str, object]:
    service = service_of(request)
    first, has_key = service.pairs[0], service.access.key is not None
    return {
        "charLimit": service.limits.characters,
        "fileSizeLimit": service.limits.file_bytes,
        "frontendTimeout": TYPING_PAUSE,
        "apiKeys": has_key,
        "keyRequired": has_key,
        "suggestions": not all(service.why_not_saved(pair, request.headers) for pair in service.pairs),
        "filesTranslation": True,
        "supportedFilesFormat": SUFFIXES,
        "language": {"source": _named(first.source), "target": _named(first.target)},
    }


def _named(code: str) -> dict[str, object]:
    return {"code": code, "name": language_name(code)}


async def _translate_for_apy(service: Service, asked: ApyFields, client: str) -> Response:
    """`markUnknown` has no effect, since a model of subwords has no unknown words."""
    source, bar, target = asked.langpair.partition("|")
    if not bar:
        raise Refusal(400, "Invalid request: langpair is two codes and a bar, as in de|en")
    with service.admitted([asked.q], client):
        pair, _ = service.choose(source, target, asked.q)
        text = (await service.translate(pair, [asked.q]))[0][0] if pair else asked.q
    return JSONResponse(envelope({"translatedText": text}))


async def list_pairs(request: Request) -> Response:
    """Weblate compares these with its own codes, which have an underscore, as in `pt_BR`."""
    pairs = [
        {"sourceLanguage": pair.source.replace("-", "_"), "targetLanguage": pair.target.replace("-", "_")}
        for pair in service_of(request).pairs
    ]
    return JSONResponse(envelope(pairs))
