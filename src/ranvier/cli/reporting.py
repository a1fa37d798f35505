"""--report: checks the page's path before any work, and writes the page once the result is safe."""

import os
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier.cli.output import Caution, Result, note
from ranvier.data.notes import DataNote
from ranvier.data.wording import printable
from ranvier.files import check_writable, write_atomically

_SIGNATURE, _SIGNED_WITHIN = b'<meta name="generator" content="Ranvier">', 500

ReportPath = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Also write a page about the result. It holds some rows of the data."),
]


class Reporter:
    def __init__(self, context: typer.Context, path: Path, others: Iterable[Path | None]) -> None:
        """`others` are all that the command reads or writes."""
        self._context, self._path, self._others = context, path, [*filter(None, others)]
        self._check()
        self._notes = context.with_resource(_recording_notes())

    def write(self, result: Result) -> None:
        try:
            with warnings.catch_warnings(action="ignore", category=DataNote):  # the run has given them
                html = self._page(result)
            self._check()  # again, since the model now exists, under any spelling of its name
            write_atomically(self._path, html.encode())
        except BaseException:
            saved = result.record.get("model")
            note(f"The report {self._path} was not written." + f" The model is safe in {saved}." * bool(saved))
            raise
        note(f"Wrote {self._path}. It holds some of the data, so share it as you would the data.")

    def _page(self, result: Result) -> str:
        from ranvier.report import Report, Run

        given = self._context.params
        model = given.get("model") or given.get("output")
        run = Run(
            trains=self._context.command.name in ("train", "tune"),
            is_timed=given.get("time_limit") is not None,
            data=str(given["data"]),
            model=model and str(model),
            command=repeat_command(self._context),
            record=result.record,
            printed="\n".join(result.lines),
            cautions=[text for text, is_caution in self._notes.items() if is_caution],
            notes=[text for text, is_caution in self._notes.items() if not is_caution],
        )
        return Report.of(run, result.evidence).html()

    def _check(self) -> None:
        path = self._path
        check_writable(path)
        if any(path.resolve() == each.resolve() for each in self._others):
            raise ValueError(f"Cannot write {path}: it is the model or the data. Give --report another name.")
        if path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"--report writes a web page, so its name must end in .html, and {path} does not.")
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if _SIGNATURE not in file.read(_SIGNED_WITHIN):
                    raise ValueError(
                        f"Cannot write {path}: it exists and is not a report. Give --report another name, or delete it."
                    )


def repeat_command(context: typer.Context) -> str:
    """For a POSIX shell. The seed is given even when it is the default."""
    words = ["ranvier", context.command.name or ""]
    for parameter in context.command.params:
        value, name = context.params[parameter.name or ""], parameter.opts[0]
        if parameter.param_type_name == "argument":
            words.append("./" * str(value).startswith("-") + str(value))
        elif value is None or (value == parameter.default and parameter.name != "seed"):
            continue
        elif isinstance(value, bool):
            words.append(name if value else parameter.secondary_opts[0])
        else:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [name, str(each)]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """What a page cannot show, or copying would change, is spelled out byte by byte."""
    if printable(word) == word and word.isprintable():
        return shlex.quote(word)
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\{byte:03o}" for byte in os.fsencode(word))
    return f"$'{''.join(spelled)}'"


@contextmanager
def _recording_notes() -> Iterator[dict[str, bool]]:
    """Each, with whether it is a caution."""
    notes: dict[str, bool] = {}
    usual = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, DataNote):
            notes[str(message)] = category is Caution
        usual(message, category, *where, **more)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        yield notes
