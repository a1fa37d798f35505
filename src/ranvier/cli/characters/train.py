"""Trains a model of characters, and scores it on text that it has not seen."""

from functools import partial
from pathlib import Path

import numpy as np

from ranvier.cli.characters.generate import as_lines
from ranvier.cli.characters.model import TASK, amount, scored
from ranvier.cli.characters.reading import read_text
from ranvier.cli.choices import Choices
from ranvier.cli.fits import Fit, fit_in_turn
from ranvier.cli.output import ENDINGS, Result, exhibit, note
from ranvier.data.text.characters import divided
from ranvier.data.wording import counted
from ranvier.estimators.char_model import CharModel

_HELD_OUT, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.1, 200_000, 50  # a share, and characters
_REFIT_UNDER = 100_000  # characters. With more, a second fit costs much and gains little
_SAMPLES, _SAMPLE_LENGTH, _SAMPLE_TEMPERATURE = 8, 300, 0.8
_NO_SCORE = Result({"scored_on": None}, ["No score: there is too little text to set any aside."])


def train_characters(
    data: Path, test: Path | None, lines: bool | None, encoding: str | None, choices: Choices, output: Path | None
) -> Result:
    whole, are_items = divided(read_text(data, encoding), lines)
    if lines is None:
        form, other = ("one item a line", "--running") if are_items else ("running text", "--lines")
        note(f"Reading {data} as {form}. To overrule that, use {other}; or for a table, --target COLUMN.")
    if test is None:
        training, held_out = _set_aside(whole, are_items, choices.seed)
    else:
        training, held_out = whole, divided(read_text(test, encoding), are_items)[0]

    def fit(parts: list[str], seconds: float | None) -> CharModel:
        model = CharModel(
            lines=are_items,
            hidden=choices.hidden,
            dropout=choices.dropout,
            epochs=choices.epochs,
            batch_size=choices.batch_size,
            learning_rate=choices.learning_rate,
            time_limit=seconds,
            random_state=choices.seed,
            n_jobs=choices.threads,
            device=choices.device,
        )
        return choices.fit(model, parts, progress=True)

    refits = output is not None and training is not whole and _size(whole) < _REFIT_UNDER
    texts = [training, whole] if refits else [training]
    series = fit_in_turn(
        [Fit(len(each) if are_items else _size(each), partial(fit, each)) for each in texts], choices.time_limit
    )
    model, kept = series.models[0], series.models[-1]
    if output is not None:
        kept.save(output)
    where = "the test file" if test else "set aside" if are_items else "the end of the text"
    score = scored(model, held_out, training, f"{amount(held_out, are_items)} ({where})") if held_out else _NO_SCORE
    head = _trained(model, training).then(Result({"scored_on": "test" if test else "held_out"}, []))
    ending = series.ending("line" if are_items else "character", output is not None)
    if kept is not model:
        score = score.then(exhibit(lambda report: report.refitted()))
    return head.then(score).then(Result(series.record, ending)).then(_samples(kept, choices.seed))


def _size(parts: list[str]) -> int:
    return sum(map(len, parts))


def _set_aside(parts: list[str], are_items: bool, seed: int) -> tuple[list[str], list[str]]:
    """Items at random, with equal ones on the same side; or the end of running text."""
    share = min(_HELD_OUT, _MOST_HELD_OUT / _size(parts))
    if are_items:
        distinct = list(dict.fromkeys(parts))
        rows = np.random.default_rng(seed).choice(len(distinct), int(share * len(distinct)), replace=False)
        aside = {distinct[row] for row in rows}
        training, held_out = [each for each in parts if each not in aside], [each for each in parts if each in aside]
    else:
        cut = round((1 - share) * len(parts[0]))
        training, held_out = (divided(each, False)[0] for each in (parts[0][:cut], parts[0][cut:]))
    return (training, held_out) if training and _size(held_out) >= _FEWEST_HELD_OUT else (parts, [])


def _trained(model: CharModel, parts: list[str]) -> Result:
    training = model.training_
    record = {
        "task": TASK,
        "lines": model.lines_,
        "parameters": model.network_.n_parameters,
        "training_characters": _size(parts),
        "epochs": training.epochs,
    }
    length = f" for {counted(training.epochs, 'epoch')}" * (training.stopped == "epochs")
    ending = ENDINGS.get(training.stopped, "")
    return Result(record, [f"Trained on {amount(parts, model.lines_)}{length} in {training.seconds:.1f} s{ending}"])


def _samples(model: CharModel, seed: int) -> Result:
    count = _SAMPLES if model.lines_ else 1
    samples = model.generate(count, length=_SAMPLE_LENGTH, temperature=_SAMPLE_TEMPERATURE, random_state=seed)
    shown = [f"  {line}".rstrip() for line in as_lines(model, samples)]
    lines = ["", f"Samples, at temperature {_SAMPLE_TEMPERATURE}:", *shown, ""]
    return Result({"samples": samples}, lines).then(exhibit(lambda report: report.samples(samples)))
