"""ranvier demo"""

import numpy as np

from ranvier.cli.fitting import fit
from ranvier.cli.options import AsJson
from ranvier.cli.output import note, show
from ranvier.cli.recipe import Recipe
from ranvier.cli.report import report
from ranvier.data.rows import checked_rows
from ranvier.data.tasks import Task


def demo(as_json: AsJson = False) -> None:
    """Learn to read handwritten digits. Needs no download and saves no model."""
    from sklearn.datasets import load_digits  # here, since it takes longer to import than the demo takes to train

    digits = load_digits()
    rows = checked_rows(digits.images.astype(np.uint8), digits.target, "the pictures", "the digits")
    note(f"Learning to read handwritten digits from scikit-learn's {len(rows):,} pictures of 8 by 8 pixels.")
    recipe = Recipe()
    show(*report(fit(rows, None, Task.CLASSIFICATION, recipe), recipe), as_json)
    note("To train on your own data, see: ranvier train --help")
