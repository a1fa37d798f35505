"""What a notebook shows for an estimator, read from the attributes that estimators have in common."""

import reprlib
from inspect import signature
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ranvier.data.wording import counted, listed, printable
from ranvier.graph import sizes_text
from ranvier.network import Network
from ranvier.network.notebook import Rows, summary_html
from ranvier.network.summary import layer_rows

_NETWORKS = {"network_": "Layers", "encoder_": "Encoder", "decoder_": "Decoder"}
_CUT_SHORT = {"time_limit": "the time limit", "interrupt": "Ctrl-C"}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlist = _BRIEF.maxtuple = _BRIEF.maxdict = 20


def estimator_html(model: Any) -> str:
    title, settings = type(model).__name__, {"Settings": _settings(model)}
    try:
        check_is_fitted(model)
    except NotFittedError:
        return summary_html(title, "not fitted", {}, settings)
    networks = {name: each for key, name in _NETWORKS.items() if isinstance(each := getattr(model, key, None), Network)}
    facts = _task(model) | _size(model, [*networks.values()]) | _training(model)
    columns = [(printable(name), role, printable(reason)) for name, role, reason in column_roles(model)]
    tables: dict[str, Rows] = {"Columns": [("Column", "Role", "Why"), *columns]} if columns else {}
    tables |= {name: layer_rows(each.model) for name, each in networks.items()}
    return summary_html(title, "fitted", facts, tables | settings)


def column_roles(model: Any) -> list[tuple[str, str, str]]:
    """Each column's name, its role and the reason, for a model of a table or of a time series."""
    if layout := getattr(model, "layout_", None):
        return [
            *((name, "target", "what is forecast") for name in layout.targets),
            *((name, "time", "puts the rows in order") for name in layout.clock.columns),
            *((name, "series", "tells the series apart") for name in layout.series),
            *((name, str(role), "known in advance") for name, role in layout.known.items()),
            *((name, str(role), "only its past is read") for name, role in layout.past.items()),
        ]
    decisions = getattr(getattr(model, "encoder_", None), "decisions", {})
    return [(name, str(each.role), each.reason) for name, each in decisions.items()]


def _task(model: Any) -> dict[str, str]:
    facts = {}
    if targets := getattr(model, "target_names_", None):
        facts["Target"] = listed(targets)
    if (classes := getattr(model, "classes_", None)) is not None:
        facts["Classes"] = listed(classes.tolist())
    if (threshold := getattr(model, "threshold_", None)) not in (None, 0.5):
        facts["Threshold"] = f"{threshold:.3g}"
    if hasattr(model, "shape_"):
        facts["Input"] = sizes_text(model.shape_)
    if hasattr(model, "latent_"):
        facts["Code"] = counted(model.latent_, "number")
    if hasattr(model, "alphabet_"):
        facts["Alphabet"] = counted(len(model.alphabet_.characters), "character")
    if hasattr(model, "timeline_"):
        facts["Horizon"] = counted(model.model_.horizon, "step")
        facts["Lookback"] = counted(model.lookback_, "step")
        facts["Learned up to"] = f"{model.timeline_.spell(model.end_)}, in {model.timeline_}"
    return facts


def _size(model: Any, networks: list[Network]) -> dict[str, str]:
    if networks:
        count = sum(each.n_parameters for each in networks)
    else:
        count = model.scorer_.weights.size if hasattr(model, "scorer_") else model.coef_.size + model.intercept_.size
    return {"Parameters": f"{count:,}"}


def _training(model: Any) -> dict[str, str]:
    if not (training := getattr(model, "training_", None)):
        return {}
    text = f"up to {counted(training.epochs, 'epoch')}"
    if hasattr(training, "members"):
        text = f"{counted(training.members, 'network')}, {text}"
    if training.seconds is not None:
        text += f", in {training.seconds:.1f} s"
    if training.stopped in _CUT_SHORT:
        text += f"; ended early by {_CUT_SHORT[training.stopped]}"
    facts = {"Training": text}
    if (loss := getattr(model, "validation_loss_", None)) is not None:
        measure = "log-loss" if hasattr(model, "classes_") else "RMSE"
        facts["Validation"] = f"{measure} {loss:,.4g}, on the rows that chose the epochs"
    return facts


def _settings(model: Any) -> Rows:
    """Those that the user gave come first."""
    defaults = {name: _BRIEF.repr(each.default) for name, each in signature(type(model)).parameters.items()}
    values = {name: _BRIEF.repr(getattr(model, name)) for name in model.get_params(deep=False)}
    rows = [(name, value, "default" if value == defaults.get(name) else "given") for name, value in values.items()]
    return [("Setting", "Value", ""), *sorted(rows, key=lambda row: row[2] == "default")]
