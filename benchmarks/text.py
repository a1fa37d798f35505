"""Classify texts with Ranvier, and with TF-IDF and logistic regression, on a seeded and stratified 80/20 split.

Times run from raw strings to the test's probabilities, so tokenising and any compiling are included.
"""

import argparse
import statistics
import time
from collections import defaultdict
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ranvier as rv
from benchmarks import machine, markdown

MODELS = {
    "tf-idf": lambda: make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2), LogisticRegression(C=10)
    ),
    "default": rv.TextClassifier,
    "table": lambda: make_pipeline(FunctionTransformer(pd.DataFrame), rv.TableClassifier()),
    "lstm": lambda: rv.TextClassifier("lstm"),
    "gru": lambda: rv.TextClassifier("gru"),
    "conv": lambda: rv.TextClassifier("conv"),
    "average": lambda: rv.TextClassifier([rv.GlobalAvgPool()]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.text", description=__doc__)
    parser.add_argument("file", type=Path, help="a CSV file with the columns text and label")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=1, help="interleaved; the median time is shown")
    parser.add_argument("--texts", type=int, help="train on only so many")
    parser.add_argument("--words", type=int, help="keep only so many from the end of each text")
    arguments = parser.parse_args()
    frame = pd.read_csv(arguments.file)
    if arguments.words:
        frame["text"] = [" ".join(text.split()[-arguments.words :]) for text in frame["text"]]
    training, test = train_test_split(frame, test_size=0.2, stratify=frame["label"], random_state=0)
    training, seconds, rows = training[: arguments.texts], defaultdict(list), {}
    for name in arguments.models * arguments.rounds:
        start = time.perf_counter()
        model = MODELS[name]().fit(training["text"], training["label"])
        chances = model.predict_proba(test["text"])
        seconds[name].append(time.perf_counter() - start)
        accuracy = (model.classes_[chances.argmax(axis=1)] == test["label"]).mean()
        scores = f"{accuracy:.1%}", f"{chances.max(axis=1).mean():.1%}", f"{log_loss(test['label'], chances):.3f}"
        rows[name] = [name, *scores, markdown.number(statistics.median(seconds[name]))]
    header = ["Model", "Accuracy", "Mean confidence", "Log-loss", "Seconds"]
    print(machine.describe(), markdown.table(header, rows.values()), sep="\n\n")


if __name__ == "__main__":
    main()
