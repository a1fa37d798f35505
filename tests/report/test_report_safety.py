import os
from pathlib import Path

import pytest
from support import output_of, python

import ranvier as rv
from ranvier.report import Report

TRAIN = "train blobs.npz --hidden none --epochs 1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report blobs.npz", "it is the model or the data"),
        ("--report m.html -o sub/../m.html", "it is the model or the data"),
        ("--report c.html --checkpoint c.html", "it is the model or the data"),
        ("--report link.html", "it is the model or the data"),
        ("--report hard.html", "is not a report"),
        ("--report index.html", "is not a report"),
        ("--report page.pdf", "must end in .html"),
        ("--report absent/page.html", "does not exist"),
        ("--report sub", "it is a folder"),
    ],
)
def test_a_bad_path_is_refused_before_training(ranvier, blobs, spy_on, options, cause):
    Path("sub").mkdir()
    Path("index.html").write_text("<p>My own page")
    Path("link.html").symlink_to("blobs.npz")
    os.link("blobs.npz", "hard.html")
    before, fits = {path: path.read_bytes() for path in Path().glob("*.*")}, spy_on(rv.Network)
    code, _, err = ranvier(f"{TRAIN} {options}")
    assert (code, fits) == (1, []) and cause in err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_evaluate_does_not_write_over_its_model(ranvier, blobs):
    ranvier(f"{TRAIN} -o m.html")
    assert "it is the model or the data" in ranvier("evaluate m.html blobs.npz --report m.html").err


def test_a_report_changes_neither_the_model_nor_the_result_even_if_it_fails(ranvier, blobs, monkeypatch):
    plain = ranvier(f"{TRAIN} -o m.rvn --json").json | {"training_seconds": 0}
    model = Path("m.rvn").read_bytes()
    assert ranvier(f"{TRAIN} -o m.rvn --json --report page.html").json | {"training_seconds": 0} == plain
    page = Path("page.html").read_bytes()

    def fail(report):
        raise MemoryError("no room")

    monkeypatch.setattr(Report, "html", fail)
    code, out, err = ranvier(f"{TRAIN} -o other.rvn --report page.html")
    assert code == 1 and "Accuracy" in out and "The model is safe in other.rvn" in err and "no room" in err
    assert Path("other.rvn").read_bytes() == Path("m.rvn").read_bytes() == model
    assert Path("page.html").read_bytes() == page


def test_a_run_with_no_report_loads_nothing_for_one(blobs, tmp_path):
    script = """
        import sys
        from ranvier.cli.app import app
        app(["train", sys.argv[1], "--hidden", "none", "--epochs", "1"], standalone_mode=False)
        print(*sys.modules)
    """
    loaded = set(output_of(python(script, tmp_path / "blobs.npz")).splitlines()[-1].split())
    assert "ranvier.cli.scores" in loaded
    assert not loaded & {"ranvier.report", "ranvier.plot", "ranvier.explaining", "jinja2", "matplotlib"}
