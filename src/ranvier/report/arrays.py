"""The parts of a page that are about a Network and its arrays."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Answers, Classified
from ranvier.assessment.metrics import ACCURACY, RMSE
from ranvier.assessment.uncertainty import Sample, interval
from ranvier.data.rows import Indices
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.network import Network
from ranvier.report.causes import add_inputs_that_matter
from ranvier.report.charts import thumbnail
from ranvier.report.fit import add_curves, add_fit
from ranvier.report.mistakes import introduce_worst, mistakes_gallery, mistakes_grid
from ranvier.report.page import Code, Page, Topic
from ranvier.report.sampling import affordable, products_of, some
from ranvier.report.scores import add_contest, add_headline, add_scores, trivial_answers

_MISTAKES = 12
_PRODUCTS, _FEWEST_SCORED, _MOST_SCORED = 2e10, 100, 5000


def add_arrays(
    page: Page,
    network: Network,
    x: NDArray[Any],
    shape: tuple[int, ...],
    are_pictures: bool,
    places: Indices | None,
    classes: Sequence[Label],
    answers: Answers,
    record: Mapping[str, Any],
    where: str,
) -> None:
    """`shape` is a row's in the user's array, and `places` are the rows' positions there, if they are only some."""
    outputs = math.prod(network.output_shape)
    names = ("value",) if outputs == 1 else tuple(f"output {number}" for number in range(outputs))
    target, chief = Target(names, (*classes,)), ACCURACY if "accuracy" in record else RMSE
    if classes or chief is RMSE:
        sample = Sample(np.ones(len(x)))
        record = {**record, "interval": interval(chief, answers, sample, seed=0)}
        add_scores(page, record, target, chief, answers, sample.weights, where)
        add_contest(page, chief, {"": answers, "baseline_": trivial_answers(answers)}, sample, seed=0)
    else:  # each output answers its own question
        add_headline(page, record, chief, where, "always each output's commoner value")
    add_inputs_that_matter(page, network, x, shape)
    rows = introduce_worst(page, answers, _MISTAKES, "row")
    numbers = [*map(str, rows if places is None else places[rows])]
    if len(rows) and isinstance(answers, Classified) and are_pictures:
        media = [thumbnail(x[row].reshape(shape), "A mistaken picture") for row in rows]
        page.add(Topic.MISTAKES, mistakes_gallery(answers, classes, rows, media, [f"x[{each}]" for each in numbers]))
    elif len(rows):
        page.add(Topic.MISTAKES, mistakes_grid(answers, target, rows, numbers), "Rows are counted from 0.")
    page.add(Topic.RUN, Code(str(network), folded_under="The layers"))


def rows_to_check(network: Network, training: Indices) -> Indices:
    """Those of the training rows that `add_arrays_fit` can afford."""
    return training[some(len(training), affordable(_PRODUCTS, products_of(network), _FEWEST_SCORED, _MOST_SCORED))]


def add_arrays_fit(page: Page, network: Network, learned: Answers, unseen: Answers) -> None:
    before, after = ((each, Sample(np.ones(len(each.truth)))) for each in (learned, unseen))
    add_fit(page, ACCURACY if isinstance(unseen, Classified) else RMSE, before, after, "row")
    add_curves(page, network)
