"""The parts of a page that are about a model of characters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ranvier.data.wording import counted
from ranvier.estimators import CharModel
from ranvier.report.causes import add_characters_that_matter
from ranvier.report.fit import add_curves, add_gap
from ranvier.report.mistakes import cut
from ranvier.report.page import Grid, Page, Passage, Tile, Topic
from ranvier.report.sampling import affordable, some

_PRODUCTS, _FEWEST_CHARACTERS, _MOST_CHARACTERS = 2e10, 5000, 100_000
_PASSAGE, _LONG_PASSAGE, _LONGEST_LINE = 200, 2000, 200
_WORST_LINES, _WORST_PASSAGES = 10, 4


def add_characters(
    page: Page,
    model: CharModel,
    parts: Sequence[str],
    training: Sequence[str] | None,
    record: Mapping[str, Any],
    where: str,
    how: str,
) -> None:
    """`how` says what the baseline does."""
    loss, baseline = record["loss"], record["baseline_loss"]
    page.headline = f"Loss on {where}. This is how surprised it is by each character, in nats; lower is better."
    page.tiles = [Tile("This model", f"{loss:.3f}", ""), Tile("Baseline", f"{baseline:.3f}", f"by {how}")]
    if loss < baseline:
        page.find(f"The model's loss is {1 - loss / baseline:.1%} below the baseline's.", tone="good")
    rows = [
        [title, f"{each:.3f}", f"{np.exp(each):,.1f}"] for title, each in (("This model", loss), ("Baseline", baseline))
    ]
    page.add(Topic.SCORE, Grid(["", "Loss", "Perplexity"], rows, (1, 2)))
    page.add(Topic.SCORE, "A perplexity of 5 means being as unsure as a choice among 5 equally likely characters.")
    if training is not None:
        pieces = _pieces(model, training, _LONG_PASSAGE)
        learned = np.average(model.losses(pieces), weights=[len(each) + model.lines_ for each in pieces])
        add_gap(page, "loss", float(learned), loss, "text")
        add_curves(page, model)
    pieces = _pieces(model, parts, _PASSAGE)
    add_characters_that_matter(page, model, pieces)
    _add_worst(page, model, [*dict.fromkeys(pieces)])


def add_samples(page: Page, samples: Sequence[str]) -> None:
    page.add(Topic.SAMPLES, Passage([("\n".join(samples), 0)], "Made up by the model, which may repeat what it read"))


def _add_worst(page: Page, model: CharModel, pieces: Sequence[str]) -> None:
    losses, noun = model.losses(pieces), "line" if model.lines_ else "passage"
    order = np.argsort(-losses, kind="stable")
    page.add(
        Topic.MISTAKES, f"Of {counted(len(pieces), f'different {noun}')} of the scored text, these surprised it most."
    )
    if model.lines_:
        rows = [[cut(pieces[each], _LONGEST_LINE), f"{losses[each]:.2f}"] for each in order[:_WORST_LINES]]
        page.add(Topic.MISTAKES, Grid(["Line", "Loss"], rows, [1]))
    else:
        passages = (Passage([(pieces[each], 0)], f"Loss {losses[each]:.2f}") for each in order[:_WORST_PASSAGES])
        page.add(Topic.MISTAKES, *passages)


def _pieces(model: CharModel, parts: Sequence[str], length: int) -> list[str]:
    """Lines, or passages of this length, from all over the text."""
    budget = affordable(_PRODUCTS, model.network_.n_parameters, _FEWEST_CHARACTERS, _MOST_CHARACTERS)
    if model.lines_:
        lines = [parts[each] for each in np.random.default_rng(0).permutation(some(len(parts), budget))]
        count = int(np.cumsum([*map(len, lines)]).searchsorted(budget))
        return [line[:budget] for line in lines[: max(count, 1)]]
    text = parts[0]
    starts = some(max(len(text) // length, 1), budget // length) * length
    return [piece for start in starts if (piece := text[start : start + length]).strip()] or [text.strip()[:length]]
