"""The parts of `Forecaster`."""
