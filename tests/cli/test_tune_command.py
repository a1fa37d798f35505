"""tune, which takes its data and gives its score as train does."""

from pathlib import Path

import numpy as np
import pytest

import ranvier as rv
from ranvier.cli.tuning.varying import space_of
from ranvier.tuning.problems.estimator import EstimatorProblem

SMALL = "--hidden 8 --epochs 4 --batch-size 32 --trials 3 --vary learning-rate=0.003..0.1"


def test_a_table_is_searched_on_the_training_rows_alone_and_resumed(ranvier, customers, write, spy_on):
    write("few.csv", {name: values[:200] for name, values in customers.items()})  # train would cross-validate
    divisions = spy_on(EstimatorProblem, "divide")
    line = f"tune few.csv --target left {SMALL} --ensemble 2 --folds 1 --metric roc-auc --checkpoint s.db -o m.rvn"
    first = ranvier(line, "--json", "--plot", "search.svg").json
    assert (first["scored_on"], first["training_rows"], first["rows"], first["saved_rows"]) == (
        "held_out",
        160,
        40,
        200,
    )
    assert [len(cases.x) for _, cases, *_ in divisions] == [160]
    search = first["search"]
    assert (search["metric"], len(search["trials"]), len(search["blended_trials"])) == ("roc_auc", 3, 2)
    assert "Best so far" in Path("search.svg").read_text()
    assert len(rv.load("m.rvn").ensemble) == 2
    assert ranvier(line, "--json").json["search"] == search  # to the very seconds, so none ran again
    assert "another space" in ranvier(line, "--vary", "dropout=0..0.5").err


def test_arrays_are_tuned_as_a_plain_network(ranvier, blobs):
    outcome = ranvier(f"tune blobs.npz {SMALL} -o m.rvn")
    assert outcome.out.startswith("3 trials:")
    assert outcome.err.count("Training a 3-8-3 network") == 1
    assert np.mean(rv.load("m.rvn").predict(blobs[0]).argmax(axis=1) == blobs[1]) > 0.8


def test_values_are_read_by_kind():
    given = ["weight-decay=0..1", "depth=1..3", "hidden=64x32, 16", "bins=auto,8", "activation=ReLU"]
    assert repr([*space_of(given).values()]) == "[(0.0, 1.0), (1, 3), [(64, 32), 16], [None, 8], ['relu']]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary dropout", "NAME=VALUES"),
        ("--vary dropout=0.5..0.1", "LOW..HIGH"),
        ("--vary droput=0.1", "Did you mean 'dropout'"),
        ("--method grid", "needs a space"),
        ("--plot customers.csv", "ends in .png"),
        ("--checkpoint customers.csv", "one of the data files"),
        ("--stream", "--no-stream"),
        ("--flip", "is for pictures"),
    ],
)
def test_bad_options_are_refused(ranvier, customers, options, message):
    outcome = ranvier(f"tune customers.csv --target left {options}")
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err
