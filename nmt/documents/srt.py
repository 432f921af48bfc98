"""SubRip subtitles."""

import re

from nmt.documents.job import DocumentJob
from nmt.documents.subtitles import translate_cues


def translate(content: bytes, job: DocumentJob) -> bytes:
    return translate_cues(content, job, _escape)


def _escape(text: str) -> str:
    """SubRip has no escapes, so what a player would take for a tag or for times gets similar characters."""
    text = re.sub(r"(?<!-)--++>|(?<=\d)(\s*)->", lambda found: f"{found[1] or ''}→", text)
    return re.sub(r"\{(?=\\|[A-Za-z]:)", "｛", re.sub(r"<(?=[A-Za-z/!]|\d+:)", "‹", text))
