"""The command on a TextClassifier saved from Python."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv

TEXTS = ["It was lovely, très bien and fun", "A dreadful thing, and schlecht too", "Lovely from the start to the end"]
LABELS = ["蝶", "bee", "bee"]


@pytest.fixture
def model(tmp_path, write):
    loaded = rv.load(Path(__file__).parents[1] / "samples" / "TextClassifier-pooled-1.rvn")
    loaded.save(tmp_path / "m.rvn")
    write("new.csv", {"id": ["007", "008", "009"], "review": TEXTS, "label": LABELS})
    write("two.csv", {"title": TEXTS[::-1], "review": TEXTS, "label": LABELS})
    write("short.csv", {"review": ["Lovely", "Dreadful", "schlecht", "Lovely"], "label": ["蝶", "BEE", "", "wasp"]})
    (tmp_path / "new.txt").write_text("\r\n\r\n".join(TEXTS), "utf-8-sig", newline="")
    (tmp_path / "table.txt").write_bytes((tmp_path / "new.csv").read_bytes())
    return loaded


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ("new.csv --keep id", {"id": ["007", "008", "009"]}),
        ("two.csv --role review=text", {}),
        ("new.txt", {"line": ["1", "3", "5"], "text": TEXTS}),
        ("table.txt --header", {}),
    ],
)
def test_predict_agrees_with_python(ranvier, model, arguments, kept):
    rows = csv.reader(ranvier(f"predict m.rvn {arguments}").out.splitlines())
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    chances = np.array([columns.pop(f"probability_{label}") for label in model.classes_], float)
    assert model.predict_proba(TEXTS) == pytest.approx(chances.T, rel=1e-6)
    assert columns == kept | {"predicted": model.predict(TEXTS).tolist()}


def test_evaluate_and_info(ranvier, model):
    assert ranvier("evaluate m.rvn new.csv --target label --json").json["accuracy"] == model.score(TEXTS, LABELS)
    result = ranvier("evaluate m.rvn short.csv --target label --json").json
    assert (result["rows"], result["accuracy"], result["unknown_labels"]) == (3, pytest.approx(2 / 3), ["wasp"])
    assert ranvier("info m.rvn --json").json["classes"] == ["bee", "蝶"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m.rvn two.csv", "--role COLUMN=text: 'title', 'review'"),
        ("predict m.rvn new.csv --role id=number", "--role COLUMN=text"),
        ("predict m.rvn new.csv --coverage 0.9", "--coverage is for tables, but m.rvn is a classifier of texts"),
        ("evaluate m.rvn new.csv --target label --decimal ,", "--decimal is for tables"),
        ("evaluate m.rvn new.csv", "named by --target"),
        ("evaluate m.rvn new.csv --target label,id", "named by --target"),
    ],
)
def test_refusals(ranvier, model, line, message):
    outcome = ranvier(line)
    assert outcome.code == 1
    assert message in outcome.err


def test_a_terminal_gets_no_overrides_of_direction(ranvier, model, monkeypatch):
    controls, ordinary = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "שלום\u200f می\u200cروم"
    shown = ascii(controls)[1:-1] + ordinary
    Path("odd.txt").write_text(controls + ordinary, "utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert shown in ranvier("predict m.rvn odd.txt").out
    assert shown in ranvier("predict m.rvn odd.txt -o", f"{controls}{ordinary}.csv").err
    assert controls + ordinary in Path(f"{controls}{ordinary}.csv").read_text("utf-8")
