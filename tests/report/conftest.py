from pathlib import Path

import pytest
from cli.conftest import blobs, customers, pictures, ranvier, spy_on, write  # noqa: F401
from parsed_page import ParsedPage

from ranvier.report import charts
from ranvier.report.page import Media


@pytest.fixture
def undrawn(monkeypatch):
    """Laying out charts is most of a page's time, so tests that do not read them leave them blank."""
    monkeypatch.setattr(charts, "_drawn", lambda figure, description: Media("image/svg+xml", b"<svg/>", description))


@pytest.fixture
def reported(ranvier):  # noqa: F811
    """Runs a command line with --report, and gives the page and the JSON record."""

    def run(line, *more):
        record = ranvier(f"{line} --report page.html --json", *more).json
        return ParsedPage(Path("page.html").read_text("utf-8")), record

    return run
