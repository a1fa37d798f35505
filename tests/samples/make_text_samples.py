"""Writes a sample of each model of text that has none in the present format. Never replace an old sample.

python tests/samples/make_text_samples.py
"""

import json
from pathlib import Path

import ranvier as rv
from ranvier.network.file import FORMAT

KIND, UNKIND = ["Lovely", "très bien", "很好", "अच्छा", "😀"], ["Dreadful", "schlecht", "不好", "แย่", "😡"]
TEXTS = [f"{first}, {second}!" for words in (KIND, UNKIND) for first in words for second in words]
LABELS = ["蝶"] * 25 + ["bee"] * 25
NEW = ["LOVELIER and TRÈS BIEN", "不好 แย่", "अच्छा😡", ""]


def samples():
    yield "TextClassifier-pooled", rv.TextClassifier().fit(TEXTS, LABELS), NEW
    yield (
        "TextClassifier-network",
        rv.TextClassifier([rv.Embedding(16, 3), rv.GRU(2)], max_words=4, epochs=20).fit(TEXTS, LABELS),
        NEW,
    )
    table = rv.TableClassifier((), bins=2, ensemble=1, roles={"note": "text"})
    yield "TableClassifier-text", table.fit({"note": TEXTS}, LABELS), {"note": NEW}


if __name__ == "__main__":
    for name, model, x in samples():
        path = Path(__file__).with_name(f"{name}-{FORMAT}.rvn")
        if not path.exists():
            model.save(path)
            record = {"x": x, "answers": model.predict_proba(x).tolist()}
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")
