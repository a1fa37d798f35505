"""Pictures of models and their answers. Each function returns a matplotlib figure, which `savefig` writes."""

from ranvier.plot.classification import calibration, confusion_matrix
from ranvier.plot.columns import importance
from ranvier.plot.forecasts import forecast, forecast_band
from ranvier.plot.learning import learning_curves
from ranvier.plot.regression import residuals
from ranvier.plot.style import panels

__all__ = [
    "calibration",
    "confusion_matrix",
    "forecast",
    "forecast_band",
    "importance",
    "learning_curves",
    "panels",
    "residuals",
]
