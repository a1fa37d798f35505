from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import classes
from tabular import problem

import ranvier as rv


def classic_totals(x, y, epochs):
    """Each row's total, under the weights that got fewest wrong at the end of an epoch."""
    x = np.column_stack([(x - x.mean(axis=0)) / x.std(axis=0), np.ones(len(x))])
    weights, history = np.zeros((x.shape[1], y.shape[1])), []
    for _ in range(epochs):
        for row, target in zip(x, y, strict=True):
            weights += np.outer(row, target - (row @ weights > 0))
        history.append(x @ weights)
    return min(history, key=lambda totals: np.sum((totals > 0) != y))


def test_it_follows_the_classic_rule():
    x, y = problem(rv.Perceptron, 100)
    x = x * [1, 20, 0.1] + [5, -300, 0]
    totals = rv.Perceptron(8, shuffle=False).fit(x, y).decision_function(x)
    np.testing.assert_allclose(totals, classic_totals(x, y[:, None], 8)[:, 0], atol=1e-3)


def test_each_of_several_classes_follows_the_classic_rule():
    x, y = classes()
    totals = rv.Perceptron(8, shuffle=False).fit(x, y).decision_function(x)
    np.testing.assert_allclose(totals, classic_totals(x, np.eye(3)[y], 8), atol=1e-3)


def test_it_learns_every_gate_that_a_line_can_and_then_stops():
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for gate in set(range(1, 15)) - {0b0110, 0b1001}:
        y = [gate >> row & 1 for row in range(4)]
        model = rv.Perceptron(random_state=gate).fit(x, y)
        assert model.predict(x).tolist() == y
        assert model.mistakes_.index(0) == len(model.mistakes_) - 1


@pytest.mark.parametrize("votes", [(1, 1, 1), (2, 1, 1)])
def test_rows_that_lie_on_the_line_get_the_answer_that_they_got_in_training(votes):
    x = np.array(list(product([0.1, 0.7], repeat=3)))
    y = (x > 0.5) @ votes > 1
    assert rv.Perceptron().fit(x, y).score(x, y) == 1


def test_it_cannot_learn_exclusive_or():
    model = rv.Perceptron(20).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert len(model.mistakes_) == 20
    assert min(model.mistakes_) > 0


def test_a_constant_column_gets_no_weight():
    x, y = problem(rv.Perceptron)
    x[:, 2] = 0.1
    assert rv.Perceptron(5).fit(x, y).coef_[0, 2] == 0


def test_the_names_of_columns_are_saved_and_checked(tmp_path):
    x, y = problem(rv.Perceptron)
    frame = pd.DataFrame(x, columns=list("abc"))
    rv.Perceptron(5).fit(frame, y).save(tmp_path / "model.rvn")
    with pytest.raises(ValueError, match="same order"):
        rv.load(tmp_path / "model.rvn").predict(frame.iloc[:, ::-1])
