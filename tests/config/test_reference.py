from config_reference import PAGE, reference


def test_the_settings_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python scripts/config_reference.py"
