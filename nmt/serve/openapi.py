"""The routes in OpenAPI 3.1, and as a page with a form for each. The page has no script and loads nothing."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nmt import __version__
from nmt.serve.files import FileFields
from nmt.serve.protocols import ApyFields, DetectFields, TranslateFields
from nmt.serve.service import Service, service_of
from nmt.serve.suggestions import SuggestFields

POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
BODIES: dict[str, type[BaseModel]] = {"/translate": TranslateFields, "/detect": DetectFields}
BODIES |= {"/suggest": SuggestFields, "/translate_file": FileFields}
PAGE = Path(__file__).with_suffix(".html").read_text("utf-8")


async def description(request: Request) -> Response:
    return JSONResponse(_described(service_of(request)))


async def page(request: Request) -> Response:
    return HTMLResponse(_page(service_of(request)), headers={"Content-Security-Policy": POLICY})


@lru_cache(maxsize=1)
def _page(service: Service) -> str:
    page = Template(PAGE, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return page.render(api=_described(service), pair=service.pairs[0])


@lru_cache(maxsize=1)
def _described(service: Service) -> dict[str, Any]:
    api = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    about = api["info"]["description"].format(pairs=service.pair_names, limits=service.limits)
    api["info"] |= {"version": __version__, "description": about}
    key = api["components"]["schemas"]["Key"] if service.access.key is not None else None
    security: dict[str, Any] = {"security": [{"key": []}, {}]} if key else {}
    for path, shape in BODIES.items():
        operation, schema = api["paths"][path]["post"], shape.model_json_schema()
        schema["properties"] |= {"api_key": key} if key else {}
        operation |= security
        for content in operation["requestBody"]["content"].values():
            content["schema"] = schema
    fields = ApyFields.model_json_schema()["properties"] | ({"key": key} if key else {})
    query = [
        {"name": name, "in": "query", "required": name != "key", "schema": fields[name]} for name in fields
    ]
    api["paths"]["/translate"]["get"] |= {"parameters": query, **security}
    return api
