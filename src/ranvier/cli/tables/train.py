"""Scores an estimator on rows that it has not seen, and then trains the one to keep."""

import shlex
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic

from ranvier.assessment.doubts import doubts
from ranvier.assessment.trial import Estimator, Roles, Trial, threshold_of
from ranvier.cli.choices import Choices
from ranvier.cli.fits import Fit, fit_in_turn
from ranvier.cli.output import ENDINGS, NO_SCORE, Result, exhibit, note
from ranvier.cli.scores import scorecard
from ranvier.cli.tables.fitting import Learner
from ranvier.cli.tables.large import LargeFile
from ranvier.cli.tables.pieces import draw
from ranvier.cli.tables.request import Request
from ranvier.cli.tables.rounds import Rounds, own_test, set_aside
from ranvier.cli.tables.study import Study, study_table
from ranvier.data.notes import DataNote
from ranvier.data.tables.reading import ReadOptions, is_streamed, read_pieces, read_table
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted, listed


def train_file(
    data: Path, test: Path | None, reading: ReadOptions, request: Request, choices: Choices, output: Path | None
) -> Result:
    large = LargeFile(data, reading, request, choices.seed) if is_streamed(data, reading) else None
    study = large.study if large else study_table(read_table(data, reading), request, choices.seed)
    scored = _test_rows(test, study.form.reading(reading), choices.seed) if test else None
    return train_table(study, scored, choices, output, large)


def _test_rows(path: Path, reading: ReadOptions, seed: int) -> Table:
    """Of a large file, a sample."""
    if reading.stream is not False and is_streamed(path):
        return draw(read_pieces(path, reading), seed, None).table
    return read_table(path, reading)


def train_table(
    study: Study, test: Table | None, choices: Choices, output: Path | None, large: LargeFile | None = None
) -> Result:
    if choices.tuner:  # a search on one fold's training rows would have seen the others' test rows
        study = replace(study, plan=study.plan._replace(splits=study.plan.splits[:1]))
    rounds = set_aside(study) if test is None else own_test(study, test)
    note(f"Split: {rounds.description}")
    # A part of the table might suggest other roles than the whole does.
    settled: Roles = {name: each.role for name, each in study.form.encoder.decisions.items()}
    if large:  # a given role forgives stray words, and most rows have yet to be searched for those
        settled = study.given_roles
    fits = [(each.training, settled) for each in rounds.each if test is None]
    if not fits or (output is not None and (large is None or large.needs_last_fit())):
        fits.append((study.cases, study.given_roles))
    with warnings.catch_warnings():
        if test is None:  # the whole table has had its notes
            warnings.simplefilter("ignore", DataNote)
        trial = Trial.prepare(study.examiner, rounds.each, fits[0][1], study.request.balanced)
        if trial.telltales:
            note(_leak(trial.telltales))
        learn = Learner(study, choices, large).fit
        planned = [Fit(len(cases), partial(learn, cases, roles)) for cases, roles in fits]
        series, rows = fit_in_turn(planned, choices.time_limit, large.clock if large else monotonic), len(fits[0][0])
        if large:
            study, rows = replace(study, skipped=large.skipped or 0), large.rows_of_fit(0)
            series = series._replace(learned=large.rows_of_fit(len(series.models) - 1))
        models, model = series.models, series.models[-1]
        if output is not None:
            study.form.memo.attach(model)
            model.save(output)
        score = _score(study, rounds, trial, models, choices.seed) if rounds.each else NO_SCORE
    lines = _threshold(study, model) + series.ending("row", is_saved=output is not None)
    record = {
        "split": rounds.description,
        "saved_rows": output and series.learned,
        "threshold": _positive_threshold(study, model),
        **series.record,
    }
    return _training(study, models[0], rows).then(score).then(Result(record, ["", *lines]))


def _training(study: Study, model: Estimator, rows: int) -> Result:
    training, target, grouping = model.training_, study.examiner.target, study.plan.grouping
    record = {
        "task": target.task,
        "task_reason": study.decision.reason,
        "target": target.names,
        "classes": target.classes or None,
        "roles": {name: each.role for name, each in study.form.encoder.decisions.items()},
        "skipped_rows": study.skipped,
        "groups": grouping and grouping.reason,
        "time": study.plan.time,
        "training_rows": rows,
        "members": training.members,
        "parameters": model.network_.n_parameters,
        "epochs": training.epochs,
    }
    networks, ending = counted(training.members, "network"), ENDINGS.get(training.stopped, "")
    line = f"Trained {networks} on {counted(rows, 'row')} in {training.seconds:.1f} s{ending}"
    return Result(record, [line]).then(study.form.shown())


def _score(study: Study, rounds: Rounds, trial: Trial, models: list[Estimator], seed: int) -> Result:
    marks = trial.marks(models)
    entrants = {"": marks.model, "linear_": marks.linear, "baseline_": marks.trivial}
    where = f"{counted(len(marks.model.truth), 'row')} {rounds.where}"
    card = scorecard(study.examiner.target, study.metric, entrants, marks.sample, where, rounds.unknown, seed)
    found = {"leak": _leak(trial.telltales)} if trial.telltales else {}
    found |= doubts(marks, *trial.on_training(models[0]), seed)
    findings = Result({"doubts": [*found], "leaks": trial.telltales}, ["", *found.values()] if found else [])
    shown = exhibit(lambda report: report.trial(trial, models, marks, study.metric, found))
    return Result({"scored_on": rounds.scored_on}, []).then(card).then(findings).then(shown)


def _leak(names: list[str]) -> str:
    columns, options = listed(names), " ".join(f"--drop {shlex.quote(name)}" for name in names)
    subject, pronoun = (f"{columns} alone gives", "it is") if len(names) == 1 else (f"{columns} each give", "they are")
    return f"{subject} the answer away. Unless {pronoun} known at the time of a prediction, add: {options}"


def _positive_threshold(study: Study, model: Estimator) -> float | None:
    threshold = None if study.threshold is None else threshold_of(model)
    return threshold if threshold is None or study.examiner.positive else 1 - threshold


def _threshold(study: Study, model: Estimator) -> list[str]:
    if (threshold := _positive_threshold(study, model)) is None:
        return []
    why = f", the best out of fold for {study.threshold}" if isinstance(study.threshold, str) else ""
    return [f"It answers {study.form.memo.positive} when the probability of that is above {threshold:.3g}{why}."]
