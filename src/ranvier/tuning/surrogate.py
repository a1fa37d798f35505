"""A Gaussian process over the trials so far, and the improvement that it expects from a new one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from ranvier.tuning.space import Points

_MOST_TRIALS = 80  # a fit takes the cube of this in time
_LENGTH, _NOISE = 0.25, 0.03  # where each fit starts, and the centre of its prior
_FITTING_STEPS = 15
_OUTLIER = 4  # in distances from the best loss to the median


class Surrogate:
    def __init__(self, features: Points, losses: Points) -> None:
        """A failed trial's loss is infinite."""
        order = np.argsort(losses, kind="stable")
        best, rest = order[: _MOST_TRIALS // 2], order[_MOST_TRIALS // 2 :]
        kept = np.append(best, np.sort(rest)[-(_MOST_TRIALS // 2) :])  # the best, and the latest of the others
        self._x, self._y = features[kept], _bell_shaped(losses[kept])
        # Distances grow with the root of the dimensions, and so must lengths, or no trial would tell of any other.
        lengths = Matern(np.full(width := features.shape[1], _LENGTH * np.sqrt(width)), (0.02, 20), nu=2.5)
        kernel = ConstantKernel(1, (0.05, 50)) * lengths + WhiteKernel(_NOISE, (1e-6, 1))
        # Fitted once, and then held: the process is rebuilt for every trial of a round.
        process = GaussianProcessRegressor(kernel, optimizer=None).fit(self._x, self._y)
        fitted = kernel.clone_with_theta(_likeliest(process.log_marginal_likelihood, kernel.theta, kernel.bounds))
        self._process = GaussianProcessRegressor(fitted.k1, alpha=fitted.k2.noise_level, optimizer=None)
        self._condition()

    def _condition(self) -> None:
        self._process.fit(self._x, self._y)
        self._best = self._process.predict(self._x).min()  # a trial's own loss is partly luck

    def expect(self, features: Points) -> None:
        """Take a trial that is still to run as scoring what is predicted, so that the next goes elsewhere."""
        self._x, self._y = np.vstack([self._x, features]), np.append(self._y, self._process.predict(features))
        self._condition()

    def improvement(self, features: Points) -> Points:
        mean, deviation = self._process.predict(features, return_std=True)
        gain = (self._best - mean) / np.maximum(deviation, 1e-12)
        return np.asarray(deviation * (gain * special.ndtr(gain) + np.exp(-(gain**2) / 2) / np.sqrt(2 * np.pi)))


def _likeliest(likelihood: Callable[..., tuple[float, Points]], centre: Points, bounds: Points) -> Points:
    """The logarithms of the kernel's scale, lengths and noise. A few trials cannot settle them without a prior."""
    spreads = np.append(np.ones(len(centre) - 1), 3)

    def cost(theta: Points) -> tuple[float, Any]:
        (value, slope), distance = likelihood(theta, eval_gradient=True, clone_kernel=False), (theta - centre) / spreads
        return distance @ distance / 2 - value, distance / spreads - slope

    options = {"maxfun": _FITTING_STEPS, "ftol": 1e-4}
    return np.asarray(optimize.minimize(cost, centre, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x)


def _bell_shaped(losses: Points) -> Points:
    """Or a few disastrous trials would flatten the differences among the good ones."""
    finite = losses[np.isfinite(losses)]
    spread = (np.median(finite) - finite.min()) or np.ptp(finite) or 1
    scaled = (np.minimum(losses, finite.max() + spread) - np.median(finite)) / spread
    scaled = np.minimum(scaled, _OUTLIER) + np.log1p(np.maximum(scaled - _OUTLIER, 0))
    return np.asarray(stats.zscore(stats.yeojohnson(scaled)[0]) if np.ptp(scaled) else scaled)
