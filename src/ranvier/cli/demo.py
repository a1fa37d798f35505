"""ranvier demo"""

from dataclasses import replace

import numpy as np

from ranvier.cli.arrays.fitting import fit
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.report import report
from ranvier.cli.choices import Choices
from ranvier.cli.options import AsJson
from ranvier.cli.output import Result, note, show
from ranvier.data.rows import checked_rows
from ranvier.data.tasks import Task


def demo(as_json: AsJson = False) -> None:
    """Learn from a table, and from pictures. Needs no download and saves no model."""
    table = _table()
    if not as_json:
        show(table, as_json)
    show(_digits().then(Result({"table": table.record}, [])), as_json)
    note("\nTo train on your own data: ranvier train customers.csv --target churned -o model.rvn")
    note("Or on pictures, with a sub-folder for each class: ranvier train photos/ -o model.rvn")


def _table() -> Result:
    from sklearn.datasets import load_breast_cancer  # here, since it is slow to import

    from ranvier.cli.tables.request import Request
    from ranvier.cli.tables.study import study_table
    from ranvier.cli.tables.train import train_table
    from ranvier.data.tables.frames import as_table

    data = load_breast_cancer()
    columns = {str(name): x for name, x in zip(data.feature_names, data.data.T, strict=True) if name.startswith("mean")}
    table = as_table({**columns, "diagnosis": data.target_names[data.target]})
    note(f"A table: learning a diagnosis from {len(columns)} measurements of each of {len(table):,} tumours.")
    study = study_table(replace(table, path="the table"), Request(["diagnosis"]), Choices.seed)
    return train_table(study, None, Choices(), None)


def _digits() -> Result:
    from sklearn.datasets import load_digits

    digits = load_digits()
    rows = checked_rows(digits.images.astype(np.uint8), digits.target, "the pictures", "the digits")
    note(f"\nPictures: learning to read handwritten digits from {len(rows):,} pictures of 8 by 8 pixels.")
    recipe = Recipe()
    return report(fit(rows, None, Task.CLASSIFICATION, recipe), recipe)
