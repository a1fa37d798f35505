"""Writes a sample CharModel. Run it once for each new format, and never replace an old sample.

python tests/samples/make_char_model_sample.py
"""

import json
from pathlib import Path

import ranvier as rv
from ranvier.network.file import FORMAT

if __name__ == "__main__":
    path, items = Path(__file__).with_name(f"CharModel-{FORMAT}.rvn"), ["ab", "aé", "蝶a", "b🦋"]
    model = rv.CharModel(hidden=2, epochs=20).fit(items)
    model.save(path)
    losses = dict(zip(items, model.losses(items).tolist(), strict=True))
    path.with_suffix(".json").write_text(json.dumps(losses, indent=2) + "\n")
