"""The HTML that a notebook shows for a model. It sets no colours, so that it suits light and dark themes."""

from collections.abc import Mapping, Sequence
from html import escape

from ranvier import losses, optimizers
from ranvier.network.history import Epoch
from ranvier.network.model import Model
from ranvier.network.summary import count_parameters, layer_rows

Rows = Sequence[Sequence[str]]  # the first is the header
_MOST_ROWS = 200
_WRAPPED = "white-space:pre-wrap;max-width:40em;overflow-wrap:break-word"
_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0;" + _WRAPPED
# These classes keep MathJax, in its versions 2 and 3, from typesetting a name such as $x^2$.
_VERBATIM = "tex2jax_ignore mathjax_ignore"


def network_html(model: Model, history: Sequence[Epoch], steps: int) -> str:
    facts = {
        "Parameters": f"{count_parameters(model):,}",
        "Loss": losses.name_of(model.loss),
        "Optimizer": optimizers.name_of(model.optimizer),
    }
    if steps:
        facts |= {"Epochs": f"{len(history):,}", "Steps": f"{steps:,}"}
    if history:
        facts["Last epoch"] = str(history[-1])
    return summary_html("Network", "trained" if steps else "not trained", facts, {"Layers": layer_rows(model)})


def summary_html(title: str, state: str, facts: Mapping[str, str], tables: Mapping[str, Rows]) -> str:
    """The first table starts open, and the others folded."""
    parts = [f"<p><b>{escape(title)}</b>, {escape(state)}</p>"]
    parts.append(
        f"<table>{''.join(f'<tr>{_cell(name, True)}{_cell(fact)}</tr>' for name, fact in facts.items())}</table>"
    )
    for number, (name, rows) in enumerate(tables.items()):
        parts.append(f"<details{' open' * (number == 0)}><summary>{escape(name)}</summary>{_table(rows)}</details>")
    return f'<div class="{_VERBATIM}">{"".join(parts)}</div>'


def _table(rows: Rows) -> str:
    shown, hidden = rows[: _MOST_ROWS + 1], len(rows) - 1 - _MOST_ROWS
    lines = ("".join(_cell(text, is_heading=number == 0) for text in row) for number, row in enumerate(shown))
    table = f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
    return table + f"<p>and {hidden:,} more</p>" * (hidden > 0)


def _cell(text: str, is_heading: bool = False) -> str:
    tag = "th" if is_heading else "td"
    return f'<{tag} style="{_CELL}">{escape(text)}</{tag}>'
