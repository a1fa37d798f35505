"""ranvier export"""

from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.output import Result, show
from ranvier.files import check_writable
from ranvier.loading import load
from ranvier.network import Network


def export(
    model: options.ModelPath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, MODEL's name with .onnx.")
    ] = None,
    coverage: options.Coverage = None,
    part: Annotated[
        str | None, typer.Option(metavar="whole|encoder|decoder", help="Of an autoencoder. By default the whole.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a model as ONNX, with its preprocessing, to run without Ranvier or Python."""
    loaded, output = load(model), output or model.with_suffix(".onnx")
    check_writable(output)
    if output.exists() and output.samefile(model):
        raise ValueError(f"Cannot write {output}: it is the model itself. Give -o another name.")
    given = {name: value for name, value in (("coverage", coverage), ("part", part)) if value is not None}
    if given and isinstance(loaded, Network):
        raise ValueError(f"{next(iter(given))} is not an option for exporting a Network. Leave it out.")
    exported, size = loaded.to_onnx(output, **given), output.stat().st_size
    record = {"file": str(output), "bytes": size} | exported.to_record()
    show(Result(record, [f"Wrote {output} ({size:,} bytes)", str(exported)]), as_json)
