"""Six public tables, under the file names that they are published with."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split


@dataclass(frozen=True)
class Source:
    file: str
    target: str
    classifies: bool
    drop: tuple[str, ...] = ()
    options: dict = field(default_factory=dict)

    def split(self, folder: Path, seed: int) -> list:
        """x, x_test, y and y_test, with a fifth of the rows for testing."""
        frame = pd.read_csv(folder / self.file, **self.options).rename(columns=str)
        x, y = frame.drop(columns=[self.target, *self.drop]), frame[self.target]
        y = pd.factorize(y, sort=True)[0] if self.classifies else y.to_numpy(float)
        return train_test_split(x, y, test_size=0.2, random_state=seed, stratify=y if self.classifies else None)


SOURCES = {
    "titanic": Source("titanic.csv", "Survived", True, ("PassengerId", "Name", "Ticket", "Cabin")),
    "bank": Source("bank-additional.csv", "y", True, ("duration",), {"sep": ";"}),
    "adult": Source("adult.data.gz", "14", True, (), {"header": None, "skipinitialspace": True, "na_values": "?"}),
    "letter": Source("letter_recognition.csv", "letter", True),
    "wine": Source("winequality-white.csv", "quality", False, (), {"sep": ";"}),
    "housing": Source("california_housing.csv.gz", "median_house_value", False),
}
