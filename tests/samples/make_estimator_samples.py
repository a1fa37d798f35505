"""Writes a sample of each estimator that has none in the present format. Never replace an old sample.

PYTHONPATH=tests python tests/samples/make_estimator_samples.py
"""

import json
from pathlib import Path

import numpy as np
from estimators.pictures import stripes
from estimators.tabular import answers, mixed, problem

import ranvier as rv
from ranvier.network.file import FORMAT


def samples():
    """Each estimator, with the rows to record its answers on."""
    frame, y = mixed(rv.TableRegressor, 1000)
    frame["day"] = (np.datetime64("2020-01-01") + frame["count"].to_numpy() * 5).astype(str)
    rows = frame[:4].astype(object).where(frame[:4].notna(), None).to_dict("list")
    yield rv.TableRegressor(4, bins=2, ensemble=2).fit(frame, np.column_stack([y, 100 * np.exp(y)])), rows
    frame, towns = frame[["size"]], [f"town {count % 50}" for count in frame["count"]]
    model = rv.TableClassifier((), bins=2, ensemble=1).fit(frame.assign(town=towns), np.where(y > 0, "蝶", "bee"))
    yield model.choose_threshold(), {"size": rows["size"], "town": towns[:4]}
    x, y = problem(rv.Perceptron)
    yield rv.Perceptron(3).fit(x, y * 7), x[:4].round(2).tolist()
    x, y = stripes(shape=(6, 7), noise=60)
    block = rv.Residual([rv.Conv2D(3, 3, stride=2, padding=1)], [rv.AvgPool2D(padding="same")])
    base = rv.ImageClassifier([rv.Conv2D(3, 2), rv.BatchNorm(), rv.MaxPool2D(stride=1), block], epochs=3).fit(x, y)
    yield rv.ImageClassifier(base=base, epochs=3).fit(x, np.array(["蝶", "bee"])[y]), x[:2].tolist()
    x, y = problem(rv.TableClassifier)
    members = [{}, {"hidden": (), "bins": 0}, {"hidden": (rv.Dropout(0.1), 3), "optimizer": rv.Adam(0.02)}]
    yield rv.TableClassifier(4, bins=2, epochs=3, ensemble=members).fit(x, y), x[:4].round(2).tolist()


def results(model, x):
    intervals = {"intervals": model.predict_interval(x)} if hasattr(model, "predict_interval") else {}
    return {"answers": answers(model, x), "predictions": model.predict(x)} | intervals


if __name__ == "__main__":
    for model, x in samples():
        variety = "-blend" if isinstance(getattr(model, "ensemble", None), list) else ""
        path = Path(__file__).with_name(f"{type(model).__name__}{variety}-{FORMAT}.rvn")
        if path.exists():
            continue
        model.save(path)
        record = {"x": x} | {name: np.array(values).tolist() for name, values in results(model, x).items()}
        lines = (f'  "{name}": {json.dumps(values)}' for name, values in record.items())
        path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
