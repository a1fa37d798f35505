"""An autoencoder's network: built to suit the data, trained whole, and then cut into an encoder and a decoder."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.scaling import column_moments
from ranvier.estimators.generation.forms import WHITE, Form, Numbers, Pictures
from ranvier.formula import Number, Scalar
from ranvier.graph import Shape
from ranvier.layers import Activation, Dense, Flatten, Latent, Layer, Rescale
from ranvier.layers.base import as_layers
from ranvier.losses import BinaryCrossEntropy
from ranvier.network import Network
from ranvier.optimizers import AdamW, Optimizer
from ranvier.schedules import OneCycle

_HIDDEN = Dense(256, "relu")  # two layers rebuilt unseen digits less well
_USUAL_LATENT = 32
# Of a nat in the code: this share of the data's variation, over the root of the number of values in a row.
_PRICE_FOR_PIXELS, _PRICE_FOR_NUMBERS = 0.06, 0.02
_MOST_ROWS_TO_MEASURE = 2000
_MOST_EPOCHS, _FEWEST_EPOCHS = 250, 5
OPTIMIZER = AdamW(OneCycle(3e-3, rise=0.1), beta2=0.99)


def epochs_for(rows: int) -> int:
    """So that the work grows with the root of the number of rows."""
    return min(max(round(2500 / math.sqrt(rows)), _FEWEST_EPOCHS), _MOST_EPOCHS)


def batch_size_for(rows: int) -> int:
    return 32 if rows < 2000 else 64 if rows < 20_000 else 128


def _pixel_loss(logit: Scalar, pixel: Scalar) -> Number:
    return BinaryCrossEntropy().error(logit, pixel * (1 / WHITE))


class Design(NamedTuple):
    form: Form
    input_shape: Shape
    encoder: tuple[Layer, ...]  # up to the code
    latent: int
    decoder: tuple[Layer, ...]  # from the code to a number, or a pixel's logit, for each value

    @staticmethod
    def of(form: Form, encoder: Sequence[Layer] | None, latent: int | None, decoder: Sequence[Layer] | None) -> Design:
        values = math.prod(form.shape)
        inward, outward = _hidden(encoder), _hidden(decoder)
        # The layers that come before the first dense one are given pictures as maps.
        dense = next((place for place, layer in enumerate(inward) if isinstance(layer, Dense)), len(inward))
        takes_maps = isinstance(form, Pictures) and dense > 0
        if takes_maps:
            inward = (*inward[:dense], Flatten(), *inward[dense:])
        if not isinstance(form, Numbers):
            inward = (Rescale(), *inward)
        shape = form.shape if takes_maps else (values,)
        return Design(form, shape, inward, latent or min(values, _USUAL_LATENT), (*outward, Dense(values)))

    def whole(self, rows: NDArray[Any], kl_weight: float | None, optimizer: str | Optimizer, seed: int) -> Network:
        """Untrained, for these flat rows. With no `kl_weight` it is a plain autoencoder."""
        sample = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS_TO_MEASURE]
        mean, deviation, _ = column_moments(rows, sample)
        variation, is_numbers = float(np.mean(deviation**2)), isinstance(self.form, Numbers)
        if not is_numbers:
            brightness, contrast = (mean + 0.5) / (WHITE + 1), max(math.sqrt(variation), 1)
            variation /= 2 * WHITE**2 * float(np.mean(brightness * (1 - brightness)))  # what cross-entropy can gain
        # Set against the variation, one weight suits any units and any contrast.
        price = (_PRICE_FOR_NUMBERS if is_numbers else _PRICE_FOR_PIXELS) * variation / math.sqrt(rows.shape[1])
        code = Dense(self.latent) if kl_weight is None else Latent(self.latent, kl_weight * price)
        loss = "mse" if is_numbers else _pixel_loss
        network = Network([*self.encoder, code, *self.decoder], self.input_shape, loss, optimizer, seed=seed)
        if not is_numbers:  # it starts by drawing the mean picture
            offset = mean.reshape(-1, self.input_shape[-1]).mean(axis=0)
            scaling = {"rescale_1.offset": offset, "rescale_1.scale": np.full(len(offset), 0.25 / contrast)}
            network.set_weights(scaling | {[*network.weights][-1]: np.log(brightness / (1 - brightness))})
        return network

    def halves(self, whole: Network) -> tuple[Network, Network]:
        """The encoder, which gives the code's mean, and the decoder. Under SGD they carry no moments."""
        squash = [] if isinstance(self.form, Numbers) else [Activation("sigmoid")]
        encoder = Network([*self.encoder, Dense(self.latent)], self.input_shape, "mse", "sgd")
        decoder = Network([*self.decoder, *squash], self.latent, "mse", "sgd")
        weights, names = whole.weights, list(decoder.weights)
        encoder.set_weights({name: weights[name] for name in encoder.weights})
        decoder.set_weights(dict(zip(names, [*weights.values()][-len(names) :], strict=True)))
        return encoder, decoder


def _hidden(given: Sequence[Layer] | None) -> tuple[Layer, ...]:
    if given is None:
        return (_HIDDEN,)
    return () if given in ((), []) else as_layers(given)
