"""`generate` for a model of characters."""

from pathlib import Path

from ranvier.cli.output import Result
from ranvier.data.wording import counted
from ranvier.estimators.char_model import LENGTH, CharModel
from ranvier.files import check_writable, write_atomically

_COUNT = 10
_BETWEEN_PASSAGES = "\n\n---\n\n"


def generate_text(
    model: CharModel,
    *,
    prompt: str,
    count: int | None,
    length: int | None,
    temperature: float | None,
    complete: bool,
    seed: int,
    output: Path | None,
) -> Result:
    if output is not None:
        check_writable(output)
        if output.exists():
            raise FileExistsError(f"Cannot write {output}: it exists. Give -o another name, or delete it.")
    if complete:
        if length is not None or temperature is not None:
            raise ValueError("--length and --temperature are for samples, but --complete lists the likeliest endings.")
        found = model.complete(prompt, count or _COUNT)
        record = {"completions": [each._asdict() for each in found]}
        result = Result(record, [f"{each.probability:7.2%}  {each.text}" for each in found])
    else:
        count, temperature = count or (_COUNT if model.lines_ else 1), 1.0 if temperature is None else temperature
        samples = model.generate(count, prompt, length=length or LENGTH, temperature=temperature, random_state=seed)
        result = Result({"samples": samples}, as_lines(model, samples))
    if output is None:
        return result
    write_atomically(output, "".join(f"{line}\n" for line in result.lines).encode(errors="backslashreplace"))
    return Result({"output": str(output)}, [f"Wrote {counted(len(result.lines), 'line')} to {output}"])


def as_lines(model: CharModel, samples: list[str]) -> list[str]:
    return samples if model.lines_ else _BETWEEN_PASSAGES.join(samples).split("\n")
