"""ranvier playground"""

import errno
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ranvier.cli import options
from ranvier.cli.output import note

if TYPE_CHECKING:
    from ranvier.playground.lab import Lab
    from ranvier.playground.server import Server

USUAL_PORT = 8765


def playground(
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A table, of which the page shows any two columns.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's column of classes.")] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help=f"By default {USUAL_PORT}, or any free one if that is taken."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Whether to open the page.")] = True,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    missing: options.Missing = None,
) -> None:
    """Watch a network learn to separate points, on a page in your browser."""
    from ranvier.data.datasets import open_table
    from ranvier.playground.lab import Lab
    from ranvier.playground.points import OwnTable

    given = zip(
        (*options.READING_WORDS, "decimal"), (header, separator, encoding, sheet, missing, decimal), strict=True
    )
    reading: dict[str, Any] = {name: value for name, value in given if value is not None}
    if data is None and (stray := [*reading, *["target"] * (target is not None)]):
        raise ValueError(f"--{stray[0]} is about a table. Name its file too: ranvier playground DATA")
    lab = Lab(None if data is None else OwnTable(open_table(data, **reading), reading, target))
    with suppress(KeyboardInterrupt), _listening(lab, port) as server:
        print(server.url, flush=True)
        note("The playground is at that address, for this machine only. Ctrl-C stops it.")
        if browser:  # in a thread, since opening some browsers waits until they close
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()


def _listening(lab: "Lab", port: int | None) -> "Server":
    from ranvier.playground.server import Server

    try:
        return Server(lab, USUAL_PORT if port is None else port)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise
        if port is None:
            return Server(lab, 0)
        raise OSError(
            f"Cannot listen on port {port}: {error.strerror}. Give another --port, or leave it out."
        ) from None
