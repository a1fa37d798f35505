"""The code of the README and the tutorial runs, and its assertions hold."""

import re
import runpy
from pathlib import Path

import pytest
from internals import override
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ranvier.plot.style import Picture

ROOT = Path(__file__).resolve().parents[1]
REAL = ROOT.parent / "shared" / "data"
TUTORIAL = runpy.run_path(str(ROOT / "docs" / "tutorial" / "redraw.py"))
run = TUTORIAL["run"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    """On one thread, which gives the same results and does not spin beside other tests."""
    monkeypatch.chdir(tmp_path)
    with override(threads=1), threadpool_limits(1):
        yield


def sketch(figure, name):
    """Laying a figure out takes longer than drawing it."""
    figure.set_layout_engine(None)
    Figure.savefig(figure, name, dpi=20)


def test_the_readme_runs():
    run(ROOT / "README.md")


@pytest.mark.parametrize("page", TUTORIAL["PAGES"], ids=lambda page: page.stem)
def test_a_page_runs_and_draws_the_pictures_that_it_shows(page, monkeypatch):
    monkeypatch.setattr(Picture, "savefig", sketch)
    run(page)
    shown = set(re.findall(r"\]\(pictures/(.*?)\)", page.read_text(encoding="utf-8")))
    assert shown == {each.name for each in Path().glob("*.png")}
    assert shown <= {each.name for each in (page.parent / "pictures").iterdir()}


@pytest.mark.filterwarnings("ignore::ranvier.DataNote")
@pytest.mark.parametrize(
    ("page", "name", "source"),
    [
        ("1-neuron.md", "data_banknote_authentication.txt", "banknote_authentication.csv"),
        ("5-fitting.md", "housing.csv", "california_housing.csv.gz"),
    ],
)
def test_the_claims_hold_on_the_real_files(page, name, source, monkeypatch):
    if not (REAL / source).exists():
        pytest.skip(f"{source} is absent")
    monkeypatch.setattr(Picture, "savefig", lambda *_: None)
    Path(name).write_bytes((REAL / source).read_bytes())
    run(ROOT / "docs" / "tutorial" / page, optional=True)
