"""Fills in the templates. Users' text stays text in HTML and SVG."""

import re
import shlex

import jinja2
from markupsafe import Markup

from nmt.scoring import SCORE_NAMES
from nmt.text.languages import language_of

FONTS = "system-ui, 'Segoe UI', 'Noto Sans', sans-serif"
UNKNOWN = "–"

# XML forbids most of these even when escaped, and none of them can be seen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=jinja2.select_autoescape(["html", "svg"]),
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: value if isinstance(value, Markup) else _UNPRINTABLE.sub("\ufffd", str(value)),
    trim_blocks=True,
)
_TEMPLATES.filters |= {"grouped": "{:,}".format, "language": lambda name: language_of(name) or ""}
_TEMPLATES.filters["shell_word"] = shlex.quote
_TEMPLATES.globals |= {"fonts": FONTS, "score_names": SCORE_NAMES, "unknown": UNKNOWN}


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
