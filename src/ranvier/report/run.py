"""What a page says about the run itself, whatever the kind of model."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from ranvier.data.wording import counted, listed
from ranvier.report.page import Code, Facts, Page, Topic
from ranvier.version import __version__

_CUT_SHORT = {"time_limit": "The time limit", "interrupt": "Ctrl-C"}
_MOST_NOTES = 12


class Run(NamedTuple):
    trains: bool  # or else it only scores
    is_timed: bool
    data: str
    model: str | None  # the file that was saved or scored
    command: str
    record: Mapping[str, Any]  # as --json gives it
    printed: str
    cautions: Sequence[str]  # that the score may mislead
    notes: Sequence[str]  # about the data

    @property
    def title(self) -> str:
        data, targets = Path(self.data).name or self.data, ", ".join(self.record.get("target") or ())
        match self.record["task"]:
            case "forecasting":
                return f"Forecasting {targets} in {data}"
            case "autoencoder":
                return f"Rebuilding {data} from a short code"
            case "characters":
                return f"Predicting the next character of {data}"
            case "classification" if not targets:
                return f"Classifying {data}"
        return f"Predicting {targets or 'amounts'} from {data}"

    @property
    def subtitle(self) -> str:
        done = "Trained and scored" if self.record["scored_on"] else "Trained"
        return f"{done if self.trains else f'The saved model {self.model}, scored'} by Ranvier on {date.today()}."


def add_run(page: Page, run: Run) -> None:
    _add_cautions(page, run)
    page.sections[Topic.RUN].insert(0, Facts(_facts(run) + page.facts))
    saved, is_folded = run.record.get("saved_rows"), run.record["scored_on"] == "cross_validation"
    if saved and (saved > run.record["training_rows"] or (is_folded and run.record["stopped"] not in _CUT_SHORT)):
        add_refit(page)
    page.add(
        Topic.REPEAT, f"With Ranvier {__version__} and the same files, run this in bash or zsh:", Code(run.command)
    )
    if run.is_timed or run.record.get("stopped") in _CUT_SHORT:
        outcome = "How far this run got depended on the clock, so another may give other figures."
    else:
        outcome = "On the same kind of processor, it gives the same figures."
    replaced = "this page and the saved model" if run.trains and run.model else "this page"
    page.add(Topic.REPEAT, f"Paths are relative to the folder that it was run in. {outcome} It replaces {replaced}.")
    page.add(Topic.REPEAT, Code(run.printed, folded_under="What the command printed"))


def add_search(page: Page, trials: int, summary: Sequence[str]) -> None:
    page.find(f"Its settings come from a search of {counted(trials, 'trial')}, which never saw the scored data.")
    page.facts.append(("Search", " ".join(summary)))


def add_refit(page: Page) -> None:
    page.find(
        "The scores come from training without the data that was scored. The final model was trained in the same "
        "way on all of the data, so it has no score of its own."
    )


def _add_cautions(page: Page, run: Run) -> None:
    if not run.record["scored_on"]:
        page.doubt("There is no score, so nothing is known of how well this model does on new data.")
    if cause := _CUT_SHORT.get(run.record.get("stopped", "")):
        page.doubt(f"{cause} ended training early, so a full run may do better.")
    page.doubt(*run.cautions)
    page.find(*run.notes[:_MOST_NOTES])
    if (hidden := len(run.notes) - _MOST_NOTES) > 0:
        page.find(f"The command gave {hidden:,} more notes about the data.")
    if not run.trains:
        page.find("Overfitting was not checked, since a saved model does not keep the data that it learned from.")
        if page.sections[Topic.COLUMNS] and run.record["task"] != "forecasting":
            page.add(Topic.COLUMNS, "The ranges and counts are of the data that the model learned from.")
    elif run.record["scored_on"] == "cross_validation":
        page.find("The data was split into parts, and each part was scored by a model trained on the others.")


def _facts(run: Run) -> list[tuple[str, str]]:
    record = run.record
    classes, seconds = record.get("classes"), record.get("training_seconds")
    facts = {
        "Data": run.data,
        "Task": record["task"] + f", because {record.get('task_reason')}" * ("task_reason" in record),
        "Classes": classes and listed(classes),
        "Split": record.get("split"),
        "Left out": record.get("skipped_rows") and f"{record['skipped_rows']:,} of the rows, which have no target",
        "Started from": record.get("base"),
        "Parameters": record.get("parameters") and f"{record['parameters']:,}",
        "Training took": seconds and f"{seconds:,.1f} s",
        "Model file": run.model or "none was saved",
    }
    return [(name, str(fact)) for name, fact in facts.items() if fact]
