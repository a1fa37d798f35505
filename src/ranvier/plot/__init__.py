"""Pictures of models and their answers. Each function returns a matplotlib figure, which `savefig` writes."""

from ranvier.plot.boundary import decision_boundary
from ranvier.plot.classification import calibration, confusion_matrix
from ranvier.plot.columns import importance
from ranvier.plot.forecasts import forecast, forecast_band
from ranvier.plot.formulas import activations
from ranvier.plot.learning import learning_curves
from ranvier.plot.memory import step_dependence
from ranvier.plot.race import Race, optimizer_race
from ranvier.plot.regression import residuals
from ranvier.plot.reshaping import hidden_layers
from ranvier.plot.structure import diagram
from ranvier.plot.style import panels

__all__ = [
    "Race",
    "activations",
    "calibration",
    "confusion_matrix",
    "decision_boundary",
    "diagram",
    "forecast",
    "forecast_band",
    "hidden_layers",
    "importance",
    "learning_curves",
    "optimizer_race",
    "panels",
    "residuals",
    "step_dependence",
]
