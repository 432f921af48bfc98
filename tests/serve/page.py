"""Drives the page in Chromium, against a real server."""

from contextlib import contextmanager

from nmt.serve.pairs import ServedPair
from nmt.text.directions import Direction
from tests.serve.helpers import serving
from tests.translate.helpers import copying, scripted, word_for_word

DOG, WOMAN, NO_HAT = "Ein Hund sieht den Ball.", "Eine Frau sucht das Haus.", "Ein Mann trägt keinen Hut."
DOG_EN, WOMAN_EN = "A dog sees the ball.", "A woman seeks the house."


def forgetful(text):
    return word_for_word(text).replace(" no ", " the ")


def pair(source, target, script=copying):
    return ServedPair(scripted(script), Direction(source, target), {})


class Page:
    def __init__(self, browser, servers):
        self.browser, self._servers, self.run = browser, servers, browser.execute_script

    def open(self, served=None, query="", **options):
        self.server = self._servers.enter_context(serving(served or scripted(forgetful), **options))
        self.browser.get(f"{self.server.url}/{query}")
        self.settle()

    def stop_server(self):
        self._servers.close()

    def restart_server(self, served, **options):
        self.stop_server()
        self.server = self._servers.enter_context(serving(served, port=self.server.port, **options))

    def reload(self):
        self.browser.refresh()
        self.settle()

    def come_back(self):
        """From another window."""
        self.run("dispatchEvent(new Event('focus'))")

    def watch_timeouts(self):
        self.run("""const real = setTimeout;
            window.timeouts = new Map();
            window.setTimeout = (call, pause) => {
                const id = real(call, pause);
                if (pause >= 10_000) timeouts.set(id, call);
                return id;
            };
            const clear = clearTimeout;
            window.clearTimeout = (id) => (timeouts.delete(id), clear(id));""")

    def run_out_of_time(self):
        self.until("timeouts.size")
        self.run("for (const [id, call] of [...timeouts]) clearTimeout(id), call()")

    @contextmanager
    def on_a_phone(self):
        size = {"width": 320, "height": 600, "deviceScaleFactor": 1, "mobile": True}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        try:
            yield
        finally:
            self.devtools("Emulation.clearDeviceMetricsOverride")

    def is_in_view(self, selector):
        """Whole on the screen, and under nothing else."""
        script = """const node = arguments[0], { top, bottom, left, right } = node.getBoundingClientRect();
            const over = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
            return top >= 0 && bottom <= innerHeight && node.contains(over);"""
        return self.run(script, self[selector])

    def says(self, selector, words):
        self.until(f"document.querySelector({selector!r})?.textContent.includes({words!r})")

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def devtools(self, command, **parameters):
        self.browser.execute_cdp_cmd(command, parameters)

    def until(self, condition):
        """The browser does the waiting, which is cheaper than asking it again and again."""
        script = "const done = arguments[0], look = () => ({}) ? done() : setTimeout(look, 20); look()"
        self.browser.execute_async_script(script.format(condition))

    def settle(self, state="ready"):
        self.until("/ready|failed/.test(document.getElementById('target').dataset.state)")
        assert self["#target"].get_attribute("data-state") == state, self["#problem"].text

    def enter(self, text, state="ready"):
        """In the place of what is there."""
        self.run("arguments[0].focus(); arguments[0].select()", self["#source"])
        self.devtools("Input.insertText", text=text)
        if state:
            self.settle(state)

    def press(self, *keys):
        for key in keys:
            self.focus.send_keys(key)

    def drop(self, name, content):
        script = """const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([arguments[1]], arguments[0]));
            const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
            return document.querySelector("h1").dispatchEvent(drop);"""
        assert not self.run(script, name, content), "the browser would have left the page for the file"

    def documents(self):
        self.until("!document.querySelector('#documents [data-state=busy]')")
        return dict(zip(self.texts("#documents .name"), self.texts("#documents .state"), strict=True))

    def alternatives(self):
        self.until("!document.getElementById('alternatives-note').textContent.endsWith('…')")
        return self.texts("#alternatives button > :first-child")

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self[selector])

    @property
    def focus(self):
        return self.browser.switch_to.active_element

    @property
    def source(self):
        return self["#source"].get_property("value")

    @property
    def sentences(self):
        return self.texts(".sentence")

    def pasted(self):
        from selenium.webdriver import Keys

        self.until("document.getElementById('status').textContent === 'Copied'")
        self["#source"].send_keys(Keys.CONTROL, "a", "v")
        return self.source
