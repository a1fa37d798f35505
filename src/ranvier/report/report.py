"""Gathers a page from the evidence that a run has kept."""

from collections.abc import Callable, Iterable
from typing import Self

from ranvier.report.arrays import add_arrays, add_arrays_fit, rows_to_check
from ranvier.report.characters import add_characters, add_samples
from ranvier.report.forecasts import add_backtest
from ranvier.report.items import add_items, add_items_fit
from ranvier.report.page import Page
from ranvier.report.reconstructions import add_reconstructions, add_reconstructions_fit
from ranvier.report.run import Run, add_refit, add_run, add_search
from ranvier.report.scores import add_contest, add_scores
from ranvier.report.tables import add_roles, add_table, add_trial
from ranvier.report.texts import add_texts


class Report(Page):
    """Every kind of part is a method, so that a command can say what its page needs without importing any of them."""

    scores, contest, refitted, search = add_scores, add_contest, add_refit, add_search
    trial, table, roles, texts = add_trial, add_table, add_roles, add_texts
    items, items_fit = add_items, add_items_fit
    arrays, arrays_fit, rows_to_check = add_arrays, add_arrays_fit, staticmethod(rows_to_check)
    reconstructions, reconstructions_fit = add_reconstructions, add_reconstructions_fit
    characters, samples, backtest = add_characters, add_samples, add_backtest

    @classmethod
    def of(cls, run: Run, evidence: Iterable[Callable[[Self], None]]) -> Self:
        report = cls(run.title, run.subtitle)
        for add in evidence:
            add(report)
        add_run(report, run)
        return report
