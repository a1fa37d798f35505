"""The search for settings: `python -m benchmarks.tuning --help`."""
