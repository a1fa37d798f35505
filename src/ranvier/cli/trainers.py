"""Hands the options of `train` to the package for each kind of data, which is imported only when it is needed."""

from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING

from ranvier.cli import options, values
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.train import open_base, train_arrays
from ranvier.cli.choices import Choices
from ranvier.cli.images.request import Request as FolderRequest
from ranvier.cli.kinds import Kind
from ranvier.cli.output import Result
from ranvier.cli.source import Source

if TYPE_CHECKING:
    from ranvier.data.tables.reading import ReadOptions


class Order(SimpleNamespace):
    """The arguments of `train`, under their own names."""

    @cached_property
    def source(self) -> Source:
        # Naming a column says that a file is a table, whatever it looks like.
        expected = Kind.AUTOENCODER if self.autoencoder else Kind.TABLE if self.target else None
        return Source(self.data, self.labels, needs_labels=not self.autoencoder, expected=expected)

    def choices(self) -> Choices:
        return Choices(
            hidden=values.layer_sizes(self.hidden),
            activation=(self.activation or Choices.activation).lower(),
            dropout=self.dropout,
            optimizer=self.optimizer and self.optimizer.lower(),
            learning_rate=self.learning_rate,
            l1=self.l1,
            l2=self.l2,
            epochs=self.epochs,
            batch_size=self.batch_size,
            time_limit=None if self.context.obj else self.time_limit,
            seed=self.seed,
            threads=self.threads,
            device=self.device,
            tuner=self.context.obj,
        )

    def reading(self) -> "ReadOptions":
        return options.read_options(**{name: getattr(self, name) for name in options.READING})

    def for_folders(self) -> FolderRequest:
        return FolderRequest(
            test=self.test,
            extra=self.extra or (),
            size=values.picture_size(self.size),
            skip_unreadable=self.skip_unreadable,
            base=self.base,
            fine_tune=self.fine_tune,
            augment=not self.no_augment,
            flip=self.flip,
            balanced=values.is_balanced(self.class_weight),
            metric=self.metric,
            positive=self.positive,
            latent=self.latent,
        )


def table(order: Order, choices: Choices) -> Result:
    from ranvier.cli.tables.request import Request
    from ranvier.cli.tables.train import train_file
    from ranvier.data.tables.reading import is_streamed

    request = Request(
        targets=order.target or (),
        task=order.task,
        drop=order.drop or (),
        roles=order.role or (),
        weight=order.weight,
        group=order.group,
        time=order.time,
        metric=order.metric,
        positive=order.positive,
        threshold=order.threshold,
        balanced=values.is_balanced(order.class_weight),
        ensemble=order.ensemble,
    )
    reading = replace(order.reading(), stream=order.stream)
    if choices.tuner and is_streamed(order.data, reading):
        raise ValueError(f"{order.data} is streamed, which a search cannot do. Tune on a sample, or add --no-stream.")
    if order.cluster and is_streamed(order.data, reading):
        raise ValueError(f"{order.data} is streamed, which a cluster cannot do. Drop --cluster, or add --no-stream.")
    return train_file(order.data, order.test, reading, request, choices, order.output)


def arrays(order: Order, choices: Choices) -> Result:
    recipe = Recipe(
        **vars(choices),
        patience=order.patience,
        target_accuracy=values.accuracy(order.until_accuracy),
        base=None if order.base is None else open_base(order.base),
        fine_tune=order.fine_tune,
    )
    return train_arrays(order.source, order.task, recipe, order.output)


def pictures(order: Order, choices: Choices) -> Result:
    from ranvier.cli.images.train import train_classifier

    return train_classifier(order.source, order.for_folders(), choices, order.output)


def autoencoder(order: Order, choices: Choices) -> Result:
    from ranvier.cli.images.autoencoder import train_autoencoder

    return train_autoencoder(order.source, order.for_folders(), choices, order.output)


def sounds(order: Order, choices: Choices) -> Result:
    from ranvier.cli.sounds.train import train_sounds

    return train_sounds(order.source, order.for_folders(), choices, order.output)


def characters(order: Order, choices: Choices) -> Result:
    from ranvier.cli.characters.train import train_characters

    return train_characters(order.data, order.test, order.lines, order.encoding, choices, order.output)


def series(order: Order, choices: Choices) -> Result:
    from ranvier.cli.series.request import Request
    from ranvier.cli.series.train import train_series

    request = Request(
        targets=order.target or (),
        horizon=order.horizon,
        lookback=order.lookback,
        time=order.time,
        series=order.series or (),
        known=order.known or (),
        drop=order.drop or (),
        roles=order.role or (),
    )
    return train_series(order.data, order.reading(), request, choices, order.output)
