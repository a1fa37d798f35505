"""Which classes are mistaken for which, and whether probabilities can be taken at their word."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.wording import counted, listed
from ranvier.plot import style
from ranvier.plot.answers import Choices, Floats, choices, name_of
from ranvier.plot.text import quoted, shortened

_MOST_CLASSES, _WORST_CLASSES = 30, 20
_LONGEST_NAME = 24
_Z = 1.96  # standard errors in half of a 95% interval


def confusion_matrix(*given: Any, classes: Any = None, ax: Axes | None = None) -> Figure:
    """Counts of each true class against each predicted one, shaded by their share of the true class.

    given: `model, X, y`, or `y, answers`, where the answers are labels or probabilities.
    classes: the labels in order. Where y holds class numbers, these may be their names.
    Of more than 30 classes, the 20 with the most mistakes are shown, and the rest are pooled.
    """
    found = choices(given, classes, needs_probabilities=False)
    title = f"{np.mean(found.truth == found.chosen):.1%} of {counted(len(found.truth), 'row')} right"
    if is_pooled := len(found.names) > _MOST_CLASSES:
        title += f"\nThe {_WORST_CLASSES} of {len(found.names):,} classes with the most mistakes"
        found = _most_mistaken(found)
    count, longest = len(found.names), max(len(shortened(name, _LONGEST_NAME)) for name in found.names)
    counts = np.bincount(found.truth * count + found.chosen, minlength=count**2).reshape(count, count)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    if is_pooled:  # a mistake between two pooled classes lands on the diagonal, where it would look right
        counts[-1, -1] = shares[-1, -1] = 0
    cell = max(2.6 / count, 0.1 + 0.07 * len(str(counts.max())), 0.27)  # inches
    is_slanted = 0.08 * longest > cell
    side, margin = count * cell, 0.075 * longest
    figure, ax = style.canvas(ax, side + margin + 1.7, side + 0.75 * margin * is_slanted + 1.1, of_images=True)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    for row, column in np.argwhere(counts if count > 10 else np.ones_like(counts)):
        ink = "white" if shares[row, column] > 0.6 else "black"
        text = ax.text(column, row, str(counts[row, column]), color=ink, ha="center", va="center")
        text.set(fontsize=10 if count <= 6 else 8, in_layout=False)
    style.label(ax, "Predicted class", "True class", title, grid=None)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    style.name_ticks(ax.xaxis, found.names, _LONGEST_NAME, **slant)
    style.name_ticks(ax.yaxis, found.names, _LONGEST_NAME)
    ax.spines[:].set(visible=True, color=style.FAINT)
    style.colour_bar(image, [ax], "Share of the true class", format=style.percentages(), shrink=0.8)
    return figure


def _most_mistaken(found: Choices) -> Choices:
    wrong, count = found.truth != found.chosen, len(found.names)
    mistakes = np.bincount(np.append(found.truth[wrong], found.chosen[wrong]), minlength=count)
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_WORST_CLASSES])
    places = np.full(count, len(kept))
    places[kept] = range(len(kept))
    names = [*(found.names[each] for each in kept), f"({count - len(kept):,} others)"]
    return Choices(names, places[found.truth], places[found.chosen], None)


def calibration(
    *given: Any, classes: Any = None, positive: Any = None, bins: int = 10, ax: Axes | None = None
) -> Figure:
    """How often a class came true, against the probability that it was given, with 95% intervals.

    given: `model, X, y`, or `y, probabilities`.
    classes: the labels, in the order of the probabilities' columns.
    positive: the class to follow. By default the second of two, or among more, whichever each row was given.
    """
    bins, found = checks.whole("bins", bins, most=100), choices(given, classes, needs_probabilities=True)
    chances = np.asarray(found.probabilities)
    if positive is None and chances.shape[1] > 2:
        said, happened = chances.max(axis=1), found.truth == found.chosen
        names = "Probability given to the predicted class", "Share of predictions that were right"
    else:
        if positive is not None and name_of(positive) not in (own := found.names[: chances.shape[1]]):
            raise ValueError(f"positive must be one of the classes, {listed(own)}, not {positive!r}.")
        number = 1 if positive is None else found.names.index(name_of(positive))
        said, happened, name = chances[:, number], found.truth == number, quoted(found.names[number])
        names = f"Probability given to {name}", f"Share that were {name}"
    place = np.minimum(said * bins, bins - 1).astype(int)
    rows = np.bincount(place)
    means, shares = (np.bincount(place, each)[rows > 0] / rows[rows > 0] for each in (said, happened))
    rows = rows[rows > 0]

    figure, ax = style.canvas(ax, 4.8, 4.4)
    [ideal] = ax.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", linewidth=1)
    bars = ax.vlines(means, *_wilson_interval(shares, rows), color=style.SKY, linewidth=1.5)
    ax.plot(means, shares, color=style.BLUE, linewidth=1)
    dots = ax.scatter(means, shares, 12 + 130 * rows / rows.max(), style.BLUE, zorder=3)
    gap = np.average(abs(means - shares), weights=rows)
    style.label(ax, *names, f"Probabilities are off by {100 * gap:.1f} points on average")
    style.legend(ax, [(dots, "Rows (larger for more)"), (bars, "95% interval"), (ideal, "Perfect")])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(style.percentages())
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    return figure


def _wilson_interval(shares: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
    pull = _Z**2 / rows
    centre, reach = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
