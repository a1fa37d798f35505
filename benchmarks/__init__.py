"""Time Ranvier against other libraries: `python -m benchmarks --help`."""
