"""The same networks in JAX and Optax, in float64. Only the layers' fields and first weights come from Ranvier."""

import re
from collections import Counter
from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
import optax
from internals import epoch_order
from support import log_cosh, swish

import ranvier as rv

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)

ACTIVATIONS = {
    "linear": lambda x: x,
    "step": lambda x: jnp.where(x > 0, 1.0, 0.0),
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky_relu": lambda x: jnp.where(x > 0, x, 0.01 * x),
    "gelu": partial(jax.nn.gelu, approximate=False),
    "softmax": jax.nn.softmax,
    rv.Activation(swish).activation: jax.nn.silu,
}
ERRORS = {
    "mse": optax.squared_error,
    "rmse": optax.squared_error,
    "mae": lambda outputs, y: abs(outputs - y),
    "huber": optax.huber_loss,
    rv.Huber(0.3): partial(optax.huber_loss, delta=0.3),
    "binary_cross_entropy": optax.sigmoid_binary_cross_entropy,
    log_cosh: optax.log_cosh,
}
LINKS = {"cross_entropy": jax.nn.softmax, "binary_cross_entropy": jax.nn.sigmoid}


def double(tree):
    return jax.tree.map(lambda array: array.astype(np.float64) if array.dtype.kind == "f" else array, tree)


def per_axis(value, x):
    """A number or a pair, as one number for each axis between the rows and the channels."""
    return np.broadcast_to(value, x.ndim - 2).tolist()


def convolve(layer, x, weight):
    padding = layer.padding.upper() if isinstance(layer.padding, str) else [(p, p) for p in per_axis(layer.padding, x)]
    layout = ("NHWC", "HWIO", "NHWC") if x.ndim == 4 else ("NWC", "WIO", "NWC")
    return jax.lax.conv_general_dilated(x, weight, per_axis(layer.stride, x), padding, dimension_numbers=layout)


def pool(layer, x, start, combine):
    size, stride = ((1, *per_axis(value, x), 1) for value in (layer.size, layer.stride or layer.size))
    if isinstance(layer.padding, str):
        return jax.lax.reduce_window(x, start, combine, size, stride, layer.padding.upper())
    return jax.lax.reduce_window(x, start, combine, size, stride, [(p, p) for p in (0, *per_axis(layer.padding, x), 0)])


def pixels(x):
    return x.reshape(len(x), -1, x.shape[-1])


def cell_step(layer, own, states, x):
    """From (hidden, memory) and one step of one sequence, to the next (hidden, memory)."""
    (hidden, memory), sigmoid = states, jax.nn.sigmoid

    def total(gate, reset=1):
        return x @ own[f"{gate}.weight"] + reset * (hidden @ own[f"{gate}.recurrent"]) + own[f"{gate}.bias"]

    match layer:
        case rv.RNN():
            return ACTIVATIONS[layer.activation](total("state")), memory
        case rv.GRU():
            update, candidate = sigmoid(total("update")), jnp.tanh(total("candidate", sigmoid(total("reset"))))
            return update * hidden + (1 - update) * candidate, memory
        case rv.LSTM():
            memory = sigmoid(total("forget")) * memory + sigmoid(total("input")) * jnp.tanh(total("candidate"))
            return sigmoid(total("output")) * jnp.tanh(memory), memory
        case rv.Recurrent():  # the tests' own cell, Tiring
            keep = sigmoid(total("keep") + memory)
            return keep * hidden + (1 - keep) * jnp.tanh(total("candidate", keep)), 0.5 * memory + hidden**2


def recur(layer, own, x, valid, backward):
    """Each sequence on its own. The states stand still through padding."""

    def step(states, inputs):
        value, counts = inputs
        states = jax.tree.map(partial(jnp.where, counts), cell_step(layer, own, states, value), states)
        return states, states[0]

    def along(*sequence):
        (last, _), every = jax.lax.scan(step, (jnp.zeros(layer.units),) * 2, sequence, reverse=backward)
        return every if layer.sequences else last

    return jax.vmap(along)(x, valid)


def within(x, lengths):
    """Which of (rows, pixels, 1) are not padding."""
    shape = (*pixels(x).shape[:2], 1)
    return jnp.ones(shape, bool) if lengths is None else jnp.arange(shape[1])[:, None] < lengths[:, None, None]


def mean_within(x, lengths):
    valid = within(x, lengths)
    return pixels(x).sum(axis=1, where=valid) / jnp.maximum(valid.sum(axis=1), 1)


def only_rows_of(x, lengths, old, new):
    """The new weights and moments, except in an embedding's rows that the ids in x do not name."""

    def choose(path, old, new):
        if "embedding" not in jax.tree_util.keystr(path):
            return new
        named = (pixels(x)[..., None] == jnp.arange(len(old))) & within(x, lengths)[..., None]
        return jnp.where(named.any(axis=(0, 1, 2))[:, None], new, old)

    return jax.tree.map_with_path(choose, old, new)


class Reference:
    """Sequences of mixed lengths are given padded, with their `lengths`."""

    def __init__(self, layers, loss, l1=0.0, l2=0.0, frozen=()):
        self.layers, self.loss, self.l1, self.l2, self.frozen = layers, loss, l1, l2, frozen
        self._compute = jax.jit(self._compute, static_argnums=0)

    def forward(self, weights, x, training, lengths=None):
        """The last output, each layer's output, the new running statistics, and the penalty."""
        counts, outputs, statistics, penalties = Counter(), {}, {}, []

        def chain(layers, x, backward=False):
            for layer in layers:
                kind = "_".join(re.findall(r"[A-Z]+[a-z]*(?:\dD)?", type(layer).__name__)).lower()
                counts[kind] += 1
                name = f"{kind}_{counts[kind]}"
                own = {key.split(".", 1)[1]: value for key, value in weights.items() if key.startswith(name + ".")}
                if name in self.frozen:
                    own = jax.lax.stop_gradient(own)
                if lengths is not None and x.ndim == 3:
                    x = jnp.where(within(x, lengths), x, 0)
                outputs[name] = x = through(layer, name, own, x, backward)
            return x

        def penalise(matrix, factor=1, l1_factor=1):
            penalties.append(factor * (self.l1 * l1_factor * abs(matrix) + self.l2 * matrix**2).sum())

        def through(layer, name, own, x, backward):
            match layer:
                case rv.Dense() | rv.Conv1D() | rv.Conv2D():
                    matrix = own["weight"]
                    penalise(matrix, layer.penalty_factor, layer.l1_factor)
                    total = x @ matrix if isinstance(layer, rv.Dense) else convolve(layer, x, matrix)
                    return ACTIVATIONS[layer.activation](total + own.get("bias", 0))
                case rv.RNN() | rv.GRU() | rv.LSTM() | rv.Recurrent():
                    penalise(jnp.concatenate([matrix for matrix in own.values() if matrix.ndim == 2]))
                    return recur(layer, own, x, within(x, lengths), backward)
                case rv.Bidirectional():
                    return jnp.concatenate([chain([layer.layer], x), chain([layer.layer], x, backward=True)], axis=-1)
                case rv.Embedding():
                    penalise(own["weight"], layer.penalty_factor)
                    return own["weight"][x].sum(axis=-2)
                case rv.MaxPool1D() | rv.MaxPool2D():
                    return pool(layer, x, -np.inf, jax.lax.max)
                case rv.AvgPool1D() | rv.AvgPool2D():
                    return pool(layer, x, 0.0, jax.lax.add) / pool(layer, jnp.ones_like(x[:1]), 0.0, jax.lax.add)
                case rv.GlobalMaxPool():  # `max` would share the gradient among ties
                    largest = jnp.where(within(x, lengths), pixels(x), -np.inf).argmax(axis=1, keepdims=True)
                    return jnp.take_along_axis(pixels(x), largest, axis=1)[:, 0]
                case rv.GlobalAvgPool():
                    return mean_within(x, lengths)
                case rv.Flatten():
                    return x.reshape(len(x), -1)
                case rv.Activation():
                    return ACTIVATIONS[layer.activation](x)
                case rv.Residual():
                    return chain(layer.layers, x) + chain(layer.shortcut, x)
                case rv.Rescale():
                    return (x - jax.lax.stop_gradient(own["offset"])) * jax.lax.stop_gradient(own["scale"])
                case rv.Dropout() | rv.Augment():
                    return x
                case rv.LayerNorm():
                    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
                case rv.BatchNorm() if training and name not in self.frozen:
                    samples = x.reshape(-1, x.shape[-1])
                    valid = within(x, lengths if x.ndim == 3 else None).reshape(-1, 1)
                    mean, variance = samples.mean(axis=0, where=valid), samples.var(axis=0, where=valid)
                    if len(samples) > 1:
                        for key, value in {"mean": mean, "variance": samples.var(axis=0, ddof=1, where=valid)}.items():
                            statistics[f"{name}.{key}"] = layer.decay * own[key] + (1 - layer.decay) * value
                case rv.BatchNorm():
                    mean, variance = jax.lax.stop_gradient((own["mean"], own["variance"]))
            return (x - mean) / jnp.sqrt(variance + layer.epsilon) * own["scale"] + own["shift"]

        return chain(self.layers, x), outputs, statistics, sum(penalties)

    def per_row(self, outputs, y, lengths=None):
        if self.loss != "cross_entropy":
            losses = ERRORS[self.loss](outputs, y).mean(axis=-1)
        elif y.ndim < outputs.ndim:
            losses = optax.softmax_cross_entropy_with_integer_labels(outputs, y)
        else:
            losses = optax.softmax_cross_entropy(outputs, y)
        return mean_within(losses[..., None], lengths)[:, 0] if losses.ndim > 1 else losses

    def root(self, value):
        return jnp.sqrt(value) if self.loss == "rmse" else value

    def objective(self, weights, x, y, row_weights, lengths=None):
        outputs, _, statistics, penalty = self.forward(weights, x, True, lengths)
        return self.root((self.per_row(outputs, y, lengths) * row_weights).mean()) + penalty, statistics

    def _compute(self, only, weights, x, y, row_weights, lengths):
        def own_losses(x):
            return self.root(self.per_row(self.forward(weights, x, False, lengths)[0], y, lengths)).sum()

        outputs, activations, _, _ = self.forward(weights, x, False, lengths)
        methods = {
            "predict": lambda: LINKS.get(self.loss, lambda x: x)(outputs),
            "activations": lambda: activations,
            "loss": lambda: self.root((self.per_row(outputs, y, lengths) * row_weights).mean()),
            "gradients": lambda: jax.grad(self.objective, has_aux=True)(weights, x, y, row_weights, lengths)[0],
            "input_gradients": lambda: jax.grad(own_losses)(x),
        }
        return {name: methods[name]() for name in only or methods}

    def results(self, weights, x, y, sample_weight=None, only=None, lengths=None):
        """What each of a network's methods, or `only` some, should give."""
        row_weights = np.ones(len(x)) if sample_weight is None else sample_weight / sample_weight.mean()
        return jax.tree.map(np.asarray, self._compute(only, *double((weights, x, y, row_weights)), lengths))

    def train(
        self, weights, optimizer, x, y, epochs, batch_size, sample_weight=None, shuffle=True, seed=0, lengths=None
    ):
        @jax.jit
        def step(weights, state, x, y, row_weights, lengths):
            gradients, statistics = jax.grad(self.objective, has_aux=True)(weights, x, y, row_weights, lengths)
            updates, new_state = optimizer.update(gradients, state, weights)
            new_weights = optax.apply_updates(weights, updates) | statistics
            return only_rows_of(x, lengths, (weights, state), (new_weights, new_state))

        row_weights = np.ones(len(x)) if sample_weight is None else sample_weight / sample_weight.mean()
        weights, x, y = double((weights, x, y))
        state = jax.tree.map(np.asarray, jax.jit(optimizer.init)(weights))
        for epoch in range(epochs):
            order = epoch_order(len(x), seed, epoch) if shuffle else np.arange(len(x))
            for start in range(0, len(x), batch_size):
                batch = jax.tree.map(itemgetter(order[start : start + batch_size]), (x, y, row_weights, lengths))
                weights, state = step(weights, state, *batch)
        return jax.tree.map(np.asarray, weights)
