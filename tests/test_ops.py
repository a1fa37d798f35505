"""Every function that formulas can use, and its derivative, as compiled, against NumPy and SciPy in float64."""

import inspect
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import override, run_graph
from scipy import special

import ranvier as rv
from ranvier import graph, ops
from ranvier.formula import trace

SIZES = np.concatenate([np.geomspace(1e-30, 1e30, 1201), np.linspace(0, 100, 4001), [2.0**23 - 0.5, 2.0**23 + 1]])
X = np.concatenate([SIZES, -SIZES, [np.inf, -np.inf, np.nan]]).astype(np.float32)

# Ours, the value, the slope, and the absolute error allowed in each beyond a relative one.
OPS = {
    "floor": (ops.floor, np.floor, np.zeros_like, 0, 0),
    "sqrt": (ops.sqrt, np.sqrt, lambda x: 0.5 / np.sqrt(x), 0, 0),
    "exp": (ops.exp, np.exp, np.exp, 0, 0),
    "expm1": (ops.expm1, np.expm1, np.exp, 0, 3e-7),
    "log": (ops.log, np.log, np.reciprocal, 0, 0),
    "log1p": (ops.log1p, np.log1p, lambda x: 1 / (1 + x), 0, 0),
    "sin": (ops.sin, np.sin, np.cos, 2e-7, 5e-6),
    "cos": (ops.cos, np.cos, lambda x: -np.sin(x), 5e-6, 1e-5),
    "tanh": (ops.tanh, np.tanh, lambda x: np.cosh(x) ** -2, 0, 1e-6),
    "erf": (ops.erf, special.erf, lambda x: 2 / np.sqrt(np.pi) * np.exp(-x * x), 0, 1e-9),
    "sigmoid": (ops.sigmoid, special.expit, lambda x: special.expit(x) * special.expit(-x), 0, 2e-7),
    "softplus": (ops.softplus, lambda x: np.logaddexp(x, 0), special.expit, 0, 0),
    "maximum": (lambda x: ops.maximum(x, 1), lambda x: np.maximum(x, 1), lambda x: x > 1, 0, 0),
    "minimum": (lambda x: ops.minimum(x, 1), lambda x: np.minimum(x, 1), lambda x: x < 1, 0, 0),
    "clip": (lambda x: ops.clip(x, -1, 2), lambda x: np.clip(x, -1, 2), lambda x: (x > -1) & (x < 2), 0, 0),
    "blend": (lambda x: ops.blend(x, 4, 0.75), lambda x: 0.75 * x + 1, lambda x: 0.75 + 0 * x, 1e-7, 0),
    "sign": (ops.sign, lambda x: np.nan_to_num(np.sign(x)), np.zeros_like, 0, 0),
    "where": (
        lambda x: ops.where(x > 1, ops.log(x), -x),
        lambda x: np.where(x > 1, np.log(x), -x),
        lambda x: np.where(x > 1, 1 / x, -1),
        0,
        0,
    ),
    "stop_gradient": (lambda x: x + ops.stop_gradient(x), lambda x: 2 * x, np.ones_like, 0, 0),
    "abs": (abs, np.abs, np.sign, 0, 0),
    "cube": (lambda x: x**3, lambda x: x**3, lambda x: 3 * x**2, 0, 0),
    "reciprocal": (lambda x: x**-1, np.reciprocal, lambda x: -(x**-2), 0, 0),
    "power": (lambda x: abs(x) ** 0.3, lambda x: abs(x) ** 0.3, lambda x: 0.3 * abs(x) ** 0.3 / x, 0, 0),
    "exponent": (lambda x: 1.1**x, lambda x: 1.1**x, lambda x: np.log(1.1) * 1.1**x, 0, 0),
    "comparisons": (
        lambda x: (x < 1) + 2 * (x <= 1) + 4 * (x == 2) + 8 * (x != 3) + 16 * (x >= 4),
        lambda x: (x < 1) + 2 * (x <= 1) + 4 * (x == 2) + 8 * (x != 3) + 16 * (x >= 4),
        np.zeros_like,
        0,
        0,
    ),
}


@cache
def compiled(vectors):
    x, outputs = graph.Input("x", shape=(1,)), {}
    # Inputs must be finite, so infinity and NaN are made by dividing.
    divisor = graph.Input("divisor", shape=(1,))
    value = graph.apply(lambda x, divisor: x / divisor, x, divisor)
    for name, (function, *_) in OPS.items():
        outputs[name] = graph.apply(function, value)
        if slope := graph.gradients(outputs[name], [value]).get(value):
            outputs[f"{name} slope"] = slope
    inputs = {"x": np.nan_to_num(X, posinf=1, neginf=-1), "divisor": np.isfinite(X)}
    with override(vectors=vectors):
        results = run_graph(outputs, {name: array[:, None] for name, array in inputs.items()})
    return {name: result[:, 0] for name, result in results.items()}


def test_no_op_is_left_out():
    assert {name for name, value in vars(ops).items() if inspect.getmodule(value) is ops} <= OPS.keys()


@pytest.mark.parametrize("vectors", ["baseline", "avx2", "avx512"])
@pytest.mark.parametrize("name", OPS)
def test_values_and_slopes_are_accurate(name, vectors):
    _, value_of, slope_of, value_error, slope_error = OPS[name]
    with np.errstate(all="ignore"):
        value, slope = (function(X.astype(float)).astype(np.float32) for function in (value_of, slope_of))
    relative = 1e-5 if name in ("power", "exponent") else 2e-6
    checked = ~(np.isfinite(value) & (abs(value) > 2e38))  # exp overflows a little early
    if name in ("sin", "cos"):
        checked &= (abs(X) <= 100) | ~np.isfinite(X)
    results = compiled(vectors)
    np.testing.assert_allclose(results[name][checked], value[checked], relative, value_error + 1e-37)
    checked &= np.isfinite(X) & np.isfinite(value) & np.isfinite(slope)
    found = results.get(f"{name} slope", np.zeros_like(X))
    np.testing.assert_allclose(found[checked], slope[checked], relative, slope_error + 1e-37)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf", "sigmoid"])
def test_bounded_functions_stay_bounded(name):
    assert abs(compiled("avx2")[name][np.isfinite(X)]).max() <= 1 + 2e-7 * (name in ("sin", "cos"))


UNARY = [ops.tanh, ops.sigmoid, ops.sin, ops.erf, ops.softplus, lambda a: -a, lambda a: ops.sqrt(1 + a**2)]
BINARY = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (2 + b**2),
    lambda a, b: (1 + ops.sigmoid(a)) ** ops.tanh(b),
]
EXPRESSIONS = st.recursive(
    st.sampled_from([lambda x, y: x, lambda x, y: y, lambda x, y: x * 0 + 1]),
    lambda inner: (
        st.builds(lambda f, a: lambda x, y: f(a(x, y)), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: lambda x, y: f(a(x, y), b(x, y)), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)


@given(EXPRESSIONS, st.floats(-2, 2), st.floats(-2, 2))
def test_symbolic_derivatives_match_finite_differences(function, x, y):
    formula, step = trace(function, 2), 1e-6
    derivative = formula.derivative(0)
    slope = 0 if derivative is None else derivative.evaluate(x, y, formula.evaluate(x, y), 1)
    expected = (formula.evaluate(x + step, y) - formula.evaluate(x - step, y)) / (2 * step)
    assert slope == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x > 0 else 0, "ops.where"),
        (lambda x: max(x, 0), "ops.maximum"),
        (np.tanh, "not NumPy or math"),
        (math.tanh, "not NumPy or math"),
        (lambda x: None, "NoneType"),
        (lambda x: (x, x), "one number"),
        (lambda x, y: x, "'y'"),
    ],
)
def test_a_function_that_cannot_be_traced_is_explained(function, cause):
    with pytest.raises(rv.FormulaError, match=cause):
        rv.Dense(3, function)


def test_a_root_has_no_slope_where_its_argument_is_clamped():
    network = rv.Network([rv.Activation(lambda x: ops.sqrt(ops.maximum(x, 0)) + ops.maximum(x, 0) ** 0.25)], 1, "mae")
    slopes = network.input_gradients([[-2.0], [16.0]], [-1, -1])
    np.testing.assert_allclose(slopes[:, 0], [0, 1 / 8 + 1 / 32], rtol=1e-5)


def test_conditions_combine():
    formula = trace(lambda x: 2 * ((x > 0) & (x < 2)) + ((x < 0) | (+x > 2)), 1)
    assert formula.evaluate([-1, 0, 1, 2, 3]).tolist() == [1, 0, 2, 0, 1]


def test_powers_of_zero():
    network = rv.Network([rv.Activation(lambda x: 0.0**x)], 1, "mae")
    assert network.predict([0.0, 2.0]).ravel().tolist() == [1, 0]
    assert network.input_gradients([2.0], [-1]).item() == 0
