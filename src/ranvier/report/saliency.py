"""Where in a picture or a sequence a model finds its answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ranvier import plot
from ranvier.assessment.answers import Classified
from ranvier.data.rows import Indices
from ranvier.data.wording import printable
from ranvier.estimators import ImageClassifier
from ranvier.explaining import explain
from ranvier.network import Network
from ranvier.report.causes import STEPS
from ranvier.report.charts import charts
from ranvier.report.page import Page, Topic
from ranvier.report.sampling import affordable, products_of

_A_FIGURE, _MOST_FIGURES, _PRODUCTS = 3, 2, 1e9


def surest(answers: Classified, network: Network) -> Indices:
    """A few rows, with the right and sure answers first, taken from each class in turn."""
    figures = affordable(_PRODUCTS, products_of(network), 1, _MOST_FIGURES)
    sureness = answers.probabilities.max(axis=1) + (answers.chosen == answers.truth)
    order = np.lexsort([-sureness, answers.chosen])
    ranks = np.arange(len(order)) - answers.chosen[order].searchsorted(answers.chosen[order])
    return order[np.argsort(ranks, kind="stable")[: _A_FIGURE * figures]]


def add_saliency(page: Page, model: ImageClassifier, x: Any, names: Sequence[str]) -> None:
    """One gradient for each picture, which even a large network can afford."""
    figures = []
    for start in range(0, len(x), _A_FIGURE):
        figure = plot.saliency(model, x[start : start + _A_FIGURE])
        own = names[start : start + _A_FIGURE]
        for ax in figure.axes[: 2 * len(own) : 2]:
            ax.set_title("")  # which would count the rows of this figure
        figures.append((figure, ", ".join(own)))
    lead = "Under each picture, the bright pixels are those where a small change would move the model's answer most."
    page.add(Topic.CAUSES, f"{lead} They should gather on the subject, and not on its background.", *charts(*figures))


def add_explanation(page: Page, model: Any, x: Any, name: str, lead: str) -> None:
    """Of one picture or sequence."""
    found = replace(explain(model, x, steps=2 * STEPS), labels=[printable(name)])
    caption = f"{lead} Red raises the {found.quantity} and blue lowers it. The baseline is {found.baseline}."
    page.add(Topic.CAUSES, *charts((plot.explanation(found), caption)))
