"""ranvier evaluate"""

from ranvier.cli.options import AsJson, Data, Labels, ModelPath
from ranvier.cli.output import note, show
from ranvier.cli.scoring import Exam, task_of
from ranvier.data.arrays import find_arrays
from ranvier.loading import load


def evaluate(model: ModelPath, data: Data, labels: Labels = None, as_json: AsJson = False) -> None:
    """Score a saved model on the data's test split, or on all its rows if it has none."""
    network, splits = load(model), find_arrays(data, labels).splits
    if "test" in splits:
        exam = Exam.of_test_split(network, splits["test"].read())
    else:
        exam = Exam(network, splits["train"].read(), "all", "all of the data")
        note("Every row is scored. If the model was trained on some of them, the score flatters it.")
    record, lines = exam.score()
    show({"task": task_of(network), **record}, lines, as_json)
