"""The parts of a page that are about an autoencoder."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ranvier.assessment.answers import Estimated
from ranvier.assessment.metrics import RMSE, Metric
from ranvier.assessment.uncertainty import Sample
from ranvier.estimators import Autoencoder
from ranvier.report.causes import add_hard_to_rebuild
from ranvier.report.charts import thumbnail
from ranvier.report.fit import add_curves, add_gap
from ranvier.report.mistakes import amount
from ranvier.report.page import Exhibit, Gallery, Grid, Page, Topic
from ranvier.report.saliency import add_explanation
from ranvier.report.sampling import affordable, some, worst
from ranvier.report.scores import add_contest, add_headline

_MISTAKES = 8
_VALUES_SCORED, _FEWEST_SCORED, _MOST_SCORED = 5_000_000, 50, 5000


def add_reconstructions(
    page: Page,
    model: Autoencoder,
    x: NDArray[Any],
    names: Sequence[str],
    entrants: Mapping[str, Estimated],
    sample: Sample,
    chief: Metric,
    record: Mapping[str, Any],
    where: str,
) -> None:
    """Each entrant's values are its errors on each item."""
    errors, noun = entrants[""].values[:, 0], "picture" if len(model.shape_) > 1 else "row"
    add_headline(page, record, chief, where, f"always the mean {noun}")
    add_contest(page, chief, entrants, sample, seed=0)
    if noun == "row":
        add_hard_to_rebuild(page, model, x)
    if not len(rows := worst(entrants[""], _MISTAKES)):
        return
    text = f"These {noun}s were rebuilt worst. Check them: they may be unusual, or wrong."
    if noun == "row":
        page.add(Topic.MISTAKES, text, Grid(["Row", "Error"], [[names[row], amount(errors[row])] for row in rows], [1]))
        return
    lead = "What makes the worst picture hard to rebuild. Here the error is a mean square, of brightness from 0 to 1."
    add_explanation(page, model, x[rows[:1]], names[rows[0]], lead)
    exhibits = [
        Exhibit([thumbnail(x[row], "A picture"), thumbnail(copy, "As rebuilt")], f"Error {errors[row]:.3g}", names[row])
        for row, copy in zip(rows, model.reconstruct(x[rows]), strict=True)
    ]
    page.add(Topic.MISTAKES, f"{text} Each stands to the left of its copy.", Gallery(exhibits, "small"))


def add_reconstructions_fit(
    page: Page, model: Autoencoder, x: NDArray[Any], misses: Callable[[NDArray[Any]], Estimated], unseen: float
) -> None:
    """`x` is what the model learned from, and `unseen` its error on other data."""
    rows = some(len(x), affordable(_VALUES_SCORED, x[0].size, _FEWEST_SCORED, _MOST_SCORED))
    add_gap(page, "error", RMSE(misses(x[rows])) or 0, unseen, "data")
    add_curves(page, model)
