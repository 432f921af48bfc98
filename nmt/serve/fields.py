"""A request's fields, from its query and from a body of JSON, a form or a multipart form."""

import asyncio
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.requests import Request

from nmt.serve.refusals import Refusal

MAX_FIELDS = 32
QUICK_BYTES = 65_536  # a longer body is parsed in a thread, so as not to hold up other requests
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON_HINT = "; JSON needs the header Content-Type: application/json"

Fields = dict[str, Any]
Shape = TypeVar("Shape", bound=BaseModel)


class Upload(NamedTuple):
    name: str
    content: bytes


async def read_fields(request: Request) -> Fields:
    given = request.scope["query_string"], request.headers.get("content-type", FORM), await request.body()
    return _parsed(*given) if len(given[2]) <= QUICK_BYTES else await asyncio.to_thread(_parsed, *given)


def validated(shape: type[Shape], fields: Fields) -> Shape:
    """A null counts as absent, and so does an empty field that is not the text."""
    given = {
        name: value for name, value in fields.items() if value is not None and (value != "" or name == "q")
    }
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name, message = first["loc"][0], first["msg"]
        if first["type"] == "missing":
            hint = JSON_HINT if any("{" in field for field in fields) else ""
            raise Refusal(400, f"Invalid request: missing {name} parameter{hint}") from None
        raise Refusal(400, f"Invalid request: {name}: {message[0].lower()}{message[1:]}") from None


def _parsed(query: bytes, content_type: str, body: bytes) -> Fields:
    fields: Fields = {}
    try:
        for name, value in (*_form(query), *(_body(content_type, body) if body else ())):
            if fields.setdefault(name, value) != value:
                raise Refusal(400, f"Invalid request: {name[:30]!r} is given twice; send a list as JSON")
    except UnicodeDecodeError:
        raise Refusal(400, "Invalid request: it is not UTF-8") from None
    except ValueError as error:
        raise Refusal(400, f"Invalid request: its body cannot be read: {error}") from None
    return fields


def _body(content_type: str, body: bytes) -> Iterable[tuple[str, Any]]:
    kind = content_type.partition(";")[0].strip().lower()
    if kind == FORM:
        return _form(body)
    if kind == MULTIPART:
        return _multipart(parse_options_header(content_type)[1].get(b"boundary"), body)
    if kind != "application/json":
        raise Refusal(400, f"Invalid request: Content-Type must be application/json, {FORM} or {MULTIPART}")
    fields = from_json(body.decode("utf-8-sig").encode(), cache_strings=False)
    if not isinstance(fields, dict):
        raise ValueError("it is no JSON object")
    return fields.items()


def _form(encoded: bytes) -> list[tuple[str, str]]:
    if encoded.count(b"&") >= MAX_FIELDS:
        raise Refusal(400, f"Invalid request: it has over {MAX_FIELDS} fields; write & in a text as %26")
    return parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict")


def _multipart(boundary: bytes | None, body: bytes) -> list[tuple[str, Any]]:
    """All stays in memory, so that no user's text reaches the disk."""
    parts: list[tuple[str, Any]] = []
    ended: list[bool] = []

    def add(name: bytes | None, value: str | Upload) -> None:
        parts.append(((name or b"").decode(), value))
        if len(parts) > MAX_FIELDS:
            raise ValueError(f"it has over {MAX_FIELDS} parts")

    def on_field(field: Field) -> None:
        add(field.field_name, (field.value or b"").decode())

    def on_file(file: File) -> None:
        file.file_object.seek(0)
        add(file.field_name, Upload((file.file_name or b"").decode(), file.file_object.read()))

    config = {"MAX_MEMORY_FILE_SIZE": len(body)}
    parser = FormParser(MULTIPART, on_field, on_file, lambda: ended.append(True), boundary, config=config)
    parser.write(body)
    if not ended:
        raise ValueError("it ends before its last boundary")
    return parts
