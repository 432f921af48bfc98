from nmt.cli.main import main
from tests.reporting.helpers import ARABIC, CHINESE, SCRIPT, VIETNAMESE, train_two_runs


def visible_axis_names(browser):
    labels = browser.find_elements("css selector", ".chart > text:last-of-type")
    return [label.text for label in labels if label.is_displayed()]


def test_the_report_works_in_a_browser(browser, tmp_path):
    page = tmp_path / "report.html"
    assert main(["report", *map(str, train_two_runs(tmp_path)), "--sentences", "-o", str(page)]) == 0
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
