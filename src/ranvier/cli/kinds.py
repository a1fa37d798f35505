"""The kinds of data and of model, and which options go with which."""

from collections.abc import Collection, Mapping
from enum import StrEnum

import typer


class Kind(StrEnum):
    TABLE = "tables"
    ARRAYS = "arrays"
    PICTURES = "pictures"
    AUTOENCODER = "autoencoders"
    SOUNDS = "sounds"
    CHARACTERS = "plain text"
    SERIES = "time series"
    TEXTS = "classifiers of texts"

    @classmethod
    def of_model(cls, model: object) -> "Kind":
        """By name, since importing an estimator is slow."""
        named = {
            "Network": cls.ARRAYS,
            "ImageClassifier": cls.PICTURES,
            "Autoencoder": cls.AUTOENCODER,
            "SequenceClassifier": cls.SOUNDS,
            "CharModel": cls.CHARACTERS,
            "Forecaster": cls.SERIES,
            "TextClassifier": cls.TEXTS,
        }
        return named.get(type(model).__name__, cls.TABLE)

    @property
    def model(self) -> str:
        named = {
            Kind.AUTOENCODER: "an autoencoder",
            Kind.SOUNDS: "a model of sounds or sequences",
            Kind.TEXTS: "a classifier of texts",
        }
        return named.get(self, f"a model of {self}")


def given(context: typer.Context, names: Collection[str]) -> list[str]:
    """Those of these options that the user set, as they are typed."""
    values = ((each, context.params[each.name or ""]) for each in context.command.params if each.name in names)
    return [
        (each.secondary_opts if value is False else each.opts)[0]
        for each, value in values
        if value not in (each.default, (), [])
    ]


def refuse_others(context: typer.Context, taken: Mapping[Kind, Collection[str]], kind: Kind, reason: str) -> None:
    """An option that could have no effect is an error, so that nobody believes that it had one.

    `taken` has the options that are not for every kind.
    """
    for name in context.params:
        takers = [each for each, names in taken.items() if name in names]
        if takers and kind not in takers and (typed := given(context, [name])):
            listing = " and ".join(filter(None, [", ".join(takers[:-1]), takers[-1]]))
            raise ValueError(f"{typed[0]} is for {listing}, but {reason}.")
