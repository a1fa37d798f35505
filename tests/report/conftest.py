from pathlib import Path

import pytest
from cli.conftest import blobs, customers, pictures, ranvier, spy_on, write  # noqa: F401
from parsed_page import ParsedPage

from ranvier.assessment import uncertainty
from ranvier.report import charts
from ranvier.report.page import Media


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """Laying out charts is much of a page's time, so only those whose captions hold one of these phrases are drawn."""
    phrases, draw = [], charts._drawn

    def draw_if_read(figure, caption):
        is_read = any(each in caption for each in phrases)
        return draw(figure, caption) if is_read else Media("image/svg+xml", b"<svg/>", caption)

    monkeypatch.setattr(charts, "_drawn", draw_if_read)
    monkeypatch.setattr(uncertainty, "_MOST_DRAWS", 100)
    return phrases


@pytest.fixture
def reported(ranvier):  # noqa: F811
    """Runs a command line with --report, and gives the page and the JSON record."""

    def run(line, *more):
        record = ranvier(f"{line} --report page.html --json", *more).json
        return ParsedPage(Path("page.html").read_text("utf-8")), record

    return run
