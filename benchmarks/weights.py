"""Check each layout in docs/weights.md: put a PyTorch module's weights in the same layer of ours, and compare."""

import numpy as np
import torch
from torch import nn

import ranvier as rv
from benchmarks import markdown
from ranvier import ops

LSTM_GATES, GRU_GATES = ("input", "forget", "candidate", "output"), ("reset", "update", "candidate")


class TorchGRU(rv.Cell):
    gates = (*GRU_GATES, "inner")

    def step(self, x, h, hidden):
        reset, update = ops.sigmoid(x[0] + h[0]), ops.sigmoid(x[1] + h[1])
        candidate = ops.tanh(x[2] + reset * (h[2] + x[3]))
        return candidate + update * (hidden - candidate)


def gated(layer: str, gates: tuple[str, ...], state: dict, ending: str = "") -> dict:
    parts = {
        "weight": state[f"weight_ih_l0{ending}"],
        "recurrent": state[f"weight_hh_l0{ending}"],
        "bias": state[f"bias_ih_l0{ending}"] + state[f"bias_hh_l0{ending}"],
    }
    return {
        f"{layer}.{gate}.{part}": block.T
        for part, stacked in parts.items()
        for gate, block in zip(gates, np.split(stacked, len(gates)), strict=True)
    }


def with_inner_bias(state: dict) -> dict:
    weights, inner = gated("recurrent_1", GRU_GATES, state), np.split(state["bias_hh_l0"], 3)[2]
    weights["recurrent_1.candidate.bias"] -= inner
    weights["recurrent_1.inner.weight"] = 0 * weights["recurrent_1.candidate.weight"]
    return weights | {"recurrent_1.inner.bias": inner}


def affine(layer: str, *axes: int):
    return lambda state: {f"{layer}.weight": state["weight"].transpose(axes), f"{layer}.bias": state["bias"]}


def renamed(layer: str, **names: str):
    return lambda state: {f"{layer}.{ours}": state[theirs] for ours, theirs in names.items()}


def after_flatten(state: dict) -> dict:
    weight = state["1.weight"].reshape(5, 3, 6, 7).transpose(2, 3, 1, 0).reshape(-1, 5)
    return {"dense_1.weight": weight, "dense_1.bias": state["1.bias"]}


ROW, STEPS, IMAGE, IDS = (3,), (6, 3), (6, 7, 3), (6, 1)
# Our layers, the input's shape, their module, and our weights from its state.
CASES = {
    "Dense": ([rv.Dense(5)], ROW, nn.Linear(3, 5), affine("dense_1", 1, 0)),
    "Dense after Flatten": (
        [rv.Flatten(), rv.Dense(5)],
        IMAGE,
        nn.Sequential(nn.Flatten(), nn.Linear(126, 5)),
        after_flatten,
    ),
    "Conv1D": ([rv.Conv1D(5, 2)], STEPS, nn.Conv1d(3, 5, 2), affine("conv1d_1", 2, 1, 0)),
    "Conv2D": (
        [rv.Conv2D(5, (2, 3), stride=2, padding=1)],
        IMAGE,
        nn.Conv2d(3, 5, (2, 3), stride=2, padding=1),
        affine("conv2d_1", 2, 3, 1, 0),
    ),
    "AvgPool2D": ([rv.AvgPool2D(3, padding=1)], IMAGE, nn.AvgPool2d(3, padding=1, count_include_pad=False), dict),
    "BatchNorm": (
        [rv.BatchNorm()],
        IMAGE,
        nn.BatchNorm2d(3),
        renamed("batch_norm_1", scale="weight", shift="bias", mean="running_mean", variance="running_var"),
    ),
    "LayerNorm": ([rv.LayerNorm()], STEPS, nn.LayerNorm(3), renamed("layer_norm_1", scale="weight", shift="bias")),
    "Embedding": ([rv.Embedding(9, 5)], IDS, nn.Embedding(9, 5), renamed("embedding_1", weight="weight")),
    "RNN": (
        [rv.RNN(5, sequences=True)],
        STEPS,
        nn.RNN(3, 5, batch_first=True),
        lambda s: gated("rnn_1", ("state",), s),
    ),
    "Bidirectional LSTM": (
        [rv.Bidirectional(rv.LSTM(5, sequences=True))],
        STEPS,
        nn.LSTM(3, 5, batch_first=True, bidirectional=True),
        lambda state: gated("lstm_1", LSTM_GATES, state) | gated("lstm_2", LSTM_GATES, state, "_reverse"),
    ),
    "GRU, with b_hn at 0": (
        [rv.GRU(5, sequences=True)],
        STEPS,
        nn.GRU(3, 5, batch_first=True),
        lambda state: gated("gru_1", GRU_GATES, state),
    ),
    "Any GRU": ([rv.Recurrent(5, TorchGRU(), sequences=True)], STEPS, nn.GRU(3, 5, batch_first=True), with_inner_bias),
}


def their_answer(module: nn.Module, x: np.ndarray) -> np.ndarray:
    given = torch.from_numpy(x)
    if isinstance(module, nn.Embedding):
        return module(given[..., 0]).numpy()
    if isinstance(module, nn.RNNBase):
        return module(given)[0].numpy()
    if isinstance(module, nn.LayerNorm):
        return module(given).numpy()
    return module(given.movedim(-1, 1)).movedim(1, -1).numpy()


@torch.no_grad()
def main() -> None:
    random, rows = np.random.default_rng(0), []
    for name, (layers, shape, module, convert) in CASES.items():
        state = {key: tensor.numpy() for key, tensor in module.eval().state_dict().items() if tensor.ndim}
        for key, array in state.items():
            array[...] = random.uniform(0.2 if key == "running_var" else -0.8, 0.8, array.shape)
        if isinstance(layers[0], rv.GRU):
            np.split(state["bias_hh_l0"], 3)[2][:] = 0
        network = rv.Network(layers, shape, "mse")
        network.set_weights(convert(state))
        x = random.integers(9, size=(4, *shape)) if shape == IDS else random.standard_normal((4, *shape), np.float32)
        rows.append([name, f"{np.abs(network.predict(x) - their_answer(module, x)).max():.1e}"])
    print(markdown.table(["Layer", "Largest difference"], rows))


if __name__ == "__main__":
    main()
