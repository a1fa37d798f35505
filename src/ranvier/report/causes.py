"""What matters most to a model. Each way takes only as many rows as a fixed amount of arithmetic allows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ranvier.assessment.trial import Cases, Estimator
from ranvier.data.series.readings import Readings
from ranvier.data.tables.roles import USED
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.data.wording import counted, printable
from ranvier.estimators import Autoencoder, CharModel, Forecaster, SequenceClassifier, TableClassifier
from ranvier.estimators.base import cores_for
from ranvier.explaining import explain, permutation_importance
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import Effort
from ranvier.explaining.forecasts import explain_places
from ranvier.network import Network
from ranvier.plot import style
from ranvier.plot.columns import bars
from ranvier.report.charts import axes, charts
from ranvier.report.page import Page, Topic
from ranvier.report.sampling import affordable, products_of, some

Tried = Sequence[tuple[Estimator, Cases]]  # each model, with rows that it was scored on
STEPS = 16  # of integrated gradients: enough to rank by
PRODUCTS = 4e10
NOT_CAUSES = "This shows what the model relies on, which need not be what causes the outcome."
_BARS, _REPEATS, _MOST_ROWS, _FEWEST_SHUFFLED, _MOST_SHUFFLED_COLUMNS = 12, 3, 2000, 200, 200
_MOST_SERIES, _MOST_FORECASTS, _CONTEXT = 20, 200, 12


def add_columns_that_matter(page: Page, target: Target, tried: Tried) -> list[str]:
    """Gives the columns that the model reads, the most important first."""
    model = tried[0][0]
    used = [name for name, each in model.encoder_.decisions.items() if each.role in USED]
    if len(used) == 1:
        page.add(Topic.CAUSES, f"The model reads only “{used[0]}”.")
        return used
    cost = products_of(model.network_)
    most = affordable(PRODUCTS, cost * len(used) * _REPEATS, 1, _MOST_ROWS)
    if (
        len(used) <= _MOST_SHUFFLED_COLUMNS
        and most >= _FEWEST_SHUFFLED
        and (shuffled := _shuffled(target, tried, most))
    ):
        sizes, rows, metric = shuffled
        measure = f"Rise in {metric}"
        how = (
            f"How much worse the model does when one column is shuffled among {counted(rows, 'row')} that were scored."
        )
    else:
        cases = tried[0][1]
        cases = cases.take(some(len(cases), affordable(PRODUCTS, 2 * STEPS * cost, 1, _MOST_ROWS // 4)))
        found = explain(model, cases.inputs, steps=STEPS)
        sizes, measure = found.importance(), f"Mean effect on the {found.quantity}"
        how = f"How far each column moves the model's answer, on average over {counted(len(cases), 'scored row')}."
    sizes = {name: sizes.get(name, 0) for name in used}
    add_ranking(page, sizes, measure, "column", f"{how} Columns that say the same thing can hide each other.")
    return sorted(used, key=lambda name: -sizes[name])


def _shuffled(target: Target, tried: Tried, most: int) -> tuple[dict[str, float], int, str] | None:
    """The mean over the models, with the count of rows and the metric's title."""
    found = []
    for model, cases in tried:
        y, is_usable = cases.y, cases.sample.weights > 0
        if isinstance(model, TableClassifier):
            y = np.array(target.classes, object)[cases.y]
            known = [number for number, label in enumerate(target.classes) if label in model.classes_.tolist()]
            is_usable &= np.isin(cases.y, known)
        rows = np.flatnonzero(is_usable)
        if len(rows := rows[some(len(rows), max(most // len(tried), 2))]) > 1:
            part = cases.take(rows)
            found.append(permutation_importance(model, part.inputs, y[rows], part.sample.weights, repeats=_REPEATS))
    if not found:
        return None
    counts = [each.rows for each in found]
    means = np.average([each.values for each in found], axis=0, weights=counts)
    return dict(zip(found[0].names, means.tolist(), strict=True)), sum(counts), found[0].metric


def add_inputs_that_matter(page: Page, network: Network, x: NDArray[Any], shape: tuple[int, ...]) -> None:
    rows = some(len(x), affordable(PRODUCTS, 2 * STEPS * products_of(network, x.shape[1]), 1, _MOST_ROWS // 4))
    # Ids have no mean, and what a first layer makes of them has its own baseline.
    baseline = None if network.model.scope.entrances else x[some(len(x), _MOST_ROWS)].mean(axis=0)
    try:
        found = explain(network, x[rows], baseline=baseline, steps=STEPS)
    except ValueError as error:  # a user's own network may have no slope to follow
        page.add(Topic.CAUSES, f"This could not be worked out. {error}")
        return
    sizes = np.mean([abs(np.ravel(each)) for each in found.values], axis=0)
    top = np.argsort(-sizes, kind="stable")[:_BARS]
    names = (f"x[{', '.join(map(str, np.unravel_index(each, shape)))}]" for each in top)
    answer = "the first output" if found.answers is None and math.prod(network.output_shape) > 1 else "the answer"
    how = f"How far each of a row's {len(sizes):,} values moves {answer}, on average over {counted(len(rows), 'row')}."
    add_ranking(page, dict(zip(names, sizes[top], strict=True)), f"Mean effect on the {found.quantity}", "input", how)


def add_sequence_features(page: Page, model: SequenceClassifier, x: Any, answers: Sequence[Label]) -> None:
    found = explain(model, x, target=answers, steps=STEPS)
    noun, part = ("sound", "pitch") if found.kind == "sound" else ("sequence", "feature")
    how = f"How far each {part} moves the probability of the model's answer, on average over {counted(len(x), noun)}."
    add_ranking(page, found.importance(), "Mean effect on the probability", part, how)


def add_hard_to_rebuild(page: Page, model: Autoencoder, x: NDArray[Any]) -> None:
    """Of rows of numbers."""
    cost = 2 * STEPS * (products_of(model.encoder_) + products_of(model.decoder_))
    found = explain(model, x[some(len(x), affordable(PRODUCTS, cost, 1, _MOST_ROWS // 4))], steps=STEPS)
    how = f"How far each column, counted from 0, moves the error of rebuilding, over {counted(len(found), 'row')}."
    ranked = dict(sorted(found.importance().items(), key=lambda pair: -pair[1]))
    page.add(Topic.CAUSES, *charts((_bars(ranked, "Mean effect on the error", "Column"), how)))


def add_characters_that_matter(page: Page, model: CharModel, pieces: Sequence[str]) -> None:
    generator, count = (
        np.random.default_rng(0),
        affordable(PRODUCTS, 8 * STEPS * _CONTEXT * model.network_.n_parameters, 4, 100),
    )
    texts = [pieces[each] for each in some(len(pieces), count)]
    starts = [text[: generator.integers(len(text)) + 1][-4 * _CONTEXT :] for text in texts]
    totals = np.zeros(_CONTEXT)
    for values in explain(model, starts, steps=STEPS).values:
        latest = abs(values[:0:-1][:_CONTEXT])  # the first is the mark of the start
        totals[: len(latest)] += latest
    sizes = {f"{back} back": total / len(starts) for back, total in enumerate(totals, 1) if total}
    how = f"How far each earlier character moves the probability of the next, on average over {len(starts):,} places."
    page.add(Topic.CAUSES, *charts((_bars(sizes or {"1 back": 0}, "Mean effect on the probability", "Character"), how)))


def add_past_that_matters(page: Page, model: Forecaster, readings: Readings) -> None:
    longest = np.argsort(-np.bincount(readings.series[readings.observed]), kind="stable")[:_MOST_SERIES]
    windows = model.model_.windows(readings := readings.take(np.isin(readings.series, longest)))
    count = affordable(
        PRODUCTS / 10, 2 * STEPS * (products_of(model.network_) + windows.x.shape[1]), 1, _MOST_FORECASTS
    )
    if not len(places := windows.origins[some(len(windows.origins), count)]):
        return
    request = Request(None, None, Effort(STEPS, cores_for(model.n_jobs)))
    found, lookback = explain_places(model, readings, windows, places, request, ahead=1), model.lookback_
    measure, over = "Mean effect on the forecast", f"on average over {counted(len(found), 'forecast')}"
    by_step = abs(found.values[:, :lookback].sum(axis=2)).mean(axis=0)[::-1]
    steps = {f"{back + 1:,} back": by_step[back] for back in np.argsort(-by_step, kind="stable")[:_BARS]}
    moves = f"moves the forecast of {model.layout_.targets[0]} one step ahead, {over}."
    figures = [(_bars(steps, measure, "Step"), f"How far each past step {moves}")]
    if len(found.names) > 1:
        figures.insert(0, (_bars(found.importance(), measure, "Column"), f"How far each column {moves}"))
    page.add(Topic.CAUSES, *charts(*figures), NOT_CAUSES)


def add_ranking(page: Page, sizes: Mapping[str, float], measure: str, noun: str, how: str) -> None:
    ranked = dict(sorted(sizes.items(), key=lambda pair: -pair[1]))
    (first, largest), *_ = ranked.items()
    lead = f"It relies most on “{first}”." if largest > 0 else f"No {noun} was found to help."
    shown = f" These are the top {_BARS} of {len(ranked):,}." * (len(ranked) > _BARS)
    page.add(Topic.CAUSES, f"{lead} {NOT_CAUSES}", *charts((_bars(ranked, measure, noun.capitalize()), how + shown)))


def _bars(sizes: Mapping[str, float], measure: str, title: str) -> Figure:
    names = [*sizes][:_BARS]
    values = np.array([sizes[name] for name in names])
    figure, ax = bars([*map(printable, names)], values, style.BLUE, axes(0.9 + 0.25 * max(len(names), 2)))
    style.label(ax, measure, title, grid="x")
    ax.yaxis.labelpad = 10  # a browser may set the names wider than matplotlib does
    return figure
