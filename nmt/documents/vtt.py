"""WebVTT subtitles. The header, notes, styles, regions, and the cues' names and settings stay."""

import html

from nmt.documents.job import DocumentJob
from nmt.documents.subtitles import translate_cues


def translate(content: bytes, job: DocumentJob) -> bytes:
    return translate_cues(content, job, lambda text: html.escape(text, quote=False))
