"""Real runs on awkward text, and ways to read what is drawn from them."""

import re
import shlex
from html import unescape
from html.parser import HTMLParser

from nmt.cli.main import main
from tests.scoring.helpers import write
from tests.support import output

SCRIPT = '<script>document.title="run"</script><img src=x onerror="document.title=1">'
ARABIC, CHINESE, VIETNAMESE = "الكلب يرى قطة صغيرة.", "狗看见一只小猫。", "Con chó nhìn thấy một con mèo."
PAIRS = [(CHINESE, ARABIC), ("$x$ &amp; <b>", VIETNAMESE), (SCRIPT, "</td></table> $x^2$ & more")]
AWKWARD_NAME = "a&b 'ü语' $x$"

RECIPE = """\
device: cpu
data: {train: &pairs [pairs.zh, pairs.ar], valid: *pairs, test: *pairs, clean: false}
vocab: {size: 400}
model: {width: 8, encoder_layers: 1, decoder_layers: 1}
training: {steps: 6, batch_tokens: 256, log_every: 2}
validation: {every: 3}
search: {beam: 1}
speed: {threads: 1}
"""


def train_two_runs(folder):
    for suffix, lines in zip(("zh", "ar"), zip(*PAIRS, strict=True), strict=True):
        write(folder / f"pairs.{suffix}", lines)
    recipe = folder / "recipe.yaml"
    recipe.write_text(RECIPE)
    runs = [folder / "plain", folder / AWKWARD_NAME]
    changes = ["--set", "model.dropout=0.25", "--set", f"description='{SCRIPT}'"]
    for run, flags in zip(runs, ([], changes), strict=True):
        assert main(["train", str(recipe), "--out", str(run), *flags]) == 0
    return runs


class Page(HTMLParser):
    """A page's tags, attributes and stretches of text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text)


def section(html, name):
    return re.search(f'<section id="{name}">.*?</section>', html, re.DOTALL)[0]


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]+>", "", html)).split())


def verdict(*folders):
    """Its text, and the words after `nmt` of the first command in it."""
    html = section(output("report", *folders, "-o", "-"), "verdict")
    return text_of(html), shlex.split(text_of(re.search("<pre>.*?</pre>", html)[0]))[1:]
