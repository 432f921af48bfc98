"""Checks that documents keep their bytes if their text is copied, and their structure if it is translated.

    python scripts/check_documents.py MODEL FILE...

Structure is read by other code than the one that translates: lxml's parsers, and markdown-it's renderer.
"""

import argparse
import io
import logging
import re
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree, html
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from nmt.documents.formats import DocumentJob, translate_document
from nmt.translate.translator import Translator

TEXT_ATTRIBUTES = {"alt", "title", "descr", "tooltip"}
CODE = {"code", "pre", "script", "style", "instrText", "delText"}
BLOCKS = {"p", "li", "td", "th", "tr", "tc", "tbl", "div", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote"}
# Word's runs are as many as the looks need, and the rest are its notes on the spelling and layout of a text.
RUN_PARTS = {"r", "rPr", "t", "proofErr", "lastRenderedPageBreak", "softHyphen", "noBreakHyphen"}


def markdown_as_html(text: str) -> str:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(front_matter_plugin).use(admon_plugin).use(deflist_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    rendered: str = parser.render(text.removeprefix("\ufeff"))
    # A link within the page follows its heading's new text.
    rendered = re.sub(r'href="#(?!fn)[^"]*"', 'href="#"', rendered)
    return re.sub(r"<(/?)s>", r"<\1del>", rendered)


def structure(name: str, content: bytes) -> Counter[object]:
    """Each element but Word's runs: its block's number, the elements around it, its attributes and code."""
    suffix = Path(name).suffix.lower()
    if suffix == ".txt":
        return Counter(enumerate(re.findall(rb"\A\s+|\n\s*\n\s*|\s+\Z", content)))
    if suffix == ".docx":
        found: Counter[object] = Counter()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for number, part in enumerate(archive.namelist()):
                has_text = re.fullmatch(r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml", part)
                data = archive.read(part)
                found.update((number, part, e) for e in (_elements(etree.XML(data)) if has_text else [data]))
        return found
    if suffix == ".md":
        content = f'<meta charset="utf-8"><body>{markdown_as_html(content.decode())}'.encode()
    return Counter(_elements(html.document_fromstring(content)))


def _elements(root: Any) -> Iterator[object]:
    blocks: dict[object, int] = {}
    for element in root.iter():
        path = [_name(each) for each in (element, *element.iterancestors())]
        block = next((each for each in (element, *element.iterancestors()) if _name(each) in BLOCKS), root)
        number = blocks.setdefault(block, len(blocks))
        if path[0] not in RUN_PARTS and "rPr" not in path:
            kept = sorted(item for item in element.items() if item[0].split("}")[-1] not in TEXT_ATTRIBUTES)
            code = element.text if path[0] in CODE or not path[0] else None
            yield number, tuple(path), tuple(kept), code


def _name(element: Any) -> str:
    return element.tag.split("}")[-1] if isinstance(element.tag, str) else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="  %(message)s")
    translator, counts = Translator.load(arguments.model), Counter[str]()

    def translate(lines: Any) -> list[str]:
        counts["passages"] += len(lines)
        return translator.translate(lines, protect=True)

    for path in arguments.files:
        content, started = path.read_bytes(), time.process_time()
        is_copy = translate_document(content, DocumentJob(str(path), list)) == content
        seconds = time.process_time() - started
        translated = translate_document(content, DocumentJob(str(path), translate))
        before, after = structure(path.name, content), structure(path.name, translated)
        counts.update({"files": 1, "the same when copied": is_copy, "the same structure": before == after})
        print(f"{path}: {len(content):,} bytes, {before.total():,} elements, {seconds:.2f} s without a model")
        for label, lost in (("lost", before - after), ("gained", after - before)):
            for each in list(lost)[:3]:
                print(f"  {label}: {str(each)[:300]}")
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    return int(not counts["files"] == counts["the same when copied"] == counts["the same structure"])


if __name__ == "__main__":
    raise SystemExit(main())
