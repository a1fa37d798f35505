"""The table estimators against other libraries: `python -m benchmarks.tabular --help`."""
