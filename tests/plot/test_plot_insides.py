"""Boundaries, layers, diagrams, filters and gradients."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from looking import ODD, dots_of, in_order, read
from matplotlib.colors import to_rgb
from scipy.signal import correlate2d
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from support import classes, classifier, normal, unchanged

import ranvier as rv
from ranvier import plot
from ranvier.plot import style

POINTS = normal(120, 2)
SIDES = (POINTS[:, 0] > 2 * POINTS[:, 1]).astype(int)
PICTURES = normal(3, 6, 7, 1)


def regions_in(figure, count):
    """Places on the plane, and the class whose colour each has."""
    image = figure.axes[0].images[0]
    inks, (left, right, bottom, top) = 1 - np.asarray(image.get_array()), image.get_extent()
    tints = 1 - np.array([to_rgb(style.colour(number)) for number in range(count)])
    across, up = np.meshgrid(np.linspace(left, right, len(inks)), np.linspace(bottom, top, len(inks)))
    assert image.origin == "lower"
    return np.c_[across.ravel(), up.ravel()], (inks @ tints.T / np.linalg.norm(tints, axis=1)).argmax(axis=2).ravel()


def linear_share(ax):
    return int(ax.get_title().split()[-2].rstrip("%"))


@pytest.fixture(scope="module")
def convolutional():
    layers = [rv.Conv2D(3, (2, 3)), rv.Flatten(), rv.Dense(4, "softmax")]
    return rv.Network(layers, PICTURES.shape[1:], "cross_entropy")


def test_a_boundary_follows_any_classifier_side_by_side():
    network = rv.Network([rv.Dense(1, "step")], 2, "mse")
    network.set_weights({"dense_1.weight": [[1], [-2]]})
    labels = np.array(ODD[1:3])[SIDES]
    for model in (LinearSVC().fit(POINTS, labels), KNeighborsClassifier().fit(POINTS, labels)):
        places, regions = regions_in(plot.decision_boundary(model, POINTS, labels, resolution=30), 2)
        assert list(model.classes_[regions]) == list(model.predict(places))
    figure, (left, right) = plot.panels(2)
    assert plot.decision_boundary(network, POINTS, SIDES, classes=ODD[1:3], resolution=30, ax=left) is figure
    plot.decision_boundary(model, POINTS, title=ODD[3], legend=False, resolution=30, ax=right)
    places, regions = regions_in(figure, 2)
    np.testing.assert_array_equal(regions, places[:, 0] > 2 * places[:, 1])
    np.testing.assert_array_equal(dots_of(left, 1), in_order(POINTS[SIDES == 1]))
    assert {*ODD[1:4], "Column 0", "Column 1"} <= set(read(figure))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict])
def test_other_columns_are_held_at_their_median_or_commonest(kind):
    class Witness:
        def predict(self, rows):
            self.rows = rows
            return np.asarray(rows["$x^2$"]) > 0

    columns = {"town": ["a", "b", "b", "c"], "$x^2$": [-1, 1, 2, 3], "age": [9.0, 1.0, np.nan, 4.0], "_y": [0, 1, 2, 3]}
    figure = plot.decision_boundary(model := Witness(), kind(columns), columns=["_y", "$x^2$"], resolution=5)
    assert type(model.rows) is kind
    assert (set(model.rows["town"]), set(model.rows["age"]), len(set(model.rows["_y"]))) == ({"b"}, {4.0}, 5)
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("_y", "$x^2$")


def test_a_boundary_among_200_classes_has_a_legend_that_fits():
    points, labels = normal(200, 2), [f"class {number}" for number in range(200)]
    model = KNeighborsClassifier(1).fit(points[:20], labels[:20])
    assert "and 171 more" in read(plot.decision_boundary(model, points, labels, resolution=20), may_overlap=True)


def test_each_layer_is_drawn_as_it_is_or_along_its_components():
    network = rv.Network([rv.Dense(6, "tanh"), rv.Dropout(0.5), rv.Dense(3), rv.Dense(1)], 2, "binary_cross_entropy")
    with unchanged(network):
        figure, outputs = plot.hidden_layers(network, POINTS, SIDES, classes=ODD[1:3]), network.activations(POINTS)
    first, wide, solid, last = figure.axes
    np.testing.assert_array_equal(dots_of(first, 0), in_order(POINTS[SIDES == 0]))
    components = PCA(2).fit_transform(outputs["dense_1"].astype(float))[SIDES == 0]
    np.testing.assert_allclose(in_order(abs(dots_of(wide, 0))), in_order(abs(components)), atol=1e-6)
    np.testing.assert_allclose(dots_of(last, 1)[:, 0], np.sort(outputs["dense_3"][SIDES == 1, 0]))
    assert solid.name == "3d" and linear_share(first) > 95
    assert {*ODD[1:3], "dense_1: 6 units", "Unit 2"} <= set(read(figure, may_overlap=True))


def test_no_class_is_drawn_over_another_and_each_keeps_its_shape():
    network, sides = rv.Network([rv.Dense(2)], 2, "cross_entropy"), np.sort(SIDES)
    [dots] = plot.hidden_layers(network, POINTS, sides, layers="input").axes[0].collections
    are_second = (dots.get_facecolors()[:, :3] == to_rgb(style.RED)).all(axis=1)
    assert 0.25 < are_second[-40:].mean() < 0.75
    assert [len(path) == 4 for path in dots.get_paths()] == list(are_second)  # a closed triangle


def test_a_wide_layer_is_not_said_to_separate_random_labels():
    network, labels = rv.Network([rv.Dense(100, "relu"), rv.Dense(2)], 40, "cross_entropy"), np.arange(90) % 2
    assert linear_share(plot.hidden_layers(network, normal(90, 40), labels, layers="dense_1").axes[0]) < 70


def test_a_table_is_followed_through_its_first_member():
    x, y = classes(60)
    model = rv.TableRegressor(4, ensemble=2, epochs=1).fit(frame := pd.DataFrame(x), y + x[:, 0])
    *layers, bar = plot.hidden_layers(model, frame, y + x[:, 0]).axes
    assert [ax.get_title().split(":")[0] for ax in layers] == ["columns_1", "focused_dense_1", "dense_1"]
    assert bar.get_ylabel() == "True value"
    assert "average_1: 2 members, such as" in read(plot.diagram(model))


def test_estimators_are_given_their_own_kind_of_rows():
    pictures, texts = (40 * abs(normal(12, 8, 8))).astype(np.uint8), ["good film", "a bad one", ""] * 4
    painter = rv.ImageClassifier(layers=[rv.Conv2D(2, 3), rv.Flatten()], epochs=1).fit(pictures, ODD[:2] * 6)
    assert read(plot.saliency(painter, pictures, target="$x^2$", most=2)).count("“$x^2$”") == 2
    reader = rv.TextClassifier([rv.Embedding(9, 2), rv.RNN(2)], epochs=1).fit(texts, [0, 1, 1] * 4)
    assert list(plot.step_dependence(reader, texts).axes[0].lines[0].get_xdata()) == [0, 1, 2]
    with pytest.raises(ValueError, match="sequences, not pictures"):
        plot.saliency(reader, texts)


def test_a_small_diagram_shows_each_weight_on_its_own_edge():
    network = rv.Network([rv.Dense(2, "relu"), rv.Dense(1)], 2, "mse")
    network.set_weights({"dense_1.weight": [[1, -2], [3, 4]], "dense_2.weight": [[5], [6]], "dense_1.bias": [7, 8]})
    figure = plot.diagram(network, inputs=ODD[:2], outputs=ODD[2])
    assert {*ODD[:3], "1", "\N{MINUS SIGN}2", "3", "4", "5", "6", "bias 7", "bias 8", "9 parameters"} <= set(
        read(figure)
    )
    edges = figure.axes[0].collections[0]
    [negative] = np.flatnonzero((edges.get_colors()[:, :3] == to_rgb(style.BLUE)).all(axis=1))
    assert edges.get_segments()[negative].tolist() == [[0, 0.5], [1, -0.5]]


def test_a_perceptron_is_drawn_with_its_weights_in_their_own_units():
    model = rv.Perceptron(2).fit(POINTS * [1, 1e-3], SIDES)
    written = [text.replace("\N{MINUS SIGN}", "-").replace(",", "") for text in read(plot.diagram(model))[:2]]
    np.testing.assert_allclose([*map(float, written)], model.coef_[0], rtol=0.05)


def test_wide_and_deep_diagrams_stay_readable():
    wide = read(plot.diagram(rv.Network([rv.Dense(2000), rv.Dense(10)], 784, "mse")))
    assert {"784 inputs", "2,000 units", "1,590,010 parameters"} <= set(wide)
    block = rv.Residual([rv.Conv2D(4, 3, padding="same"), rv.BatchNorm()], rv.Conv2D(4, 1))
    deep = rv.Network([*[block, rv.Activation("relu")] * 9, rv.Flatten(), rv.Dense(2)], (8, 8, 1), "mse")
    figure = plot.diagram(deep)
    assert set(deep.layers) <= {line.split(":")[0].strip() for line in read(figure)}
    assert figure.get_figheight() < 12


def test_filters_lie_as_their_weights_do(convolutional):
    figure, weight = plot.filters(convolutional), convolutional.weights["conv2d_1.weight"]
    tiles = np.split(figure.axes[0].images[0].get_array(), 3, axis=1)
    for tile, own in zip(tiles, np.moveaxis(weight[:, :, 0], 2, 0), strict=True):
        down, across = (np.array([1, 3]) * tile.shape[0] // 4, np.array([1, 3, 5]) * tile.shape[1] // 6)
        np.testing.assert_allclose(tile[np.ix_(down, across)], style.signed(weight).to_rgba(own)[..., :3])
    assert {"conv2d_1: 3 filters", "Weight"} <= set(read(figure))


@pytest.mark.parametrize(
    ("layers", "shape", "options", "line"),
    [
        ([rv.Conv2D(11, 3)], (5, 5, 3), {}, "Mid-grey is a weight of 0"),
        ([rv.Conv2D(70, 3)], (5, 5, 40), {"most": 9}, "conv2d_1: the first 9 of 70 filters"),
        ([rv.Conv1D(2, 3)], (9, 4), {}, "In each, time runs across and features down"),
        ([rv.Dense(12)], 20, {"shape": (4, 5)}, "6 to 11"),
    ],
)
def test_other_filters(layers, shape, options, line):
    assert line in read(plot.filters(rv.Network(layers, shape, "mse"), **options))


def test_feature_maps_are_the_picture_under_each_filter(convolutional):
    figure, weight = plot.feature_maps(convolutional, PICTURES, 1), convolutional.weights["conv2d_1.weight"]
    for channel, ax in enumerate(figure.axes[1:4]):
        expected = correlate2d(PICTURES[1, :, :, 0], weight[:, :, 0, channel], "valid")
        np.testing.assert_allclose(ax.images[0].get_array(), expected, atol=1e-5)
    assert {"input", "conv2d_1", "Channel 2"} <= set(read(figure))


def test_saliency_is_the_slope_of_the_logit_even_where_the_network_is_sure(convolutional):
    figure = plot.saliency(convolutional, 1000 * PICTURES, target=[0, 3, 1], most=2)
    pixels = np.eye(42, dtype=np.float32).reshape(42, 6, 7, 1)
    slopes = convolutional.activations(pixels)["flatten_1"] @ convolutional.weights["dense_1.weight"]
    for ax, target in zip(figure.axes[1:4:2], [0, 3], strict=True):
        expected = abs(slopes[:, target]).reshape(6, 7)
        np.testing.assert_allclose(ax.images[0].get_array(), expected / expected.max(), atol=1e-5)
    assert {"Row 1", "“3”"} <= set(read(figure))


@pytest.mark.parametrize("is_ragged", [False, True])
def test_a_linear_memory_fades_by_its_recurrent_weight(is_ragged):
    layers = [rv.RNN(1, "linear", sequences=is_ragged), rv.Dense(2)]
    network = rv.Network([rv.Embedding(4, 1)] * is_ragged + layers, (None if is_ragged else 9, 1), "cross_entropy")
    network.set_weights({"rnn_1.state.weight": [[2]], "rnn_1.state.recurrent": [[0.5]], "dense_1.weight": [[3, 4]]})
    x = [[1, 2, 3] * 3, [], [0, 1]] if is_ragged else normal(5, 9, 1)
    figure = plot.step_dependence({"_all": network}, x)
    plot.step_dependence(network, x, output=1, ax=(ax := plot.panels(1)[1][0]))
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), 2 * 5 * 0.5 ** np.arange(9), rtol=1e-5)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 2 * 4 * 0.5 ** np.arange(9), rtol=1e-5)
    assert {"_all", "Steps before the last"} <= set(read(figure))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plot.decision_boundary(classifier(), *classes()), "Name two in columns="),
        (lambda: plot.decision_boundary(classifier(), *classes(), columns=(0, 9)), "columns must be two of"),
        (lambda: plot.decision_boundary(classifier(), POINTS, SIDES[1:]), "120 rows, but y has 119"),
        (lambda: plot.decision_boundary(classifier(), {"a": ["x"], "b": [1]}), "column 'a' holds 'x'"),
        (lambda: plot.decision_boundary(LinearRegression(), POINTS), "not LinearRegression"),
        (lambda: plot.hidden_layers(classifier(), *classes(), layers="dense_9"), "no layer called 'dense_9'"),
        (lambda: plot.hidden_layers(classifier(), *classes(), ax=plot.panels(1)[1][0]), "with ax= just one"),
        (lambda: plot.hidden_layers(rv.TableClassifier(), *classes()), "fitted estimator"),
        (lambda: plot.diagram(classifier(), inputs=ODD[:2]), "5 inputs, but 2 names"),
        (lambda: plot.diagram(classifier(), ax=plot.panels(2)[1]), "one matplotlib Axes"),
        (lambda: plot.filters(classifier()), r"shape=\(height, width\)"),
        (lambda: plot.saliency(classifier(), classes()[0], shape=(2, 2)), "has 5 values"),
        (lambda: plot.feature_maps(classifier(), classes()[0]), "no layer that gives a map"),
        (lambda: plot.step_dependence(classifier(), classes()[0]), r"\(time, features\)"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
