"""Exports a model, checks the file, and runs it in onnxruntime."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime

SAMPLES = Path(__file__).parents[1] / "samples"


class Exported:
    def __init__(self, model, **options):
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            self.model, self.message, self.proto = model, str(model.to_onnx(path, **options)), onnx.load(path)
        onnx.checker.check_model(self.proto, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.proto.SerializeToString(), settings)
        self.metadata = {each.key: json.loads(each.value) for each in self.proto.metadata_props}
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.operators = [node.op_type for node in self.proto.graph.node]

    def run(self, feed):
        names = [each.name for each in self.session.get_outputs()]
        outputs = dict(zip(names, self.session.run(None, feed), strict=True))
        for declared in self.metadata["outputs"]:
            sizes = zip(declared["shape"], outputs[declared["name"]].shape, strict=True)
            assert all(isinstance(stated, str) or stated == found for stated, found in sizes)
        return outputs

    def __call__(self, *data):
        """On raw data. The first row alone must give the same, and no rows must give none."""
        feed = self.model.onnx_inputs(*data)
        outputs = self.run(feed)
        for rows in (1, 0):
            for name, values in self.run({name: each[:rows] for name, each in feed.items()}).items():
                agree(values, outputs[name][:rows])
        return outputs


def agree(actual, expected):
    assert actual.shape == np.shape(expected)
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4, equal_nan=False)
    elif actual.dtype == np.uint8:  # a pixel that lies halfway between two levels may round either way
        np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=1)
        assert np.count_nonzero(actual != expected) <= 2
    else:
        assert actual.tolist() == np.asarray(expected).tolist()


def agree_on_classes(outputs, model, x):
    agree(outputs["probabilities"], model.predict_proba(x))
    agree(outputs["label"], model.predict(x))
