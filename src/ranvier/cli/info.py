"""ranvier info"""

import math
from pkgutil import resolve_name

from ranvier import losses, optimizers
from ranvier.cli.arrays.scoring import task_of
from ranvier.cli.kinds import Kind
from ranvier.cli.options import AsJson, ModelPath
from ranvier.cli.output import Result, show
from ranvier.data.wording import counted, listed
from ranvier.layers import Layer
from ranvier.loading import load
from ranvier.network import Network, file
from ranvier.network.classes import classes_of

# By name, since importing an estimator is slow.
_DESCRIBERS = {
    Kind.TABLE: "ranvier.cli.tables.info:describe_estimator",
    Kind.PICTURES: "ranvier.cli.images.classifier:describe_classifier",
    Kind.AUTOENCODER: "ranvier.cli.images.autoencoder:describe_autoencoder",
    Kind.SOUNDS: "ranvier.cli.sounds.classifier:describe_sounds",
    Kind.CHARACTERS: "ranvier.cli.characters.model:describe_characters",
    Kind.SERIES: "ranvier.cli.series.info:describe_forecaster",
    Kind.TEXTS: "ranvier.cli.texts:describe_texts",
}


def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe a saved model."""
    loaded, stored, size = load(model), file.read(model), model.stat().st_size
    if (kind := Kind.of_model(loaded)) is Kind.ARRAYS:
        result = _describe_network(loaded, stored.contents.description["position"]["step"])
    else:
        result = resolve_name(_DESCRIBERS[kind])(loaded)
    classes = result.record["classes"]
    lines = [
        *([f"{len(classes):,} classes: {listed(classes)}"] if classes else []),
        f"Format {stored.format}, written by Ranvier {stored.written_by}; {size:,} bytes",
    ]
    show(result.then(Result({"format": stored.format, "written_by": stored.written_by, "bytes": size}, lines)), as_json)


def _describe_network(network: Network, steps: int) -> Result:
    epochs = len(network.history)
    record = {
        "task": task_of(network),
        "inputs": math.prod(network.input_shape),
        "outputs": math.prod(network.output_shape),
        "layers": [_describe_layer(name, layer) for name, layer in network.layers.items()],
        "parameters": network.n_parameters,
        "loss": losses.name_of(network.loss),
        "optimizer": optimizers.name_of(network.optimizer),
        "epochs": epochs,
        "steps": steps,
        "classes": classes_of(network),
    }
    return Result(record, [str(network), f"Trained for {counted(epochs, 'epoch')} ({counted(steps, 'step')})"])


def _describe_layer(name: str, layer: Layer) -> dict[str, object]:
    """With those of its settings that are plain numbers or names."""
    settings = {key: value for key, value in vars(layer).items() if isinstance(value, int | float | str)}
    return {"name": name, "kind": type(layer).__name__, **settings}
