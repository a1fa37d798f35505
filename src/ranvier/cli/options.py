"""The arguments that several subcommands take."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A folder of IDX or .npy files, an .npz file, or one IDX or .npy file with --labels."
    ),
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="The labels, when DATA is a single array.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
