"""The parts of `CharModel`."""
