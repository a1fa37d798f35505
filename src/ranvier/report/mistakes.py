"""The wording of mistakes, which every kind of data shares."""

from collections.abc import Sequence

import numpy as np

from ranvier.assessment.answers import Answers, Classified, Floats
from ranvier.data.rows import Indices
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.data.wording import counted
from ranvier.report.page import Exhibit, Gallery, Grid, Media, Page, Topic
from ranvier.report.sampling import relative_misses, worst

ROW_NUMBERS = "Rows are numbered from 1 in the file that was scored, counting its header if it has one."


def introduce_worst(page: Page, answers: Answers, most: int, noun: str, weights: Floats | None = None) -> Indices:
    """Chooses them, and says how."""
    rows, scored = worst(answers, most, weights), f"{counted(len(answers.truth), noun)} {page.examined}"
    if not isinstance(answers, Classified):
        text = f"These are the largest misses among the {scored}. Check the true values too: some may be errors."
    else:
        text = f"It was wrong on {np.count_nonzero(answers.chosen != answers.truth):,} of the {scored}."
        if len(rows):
            text += " In those below, it gave the true class the least probability. Some may be wrongly labelled."
    page.add(Topic.MISTAKES, text)
    return rows


def taken_for(answers: Classified, classes: Sequence[Label], row: int) -> str:
    chosen = answers.chosen[row]
    return f"{classes[answers.truth[row]]}, taken for {classes[chosen]} ({share(answers.probabilities[row, chosen])})"


def mistakes_gallery(
    answers: Classified, classes: Sequence[Label], rows: Indices, media: Sequence[Media], names: Sequence[str]
) -> Gallery:
    parts = zip(rows, media, names, strict=True)
    return Gallery([Exhibit([each], taken_for(answers, classes, row), name) for row, each, name in parts], "small")


def mistakes_grid(answers: Answers, target: Target, rows: Indices, places: Sequence[str]) -> Grid:
    """Each one's place in the data, the truth and the model's answer."""
    if isinstance(answers, Classified):
        header, figures = ["Truth", "Answer", "Its probability"], [3]
        pairs = zip(rows, answers.truth[rows], answers.chosen[rows], strict=True)
        cells = [
            [str(target.classes[truth]), str(target.classes[chosen]), share(answers.probabilities[row, chosen])]
            for row, truth, chosen in pairs
        ]
    else:
        has_several = len(target.names) > 1
        header, figures = ["Target"] * has_several + ["Truth", "Answer"], [1 + has_several, 2 + has_several]
        cells = [
            [target.names[number]] * has_several
            + [amount(each[row, number]) for each in (answers.truth, answers.values)]
            for row, number in zip(rows, relative_misses(answers)[rows].argmax(axis=1), strict=True)
        ]
    return Grid(["Row", *header], [[place, *each] for place, each in zip(places, cells, strict=True)], figures)


def share(probability: float) -> str:
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.5g}"


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
