"""Explanations, importance and partial dependence, from results that are written out here."""

import numpy as np
import pytest
from looking import ODD, read, tick_names
from matplotlib.colors import to_rgb
from support import normal

from ranvier import plot
from ranvier.explaining import Dependence, Explanation, Importance
from ranvier.plot import style


def explained(kind, values, inputs, names=(), **more):
    output, base, target = np.array([0.25 + np.sum(values)]), np.array([0.25]), np.array([ODD[3]])
    return Explanation(kind, [values], [inputs], tuple(names), output, base, target, "probability", "", [1], **more)


def test_columns_go_by_size_and_the_bars_add_up():
    values = np.array([0.01, -0.2, 0.3, 0.02, 0.04])
    figure = plot.explanation(explained("table", values, [1, "$y$", None, 4, 5], ODD), top=2)
    ax = figure.axes[0]
    assert tick_names(ax.yaxis) == ["_leading = missing", "$x^2$ = $y$", "(3 others together)"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [0.3, -0.2, 0.07])
    assert [bar.get_facecolor()[:3] for bar in ax.patches[:2]] == [to_rgb(style.RED), to_rgb(style.BLUE)]
    assert any(line.startswith(f"The probability of “{ODD[3]}” is 42.0%") for line in read(figure))


def test_words_are_red_where_they_raise_the_output():
    figure = plot.explanation(explained("text", [0.2, -0.1, 0, 0, 0], ODD))
    raising, lowering, *_ = (text.get_bbox_patch().get_facecolor() for text in figure.axes[0].texts)
    assert raising[0] > raising[2] and lowering[0] < lowering[2]
    assert read(figure)[:5] == ODD
    assert "(no words)" in read(plot.explanation(explained("text", [], [])))


def test_of_a_long_text_the_part_that_matters_is_shown():
    values = np.zeros(5000)
    values[[3000, 3299]] = 0.1
    figure = plot.explanation(explained("text", values, [f"w{number}" for number in range(5000)]))
    assert [text.get_text() for text in figure.axes[0].texts] == [f"w{number}" for number in range(3000, 3300)]
    assert figure.axes[0].get_xlabel() == "Words 3,001 to 3,300 of 5,000"


def test_a_flat_row_can_be_shown_as_a_picture():
    values = 0.01 * normal(36)
    figure = plot.explanation(explained("array", values, normal(36, seed=1)), shape=(3, 4, 3))
    np.testing.assert_allclose(figure.axes[1].images[0].get_array(), values.reshape(3, 4, 3).sum(axis=2), atol=1e-7)
    assert {"Pixel across", "Effect on the probability"} <= set(read(figure))


def test_a_long_sequence_is_gathered_without_losing_any_effect():
    values = 1e-3 * normal(1001, 5) * [1, 9, 9, 1, 1]
    figure = plot.explanation(explained("sequence", values, normal(1001, 5, seed=1), ODD), top=2)
    cells = figure.axes[1].images[0].get_array()
    np.testing.assert_allclose(cells.sum(axis=1), values.sum(axis=0)[1:3])
    assert cells.shape[1] <= 250 and tick_names(figure.axes[1].yaxis) == ODD[1:3]
    assert "Feature (2 of 5)" in read(figure)


@pytest.mark.parametrize("kind", ["forecast", "sound"])
def test_times_are_named_without_crowding(kind):
    times = [f"2024-01-01 {hour:02}:00:00" for hour in range(24)]
    result = explained(kind, 0.01 * normal(24, 5), abs(normal(24, 5, seed=1)), ODD, times=[times])
    assert {times[0], *ODD} <= set(read(plot.explanation(result)))


def test_importance_is_ranked_with_its_deviations():
    result = Importance(tuple(ODD), np.array([1.0, 5, -1, 3, 2]), np.arange(5) / 10, "RMSE", 1.0, 100)
    figure = plot.importance(result, top=3)
    assert tick_names(figure.axes[0].yaxis) == [ODD[1], ODD[3], ODD[4]]
    whiskers = [each[:, 0] for each in figure.axes[0].collections[0].get_segments()]
    np.testing.assert_allclose(whiskers, [[4.9, 5.1], [2.7, 3.3], [1.6, 2.4]])
    assert {ODD[1], ODD[3], "The 3 of 5 that matter most"} <= set(read(figure))
    words = plot.importance(explained("text", [0.1, -0.3, 0.1], ["a", "b", "a"])).axes[0]
    assert (tick_names(words.yaxis), words.get_ylabel()) == (["b", "a"], "Word")


def test_long_names_keep_both_ends():
    names = [f"{'the same long beginning ' * 9}{number}" for number in range(2)]
    shown = [line for line in read(plot.importance(dict.fromkeys(names, 1.0))) if line.startswith("the same")]
    assert [line[-1] for line in shown] == ["0", "1"]


def test_dependence_on_numbers_dates_and_categories():
    def dependence(grid, targets):
        values = np.linspace(0, 1, len(grid))[:, None] * np.arange(1, len(targets) + 1) / len(targets)
        return Dependence("$x^2$", np.array(grid), values, values - 0.1, values + 0.1, tuple(targets), "probability", 9)

    numbers, categories = dependence([3.0, 1.0, 2.0], range(26)), dependence([*ODD, None], ["_yes"])
    figure = plot.partial_dependence(
        [numbers, categories, dependence(np.arange("2024-01", "2024-06", dtype="M8[M]"), ODD)]
    )
    assert [list(each) for each in figure.axes[0].lines[-1].get_data()] == [[1, 2, 3], [0.5, 1, 0]]
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == [*map(str, range(19, 26))]
    np.testing.assert_array_equal(figure.axes[1].lines[0].get_xdata(), categories.values[:, 0])
    assert {*ODD, "missing", "Probability of “_yes”", "The 7 of 26 that vary most", "Mar"} <= set(read(figure))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plot.explanation(normal(3)), r"rv.explain\(model, X\)"),
        (lambda: plot.explanation(explained("text", [], []), 1), "row must be from -1 to 0"),
        (lambda: plot.importance({}), "nothing to plot"),
        (lambda: plot.importance([1, 2]), "not list"),
        (lambda: plot.partial_dependence([]), "rv.partial_dependence"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
