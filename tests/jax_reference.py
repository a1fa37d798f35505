"""The same networks in JAX and Optax, in float64. Only the layers' fields and first weights come from Ranvier."""

import re
from collections import Counter
from functools import partial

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


class Reference:
    def __init__(self, layers, loss, l1=0.0, l2=0.0, frozen=()):
        self.layers, self.loss, self.l1, self.l2, self.frozen = layers, loss, l1, l2, frozen
        self._compute = jax.jit(self._compute, static_argnums=0)

    def forward(self, weights, x, training):
        """The last output, each layer's output, the new running statistics, and the penalty."""
        counts, outputs, statistics, penalties = Counter(), {}, {}, []

        def chain(layers, x):
            for layer in layers:
                kind = "_".join(re.findall(r"[A-Z][a-z]+(?:\dD)?", type(layer).__name__)).lower()
                counts[kind] += 1
                name = f"{kind}_{counts[kind]}"
                own = {key.split(".")[1]: value for key, value in weights.items() if key.startswith(name + ".")}
                if name in self.frozen:
                    own = jax.lax.stop_gradient(own)
                outputs[name] = x = through(layer, name, own, x)
            return x

        def through(layer, name, own, x):
            match layer:
                case rv.Dense() | rv.Conv1D() | rv.Conv2D():
                    matrix = own["weight"]
                    l1 = self.l1 * layer.l1_factor
                    penalties.append(layer.penalty_factor * (l1 * abs(matrix) + self.l2 * matrix**2).sum())
                    total = x @ matrix if isinstance(layer, rv.Dense) else convolve(layer, x, matrix)
                    return ACTIVATIONS[layer.activation](total + own.get("bias", 0))
                case rv.MaxPool1D() | rv.MaxPool2D():
                    return pool(layer, x, -np.inf, jax.lax.max)
                case rv.AvgPool1D() | rv.AvgPool2D():
                    return pool(layer, x, 0.0, jax.lax.add) / pool(layer, jnp.ones_like(x[:1]), 0.0, jax.lax.add)
                case rv.GlobalMaxPool():  # `max` would share the gradient among ties
                    return jnp.take_along_axis(pixels(x), pixels(x).argmax(axis=1, keepdims=True), axis=1)[:, 0]
                case rv.GlobalAvgPool():
                    return pixels(x).mean(axis=1)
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
                    mean, variance = samples.mean(axis=0), samples.var(axis=0)
                    if len(samples) > 1:
                        for key, value in {"mean": mean, "variance": samples.var(axis=0, ddof=1)}.items():
                            statistics[f"{name}.{key}"] = layer.decay * own[key] + (1 - layer.decay) * value
                case rv.BatchNorm():
                    mean, variance = jax.lax.stop_gradient((own["mean"], own["variance"]))
            return (x - mean) / jnp.sqrt(variance + layer.epsilon) * own["scale"] + own["shift"]

        return chain(self.layers, x), outputs, statistics, sum(penalties)

    def per_row(self, outputs, y):
        if self.loss != "cross_entropy":
            return ERRORS[self.loss](outputs, y).reshape(len(y), -1).mean(axis=1)
        if y.ndim == 1:
            return optax.softmax_cross_entropy_with_integer_labels(outputs, y)
        return optax.softmax_cross_entropy(outputs, y)

    def root(self, value):
        return jnp.sqrt(value) if self.loss == "rmse" else value

    def objective(self, weights, x, y, row_weights):
        outputs, _, statistics, penalty = self.forward(weights, x, training=True)
        return self.root((self.per_row(outputs, y) * row_weights).mean()) + penalty, statistics

    def _compute(self, only, weights, x, y, row_weights):
        def own_losses(x):
            return self.root(self.per_row(self.forward(weights, x, training=False)[0], y)).sum()

        outputs, activations, _, _ = self.forward(weights, x, training=False)
        methods = {
            "predict": lambda: LINKS.get(self.loss, lambda x: x)(outputs),
            "activations": lambda: activations,
            "loss": lambda: self.root((self.per_row(outputs, y) * row_weights).mean()),
            "gradients": lambda: jax.grad(self.objective, has_aux=True)(weights, x, y, row_weights)[0],
            "input_gradients": lambda: jax.grad(own_losses)(x),
        }
        return {name: methods[name]() for name in only or methods}

    def results(self, weights, x, y, sample_weight=None, only=None):
        """What each of a network's methods, or `only` some, should give."""
        row_weights = np.ones(len(x)) if sample_weight is None else sample_weight / sample_weight.mean()
        return jax.tree.map(np.asarray, self._compute(only, *double((weights, x, y, row_weights))))

    def train(self, weights, optimizer, x, y, epochs, batch_size, sample_weight=None, shuffle=True, seed=0):
        @jax.jit
        def step(weights, state, *batch):
            gradients, statistics = jax.grad(self.objective, has_aux=True)(weights, *batch)
            updates, state = optimizer.update(gradients, state, weights)
            return optax.apply_updates(weights, updates) | statistics, state

        row_weights = np.ones(len(x)) if sample_weight is None else sample_weight / sample_weight.mean()
        weights, x, y = double((weights, x, y))
        state = jax.tree.map(np.asarray, jax.jit(optimizer.init)(weights))
        for epoch in range(epochs):
            order = epoch_order(len(x), seed, epoch) if shuffle else np.arange(len(x))
            for start in range(0, len(x), batch_size):
                rows = order[start : start + batch_size]
                weights, state = step(weights, state, x[rows], y[rows], row_weights[rows])
        return jax.tree.map(np.asarray, weights)
