"""Pictures of models and their answers. Each function returns a matplotlib figure, which `savefig` writes."""

from ranvier.plot.boundary import decision_boundary
from ranvier.plot.classification import calibration, confusion_matrix
from ranvier.plot.columns import importance, partial_dependence
from ranvier.plot.explanations import explanation
from ranvier.plot.forecasts import forecast, forecast_band
from ranvier.plot.formulas import activations
from ranvier.plot.learning import learning_curves
from ranvier.plot.memory import step_dependence
from ranvier.plot.pictures import feature_maps, filters, saliency
from ranvier.plot.race import Race, optimizer_race
from ranvier.plot.regression import residuals
from ranvier.plot.reshaping import hidden_layers
from ranvier.plot.search import search
from ranvier.plot.structure import diagram
from ranvier.plot.style import panels

__all__ = [
    "Race",
    "activations",
    "calibration",
    "confusion_matrix",
    "decision_boundary",
    "diagram",
    "explanation",
    "feature_maps",
    "filters",
    "forecast",
    "forecast_band",
    "hidden_layers",
    "importance",
    "learning_curves",
    "optimizer_race",
    "panels",
    "partial_dependence",
    "residuals",
    "saliency",
    "search",
    "step_dependence",
]
