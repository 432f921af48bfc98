from tests.translate.helpers import scripted

LINE = "Ein Mann trägt keinen Hut im Park."


def test_a_model_that_would_loop_does_not():
    looping = "A man" + " carries the hat" * 5 + "."
    assert scripted(lambda text: looping).translate([LINE]) == [looping]
    assert scripted(lambda text: looping, limited=True).translate([LINE])[0].count("carries the hat") < 3


def test_reduplication_doubled_letters_and_the_sources_own_repeats_come_out():
    for line, written in [
        (LINE, "A man man sees sees 1000 baaall."),
        ("Hut Hut Hut Hut.", "hat hat hat hat."),
    ]:
        found = scripted(lambda text, written=written: written, limited=True).translate([line], raw=True)
        assert found == [written]


def test_a_model_that_would_stop_halfway_goes_on():
    assert scripted(lambda text: "A").translate([LINE], raw=True) == ["A"]
    assert len(next(scripted(lambda text: "A", limited=True).search([LINE * 3], raw=True))[0].pieces) > 5
