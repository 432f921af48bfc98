import re

import pytest

from nmt.cli.main import main
from tests.reporting.helpers import ARABIC, CHINESE, SCRIPT, VIETNAMESE, train_two_runs


def visible_axis_names(browser):
    labels = browser.find_elements("css selector", ".chart > text:last-of-type")
    return [label.text for label in labels if label.is_displayed()]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    page = folder / "report.html"
    assert main(["report", *map(str, train_two_runs(folder)), "--sentences", "-o", str(page)]) == 0
    return page


def test_the_report_works_in_a_browser(browser, page):
    browser.set_window_size(1280, 900)
    browser.get(page.as_uri())

    assert browser.title.startswith("Training report")
    assert browser.execute_script("return [document.scripts.length, document.images.length]") == [0, 0]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []

    cells = browser.find_elements("css selector", ".given td")
    directions = {cell.text: cell.value_of_css_property("direction") for cell in cells}
    assert [directions[text] for text in (ARABIC, CHINESE, VIETNAMESE, SCRIPT)] == [
        "rtl",
        "ltr",
        "ltr",
        "ltr",
    ]

    lines = browser.find_elements("css selector", ".by-updates figure:first-child polyline")
    assert len({line.value_of_css_property("stroke") for line in lines}) == 2
    assert visible_axis_names(browser) == ["updates"] * 6
    browser.find_element("xpath", "//label[.='Time']").click()
    assert visible_axis_names(browser) == ["seconds of training"] * 6

    browser.set_window_size(500, 900)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_phone_shows_the_scores_without_scrolling_sideways(browser, page):
    phone = {"width": 340, "height": 640, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        browser.get(page.as_uri())
        assert browser.execute_script("return document.documentElement.scrollWidth") == 340
        headlines = browser.find_elements("css selector", ".verdict summary b")
        cells = browser.find_elements("css selector", ".verdict[open] .scores td, #runs td")
        assert "BLEU" in headlines[0].text and headlines[0].rect["y"] + headlines[0].rect["height"] < 640
        assert len(cells) > 20 and all(cell.is_displayed() for cell in cells)
        assert all(each.rect["x"] + each.rect["width"] <= 340 for each in headlines + cells)
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def luminance(browser, selector, property):
    colour = browser.find_element("css selector", selector).value_of_css_property(property)
    red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_charts_and_heat_maps_follow_the_colour_scheme(browser, page, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    try:
        browser.get(page.as_uri())
        grounds = [(each, "background-color") for each in ("body", ".card", "pre")] + [
            (".heatmap rect", "fill")
        ]
        inks = [("p", "color"), (".state", "color"), (".chart text", "fill"), (".heatmap text", "fill")]
        inks += [(".colour-0 polyline", "stroke"), (".heatmap g rect:last-child", "fill")]
        for ground in (luminance(browser, *each) for each in grounds):
            assert (ground < 0.1) == (scheme == "dark")
            for ink in inks:
                darker, lighter = sorted([ground, luminance(browser, *ink)])
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5, ink
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
