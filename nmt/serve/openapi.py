"""The routes in OpenAPI 3.1, and as a page with a form for each. The page has no script and loads nothing."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nmt import __version__
from nmt.documents.formats import SUFFIXES
from nmt.serve.apy import ApyFields
from nmt.serve.fields import FORM, MULTIPART
from nmt.serve.files import FileFields
from nmt.serve.libretranslate import DetectFields, TranslateFields
from nmt.serve.service import Service, service_of

Schema = dict[str, Any]

JSON = "application/json"
TEXT: Schema = {"type": "string"}
WHOLE: Schema = {"type": "integer"}
FLAG: Schema = {"type": "boolean"}
POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
ERRORS = {
    "400": "A bad request, a pair that is not served, or a request over a limit.",
    "403": "A missing or wrong key, or a request from another web site.",
    "429": "The queue is full; try again after `Retry-After` seconds.",
    "500": "The server failed.",
}


async def description(request: Request) -> Response:
    return JSONResponse(describe(service_of(request)))


async def page(request: Request) -> Response:
    service = service_of(request)
    first = service.pairs[0]
    examples = {"source": first.source, "target": first.target, "langpair": f"{first.source}|{first.target}"}
    html = _template().render(api=describe(service), examples=examples, errors=ERRORS, form=FORM)
    return HTMLResponse(html, headers={"Content-Security-Policy": POLICY})


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string((files("nmt.serve") / "openapi.html").read_text("utf-8"))


def describe(service: Service) -> Schema:
    limits, has_key = service.limits, service.access.key is not None
    pairs = ", ".join(f"{pair.source} to {pair.target}" for pair in service.pairs)
    about = (
        f"Translates {pairs}, by LibreTranslate's protocol and by Apertium APy's. A request may have "
        f"{limits.characters:,} characters in up to {limits.texts:,} texts, and a file {limits.file_bytes:,} "
        "bytes. Fields may come as JSON, as a form or in the query."
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "nmt serve", "version": __version__, "description": about},
        "paths": _paths(has_key),
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _paths(has_key: bool) -> Schema:
    def fields(shape: type[BaseModel], key: str = "api_key", **more: Schema) -> Schema:
        schema = shape.model_json_schema()
        secret = TEXT | {"format": "password", "description": "The key, unless it is sent as a bearer token."}
        schema["properties"] |= more | ({key: secret} if has_key else {})
        return schema | {"required": [*schema["required"], *more]}

    def operation(summary: str, answer: Schema, takes: Schema | None = None, *kinds: str) -> Schema:
        responses = {"200": {"description": "Success.", "content": {JSON: {"schema": answer}}}}
        described: Schema = {"summary": summary, "responses": responses}
        if kinds:
            error = {JSON: {"schema": _object(error=TEXT)}}
            responses |= {status: {"description": why, "content": error} for status, why in ERRORS.items()}
            described["requestBody"] = {"required": True, "content": {k: {"schema": takes} for k in kinds}}
        elif takes:
            described["parameters"] = [
                {"name": name, "in": "query", "required": name in takes["required"], "schema": schema}
                for name, schema in takes["properties"].items()
            ]
        return described | ({"security": [{"key": []}, {}]} if has_key and takes else {})

    detected, named = _object(confidence=WHOLE, language=TEXT), _object(code=TEXT, name=TEXT)
    translated = _object(
        translatedText=_one_or_list(TEXT),
        detectedLanguage=_one_or_list(detected),
        alternatives=_one_or_list(_list(TEXT)),
    ) | {"required": ["translatedText"]}
    file = TEXT | {"format": "binary", "description": f"Its name ends in {', '.join(SUFFIXES)}."}
    settings = _object(
        **dict.fromkeys(("charLimit", "fileSizeLimit", "frontendTimeout"), WHOLE),
        **dict.fromkeys(("apiKeys", "keyRequired", "suggestions", "filesTranslation"), FLAG),
        supportedFilesFormat=_list(TEXT),
        language=_object(source=named, target=named),
    )
    download = {
        "summary": "Fetch a translated document, at the address that /translate_file gave",
        "parameters": [{"name": "name", "in": "path", "required": True, "schema": TEXT}],
        "responses": {
            "200": {"description": "The document.", "content": {"application/octet-stream": {}}},
            "404": {"description": "It has expired."},
        },
    }
    return {
        "/translate": {
            "post": operation("Translate (LibreTranslate)", translated, fields(TranslateFields), JSON, FORM),
            "get": operation(
                "Translate (APy). An error comes as HTTP 200, with its status and reason inside",
                _envelope(_object(translatedText=TEXT)),
                fields(ApyFields, "key"),
            ),
        },
        "/detect": {
            "post": operation(
                "Choose among the source languages", _list(detected), fields(DetectFields), JSON, FORM
            )
        },
        "/translate_file": {
            "post": operation(
                "Translate a document",
                _object(translatedFileUrl=TEXT),
                fields(FileFields, file=file),
                MULTIPART,
            )
        },
        "/download_file/{name}": {"get": download},
        "/languages": {
            "get": operation("List the languages", _list(_object(code=TEXT, name=TEXT, targets=_list(TEXT))))
        },
        "/listPairs": {
            "get": operation(
                "List the pairs (APy)", _envelope(_list(_object(sourceLanguage=TEXT, targetLanguage=TEXT)))
            )
        },
        "/frontend/settings": {"get": operation("What a front end needs to know", settings)},
        "/health": {
            "get": operation(
                "Whether it is up, and what it has in hand",
                _object(status=TEXT, version=TEXT, requests=WHOLE, documents=WHOLE),
            )
        },
    }


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, _list(item)]}


def _envelope(data: Schema) -> Schema:
    return _object(
        responseData=data | {"type": [data["type"], "null"]},
        responseDetails={"type": ["string", "null"]},
        responseStatus=WHOLE,
    )
