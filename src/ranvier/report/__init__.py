"""One self-contained page about a model and its score, for a reader who has not seen the run."""

from ranvier.report.report import Report
from ranvier.report.run import Run

__all__ = ["Report", "Run"]
