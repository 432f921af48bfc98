"""LibreTranslate's routes for documents."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated
from urllib.parse import quote

from pydantic import Field, InstanceOf, WithJsonSchema
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from nmt.documents.formats import SUFFIXES, DocumentJob, Review, translate_document
from nmt.serve.fields import Upload, validated
from nmt.serve.protocols import PairFields
from nmt.serve.refusals import Refusal
from nmt.serve.service import AUTO, read_request, service_of

LONGEST_NAME, MOST_DOUBTS = 200, 1000
SAMPLE_LINES = 20  # the longest of a document, to detect its language by
LEAST_CONFIDENCE = 10  # in the language that was detected
FILE_SCHEMA = {
    "type": "string",
    "format": "binary",
    "description": f"One of {' '.join(SUFFIXES)}",
}


class FileFields(PairFields):
    file: Annotated[InstanceOf[Upload], WithJsonSchema(FILE_SCHEMA)]
    encoding: str | None = Field(
        default=None, pattern=r"^[\w-]{1,30}$", description="Of a file that names none, and is not UTF-8."
    )


class Sampled(Exception):
    """Stops a format's code at its first text, which is the argument."""


async def translate_file(request: Request) -> Response:
    service, fields = await read_request(request)
    if not isinstance(file := fields.get("file"), Upload) or not file.name:
        raise Refusal(400, "Invalid request: missing file parameter; send a multipart form")
    asked = validated(FileFields, fields)
    if len(file.content) > (most := service.limits.file_bytes):
        raise Refusal(400, f"The file is larger than the limit of {most:,} bytes.")
    path = PureWindowsPath(file.name[-LONGEST_NAME:])  # whose separators are both slashes
    service.downloads.check_room(len(file.content))
    with service.admitted_document():
        sample = ""
        if asked.source.lower() == AUTO:
            sample = await service.read(partial(_sample, file, asked.encoding), path.name, service.pairs[0])
        pair, detected = service.choose(asked.source, asked.target, sample)
        if pair is None:
            raise Refusal(400, f"{path.name} seems to be in {asked.target} already; name its language.")
        if sample and detected and detected.confidence < LEAST_CONFIDENCE:
            raise Refusal(400, f"{path.name} seems to be in no served source language; name its language.")
        content, review = await service.read(partial(_translated, file, asked.encoding), path.name, pair)
    name = service.downloads.add(Upload(f"{path.stem}.{pair.target}{path.suffix}", content))
    url, doubts = str(request.url_for("download_file", name=name)), [*review.left_out, *review.places()]
    notes = {"status": review.status, "doubts": doubts[:MOST_DOUBTS], "origins": review.counts}
    return JSONResponse({"translatedFileUrl": url, **notes})


def _translated(file: Upload, encoding: str | None, job: DocumentJob) -> tuple[bytes, Review]:
    return translate_document(file.content, replace(job, encoding=encoding)), job.review


def _sample(file: Upload, encoding: str | None, job: DocumentJob) -> str:
    def stop(lines: Sequence[str]) -> list[str]:
        if any(lines):
            raise Sampled("\n".join(sorted(lines, key=len, reverse=True)[:SAMPLE_LINES]))
        return list(lines)

    try:
        _translated(file, encoding, DocumentJob(job.name, stop))
    except Sampled as sampled:
        return str(sampled)
    return ""


async def download_file(request: Request) -> Response:
    """Never as a page, since an HTML document would then run its scripts as this site's."""
    file = service_of(request).downloads.get(request.path_params["name"])
    disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
    return Response(file.content, 200, {"Content-Disposition": disposition}, "application/octet-stream")
