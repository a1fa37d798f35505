"""Scores answers that come in pieces, in memory that does not grow with their number."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import logit

from ranvier.assessment import metrics
from ranvier.assessment.answers import Answers, Classified, Estimated, Floats, Whole

_MOST_BINS, _BINS_IN_ALL = 1 << 17, 1 << 22
_LARGEST_LOGIT = 36  # beyond which a probability is 1


class ClassTally:
    """Exact, except that the scores of a ranking take probabilities with nearly equal log-odds for tied."""

    def __init__(self, classes: int) -> None:
        # The last row of each is for UNKNOWN, which is -1.
        self._confusion, self._counts = np.zeros((classes + 1, classes)), np.zeros(classes + 1, np.intp)
        self._ranked = np.zeros((classes, 2, min(_BINS_IN_ALL // classes, _MOST_BINS)))
        self._log_loss = 0.0

    def add(self, answers: Classified, weights: Floats) -> None:
        truth, bins = answers.truth, self._ranked.shape[2]
        np.add.at(self._confusion, (truth, answers.chosen), weights)
        np.add.at(self._counts, truth, 1)
        self._log_loss += (metrics.LOG_LOSS(answers, weights) or 0) * weights[truth >= 0].sum()
        for number, ranked in enumerate(self._ranked):
            odds = logit(answers.probabilities[:, number]).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
            places = ((1 - odds / _LARGEST_LOGIT) / 2 * (bins - 1)).astype(np.intp)
            np.add.at(ranked, ((truth != number) * 1, places), weights)

    def speaking_for(self, sample: Classified) -> Classified:
        truth, chosen = np.nonzero(self._confusion)
        weights, classes = self._confusion[truth, chosen], len(self._ranked)
        unread = np.broadcast_to(np.nan, (len(truth), classes))
        cells = Classified(np.where(truth < classes, truth, -1), unread, chosen, sample.positive)
        scores = {each.name: each(cells, weights) for each in (metrics.ACCURACY, metrics.BALANCED_ACCURACY, metrics.F1)}
        with np.errstate(invalid="ignore", divide="ignore"):
            scores[metrics.LOG_LOSS.name] = _mean([self._log_loss / self._confusion[:-1].sum()])
            for name, area in metrics.AREAS.items():
                scores[name] = _mean([area(*self._ranked[each]) for each in cells.judged])
        drawn = np.bincount(sample.truth % (classes + 1), minlength=classes + 1)
        share = float((drawn / np.maximum(self._counts, 1)).max())
        return replace(sample, whole=Whole(int(self._counts.sum()), share, scores, self._counts, cells.totals(weights)))


class QuantityTally:
    def __init__(self, centre: Floats) -> None:
        """`centre` is near each target's mean, so that its variance loses no digits."""
        self._centre, self._sums = centre, np.zeros((5, len(centre)))
        self._rows, self._weight = 0, 0.0

    def add(self, answers: Estimated, weights: Floats) -> None:
        misses, truth = answers.values - answers.truth, answers.truth - self._centre
        covered = np.full(truth.shape, np.nan) if answers.covered is None else answers.covered
        self._sums += np.einsum("r,srt->st", weights, np.array([misses**2, abs(misses), covered, truth, truth**2]))
        self._rows, self._weight = self._rows + len(weights), self._weight + weights.sum()

    def speaking_for(self, sample: Estimated) -> Estimated:
        def whole(means: Floats, parts: tuple[Whole, ...] = ()) -> Whole:
            squared, absolute, covered, mean, square = means
            with np.errstate(invalid="ignore", divide="ignore"):
                explained = 1 - squared / (square - mean**2)
            found = {metrics.RMSE: np.sqrt([squared.mean()]), metrics.MAE: absolute}
            found |= {metrics.R2: explained, metrics.COVERAGE: covered}
            scores = {metric.name: _mean(values) for metric, values in found.items()}
            return Whole(self._rows, len(sample.truth) / self._rows, scores, of_targets=parts)

        means = self._sums / self._weight
        return replace(sample, whole=whole(means, tuple(whole(each[:, None]) for each in means.T)))


def tally_like(sample: Answers) -> ClassTally | QuantityTally:
    if isinstance(sample, Classified):
        return ClassTally(sample.probabilities.shape[1])
    return QuantityTally(np.median(sample.truth, axis=0))


def _mean(values: Floats | list[float]) -> float | None:
    """Of those that are defined."""
    defined = np.asarray(values)[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else None
