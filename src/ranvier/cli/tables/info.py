"""Describes a saved estimator."""

from ranvier.assessment.trial import Estimator, threshold_of
from ranvier.cli.output import Result
from ranvier.cli.tables.form import Form
from ranvier.data.tasks import Task
from ranvier.data.wording import counted, listed
from ranvier.estimators import Perceptron, TableClassifier


def describe_estimator(model: Estimator | Perceptron) -> Result:
    if isinstance(model, Perceptron):
        inputs, parameters = model.n_features_in_, model.coef_.size + model.intercept_.size
        summary = {"task": Task.CLASSIFICATION, "classes": model.classes_.tolist(), "parameters": parameters}
        return Result(summary | {"inputs": inputs}, [f"A perceptron with {counted(inputs, 'input')}"])
    targets, training, threshold = Form.of(model).memo.targets, model.training_, threshold_of(model)
    classes = model.classes_.tolist() if isinstance(model, TableClassifier) else []
    task, parameters = Task.CLASSIFICATION if classes else Task.REGRESSION, model.network_.n_parameters
    record = {
        "task": task,
        "target": targets or None,
        "classes": classes or None,
        "threshold": threshold,
        "roles": {name: each.role for name, each in model.encoder_.decisions.items()},
        "members": training.members,
        "hidden": training.hidden,
        "parameters": parameters,
        "epochs": training.epochs,
    }
    layers = f"hidden layers of {listed(training.hidden)}" if training.hidden else "no hidden layer"
    if isinstance(model.ensemble, list):  # a blend, whose members differ
        layers, record["hidden"] = "settings of their own", None
    lines = [
        f"{task.capitalize()}{f' of {listed(targets)}' if targets else ''}, from these columns:",
        f"\n{model.encoder_}\n",
        f"{counted(training.members, 'network')} with {layers}; {parameters:,} parameters in all",
    ]
    if threshold not in (None, 0.5):
        lines.append(f"It answers {classes[1]!r} when the probability of that is above {threshold:.3g}")
    return Result(record, lines)
