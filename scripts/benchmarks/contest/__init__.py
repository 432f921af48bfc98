"""The parts of `translation_speed.py`, which times translation beside other commits and decoders."""
