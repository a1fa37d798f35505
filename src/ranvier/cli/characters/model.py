"""`evaluate`, `predict` and `info` for a saved model of characters."""

from pathlib import Path

from ranvier.assessment.ngrams import ngram_losses
from ranvier.cli.characters.reading import read_lines, read_text
from ranvier.cli.output import Result, doubting, exhibit
from ranvier.cli.spreadsheet import Field
from ranvier.data.text.characters import Spans, divided
from ranvier.data.wording import counted
from ranvier.estimators.char_model import CharModel

TASK = "characters"
_LONGEST_GRAM, _MOST_COUNTED, _PIECE = 6, 2_000_000, 10_000


def amount(parts: list[str], are_items: bool) -> str:
    return counted(len(parts), "line") if are_items else counted(len(parts[0]), "character")


def scored(model: CharModel, parts: list[str], training: list[str] | None, where: str) -> Result:
    """The baseline is the best n-gram model of the training text or, without that, the scored text's frequencies."""
    loss, spans, symbols = model.loss(parts), _counted(model, parts), model.alphabet_.size
    if training is None:
        baseline, how = ngram_losses(spans, spans, symbols, 1)[0], "knowing only how common each character is"
    else:
        losses = ngram_losses(_counted(model, training), spans, symbols, _LONGEST_GRAM)
        baseline = min(losses)
        how = f"counting {losses.index(baseline) + 1}-grams"
    lines = [f"Loss: {loss:.3f} nats a character on {where}. Lower is better.", f"Baseline: {baseline:.3f} by {how}."]
    record = {"loss": loss, "baseline_loss": baseline, "scored_characters": sum(map(len, parts))}
    shown = exhibit(lambda report: report.characters(model, parts, training, record, where, how))
    doubts = ["The network is no better than the baseline."] * (loss >= baseline)
    return Result(record, lines).then(shown).then(doubting(*doubts))


def _counted(model: CharModel, parts: list[str]) -> Spans:
    """All of the text, or as much as is quick to count, spread over it."""
    spans = model.alphabet_.spans(parts, model.lines_)
    if spans.total <= _MOST_COUNTED:
        return spans
    return spans.windows(_PIECE, _PIECE)[0].thinned(_MOST_COUNTED / spans.total)


def evaluate_characters(model: CharModel, data: Path, encoding: str | None) -> Result:
    parts = divided(read_text(data, encoding), model.lines_)[0]
    score = scored(model, parts, None, f"all {amount(parts, model.lines_)}")
    return Result({"task": TASK, "scored_on": "all"}, []).then(score)


def predict_characters(model: CharModel, data: Path, encoding: str | None) -> list[Field]:
    lines, fields = read_lines(data, encoding)
    return [*fields, Field("loss", model.losses(lines))]


def describe_characters(model: CharModel) -> Result:
    characters = model.alphabet_.characters
    record = {
        "task": TASK,
        "classes": None,
        "lines": model.lines_,
        "alphabet": characters,
        "parameters": model.network_.n_parameters,
        "epochs": model.training_.epochs,
    }
    form = "one item a line" if model.lines_ else "running text"
    return Result(record, [f"A model of {form}, with an alphabet of {len(characters):,}", str(model.network_)])
