"""Finds the problem for an estimator."""

from typing import Any

from sklearn.base import clone

from ranvier import checks
from ranvier.network import devices
from ranvier.tuning.plan import Plan
from ranvier.tuning.problems import classifiers, generators, series, tables
from ranvier.tuning.problems.estimator import EstimatorProblem

# By name, so that no estimator is imported for the sake of another.
_PROBLEMS: dict[str, type[EstimatorProblem]] = {
    "TableEstimator": tables.TableProblem,
    "ImageClassifier": classifiers.ImageProblem,
    "TextClassifier": classifiers.TextProblem,
    "SequenceClassifier": classifiers.SequenceProblem,
    "Perceptron": classifiers.PerceptronProblem,
    "CharModel": generators.CharProblem,
    "Autoencoder": generators.AutoencoderProblem,
    "Forecaster": series.SeriesProblem,
}


def problem_for(estimator: Any, plan: Plan) -> EstimatorProblem:
    checks.not_a_class("estimator", estimator)
    names = [each.__name__ for each in type(estimator).__mro__ if each.__module__.startswith("ranvier.")]
    if not (kinds := [_PROBLEMS[name] for name in names if name in _PROBLEMS]):
        raise TypeError(
            f"tune takes one of Ranvier's estimators, not a {type(estimator).__name__}. For anything else, give a "
            "function that builds, fits and scores it, and a space of that function's arguments."
        )
    devices.choose(estimator.device)  # so that a missing one is reported before the search
    own = clone(estimator)
    problem = kinds[0](own.set_params(random_state=own._seed()), plan.metric)
    problem.blends = plan.ensemble
    if plan.space is not None:
        problem.admit([*plan.space])
    return problem
