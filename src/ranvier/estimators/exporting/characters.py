"""From characters, and the state that earlier ones left, to the chances of each next character."""

import numpy as np

from ranvier.backends.onnx import Export, lower
from ranvier.backends.onnx.export import STEPS
from ranvier.backends.onnx.tensors import mapped
from ranvier.data.text.characters import Text, as_strings
from ranvier.estimators import CharModel
from ranvier.network.exporting import LENGTHS_MEANING, PROBABILITIES, Inputs, padded


def write_char_model(export: Export, model: CharModel) -> None:
    alphabet, network, size = model.alphabet_, model.network_, model.network_.model.state_size
    points = export.input("text", np.int32, (STEPS,), "Unicode code points")
    lengths = export.input("lengths", np.int64, (), LENGTHS_MEANING)
    state = export.input("state", np.float32, (size,), "zeros to start a text, or next_state to go on with one")
    known = "".join(sorted({*alphabet.characters, *"".join(map(str.swapcase, alphabet.characters))}))
    numbers = dict(zip(map(ord, known), alphabet.encode(known).tolist(), strict=True))
    ids = mapped(points.astype(np.int64), numbers, alphabet.unknown).unsqueeze(2)
    # A stream's graph looks at no other step, so it holds for any number of them.
    outputs = lower(network.model.one_step(), network.weights, {"x": ids, "state": state}, lengths)
    meaning = "of what follows each step: each of the metadata's characters, and last any other"
    export.output(PROBABILITIES, outputs["prediction"], (STEPS, alphabet.size), meaning)
    export.output("next_state", outputs["state"], (size,), "after each row's last step")
    export.details["characters"] = [*alphabet.characters]
    export.leave(
        "Put the text in Unicode's NFC with U+000A for each line end, start it with U+000A, and give its code points."
    )
    export.leave(
        "To write, draw a character from the last step's probabilities, leaving out the last entry, and pass it back "
        "with next_state." + " An item ends at U+000A." * model.lines_
    )


def character_inputs(model: CharModel, texts: Text) -> Inputs:
    points = [np.array([*map(ord, f"\n{text}")]) for text in as_strings(texts)]
    return {
        "text": padded(points, (), 0, np.int32),
        "lengths": np.array([*map(len, points)], np.int64),
        "state": np.zeros((len(points), model.network_.model.state_size), np.float32),
    }
