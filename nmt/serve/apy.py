"""Apertium APy's protocol."""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from nmt.serve.fields import Fields, validated
from nmt.serve.refusals import Refusal, envelope
from nmt.serve.service import Service, service_of


class ApyFields(BaseModel):
    q: str = Field(description="The text.")
    langpair: str = Field(description="Two codes, as in `de|en`.")


async def translate(service: Service, fields: Fields) -> Response:
    """`markUnknown` has no effect, since a model of subwords has no unknown words."""
    asked = validated(ApyFields, fields)
    source, bar, target = asked.langpair.partition("|")
    if not bar:
        raise Refusal(400, "Invalid request: langpair is two codes and a bar, as in de|en")
    with service.admitted([asked.q]):
        pair, _ = service.choose(source, target, asked.q)
        (text,) = await service.translate(pair, [asked.q]) if pair else [asked.q]
    return JSONResponse(envelope({"translatedText": text}))


async def list_pairs(request: Request) -> Response:
    """Weblate compares these with its own codes, which have an underscore, as in `pt_BR`."""
    pairs = [
        {"sourceLanguage": pair.source.replace("-", "_"), "targetLanguage": pair.target.replace("-", "_")}
        for pair in service_of(request).pairs
    ]
    return JSONResponse(envelope(pairs))
