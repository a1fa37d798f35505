"""What a network of pictures looks for, what it finds, and where it looks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.data.wording import counted
from ranvier.explaining.aims import chosen
from ranvier.layers import Dense, FocusedDense
from ranvier.layers.spatial import Convolution
from ranvier.network import Network
from ranvier.plot import style
from ranvier.plot.answers import Floats, name_of
from ranvier.plot.points import spaced
from ranvier.plot.slopes import Slopes
from ranvier.plot.subjects import flattened_from, network_of, rows_for, stages
from ranvier.plot.text import quoted
from ranvier.plot.tiles import draw_picture, draw_tile, picture_shape

_MOST_CHANNELS, _MOST_LAYERS = 16, 8
_LETTERS_A_TILE = 14


def filters(
    model: Any, layer: str | None = None, *, most: int = 32, shape: Any = None, ax: Axes | None = None
) -> Figure:
    """The weights of a layer's first `most` filters, by default of the first convolution.

    Filters of three channels are shown in colour. With more, each has a column, with a tile for each of 16 channels.
    shape: for a Dense layer that reads flattened pictures, theirs.
    """
    network = network_of(model)
    kinds = {name: each for name, each in network.layers.items() if isinstance(each, Convolution | Dense)}
    kinds = {name: each for name, each in kinds.items() if not isinstance(each, FocusedDense)}
    if not kinds:
        raise ValueError("The network has no convolution or Dense layer, so it has no filters.")
    name = next(iter(kinds)) if layer is None else checks.one_of("layer with filters", layer, kinds)
    weight, word, note = network.weights[f"{name}.weight"], "filter", ""
    if weight.ndim == 2:
        own = network.input_shape if np.prod(network.model.input_shape) == len(weight) else weight.shape[:1]
        weight, word = weight.reshape(*picture_shape(own, flattened_from(model, shape)), -1), "unit"
    elif weight.ndim == 3:
        weight, note = weight.swapaxes(0, 1)[:, :, None], "\nIn each, time runs across and features down"
    total, channels = weight.shape[3], weight.shape[2]
    tiles = np.moveaxis(weight, 3, 0)[: checks.whole("most", most, most=1024)]
    title = f"{name}: {f'the first {len(tiles)} of ' * (len(tiles) < total)}{counted(total, word)}"
    shades, is_coloured = style.signed(tiles), channels == 3 == network.input_shape[-1] and name == next(iter(kinds))
    if channels == 1 or is_coloured:
        columns = style.even_columns(len(tiles), max(8, int(len(tiles) ** 0.5)))
        padded = np.pad(tiles, [(0, -len(tiles) % columns), *[(0, 0)] * 3], constant_values=np.nan)
        grid = padded.reshape(-1, columns, *tiles.shape[1:])
        names = ("Place in the row", f"{word.capitalize()}s") if len(grid) > 1 else (word.capitalize(), "")
        starts = range(0, len(tiles), columns) if len(grid) > 1 else ()
        down = [f"{start} to {min(start + columns, len(tiles)) - 1}" for start in starts]
    else:
        grid = np.moveaxis(tiles[..., :_MOST_CHANNELS], 3, 0)[..., None]
        names, down = ("Filter", f"Input channel, of {channels:,}"), [*map(str, range(len(grid)))]
    tile = min(0.75, 9 / grid.shape[1])  # inches
    size = max(grid.shape[1] * tile + 2, 4.4), max(len(grid) * tile + 1.2, 2.4)
    figure, ax = style.canvas(ax, *size, of_images=True)
    colours = (0.5 + 0.5 * grid / shades.norm.vmax) if is_coloured else shades.to_rgba(grid.ravel())[:, :3]
    _draw_mosaic(ax, np.where(np.isnan(grid[..., :1]), 1, colours.reshape(*grid.shape[:4], 3)))
    style.label(ax, *names, title=title + ("\nMid-grey is a weight of 0" if is_coloured else note), grid=None)
    step = -(-grid.shape[1] // 32)
    ax.set_xticks(range(0, grid.shape[1], step))
    ax.set_yticks(range(len(down)), down)
    ax.tick_params(length=0, labelsize=style.SMALL)
    ax.set_frame_on(False)
    if not is_coloured:
        style.colour_bar(shades, [ax], "Weight", aspect=12 + 8 * (len(grid) > 3))
    return figure


def _draw_mosaic(ax: Axes, grid: Floats) -> None:
    """From (rows, columns, height, width, colours), as one image in which each tile is centred on whole numbers."""
    rows, columns, height, width, _ = grid.shape
    grid = grid.repeat(-(-24 // height), axis=2).repeat(-(-24 // width), axis=3)  # so that the gaps can be thin
    gaps = [(-(-size // 16),) * 2 for size in grid.shape[2:4]]
    spread = np.pad(grid, [(0, 0), (0, 0), *gaps, (0, 0)], constant_values=1).swapaxes(1, 2)
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    image = spread.reshape(rows * spread.shape[1], -1, 3).clip(0, 1)
    ax.imshow(image, extent=extent, aspect=np.clip(height / width, 0.5, 2), interpolation="nearest")


def feature_maps(
    model: Any, X: Any, row: int = 0, *, layers: str | Sequence[str] | None = None, most: int = 8
) -> Figure:
    """One of the pictures X, and under it what the first `most` channels of each layer make of it.

    layers: the names of those to show. By default, up to eight convolutions and blocks, evenly spaced.
    """
    network, rows = network_of(model), rows_for(model, X)
    maps = [name for name, placed in network.model.scope.layers.items() if len(placed.output.shape) == 3]
    if not maps:
        raise ValueError("The network has no layer that gives a map of (height, width, channels).")
    names = _usual_maps(network, maps) if layers is None else [layers] if isinstance(layers, str) else [*layers]
    picture = np.asarray(rows[[checks.whole("row", row, -len(rows), len(rows) - 1)]])
    outputs = network.activations(picture)
    shown = {name: outputs[checks.one_of("layer with maps", name, maps)][0] for name in names}
    columns = min(checks.whole("most", most, most=64), max((each.shape[2] for each in shown.values()), default=1))
    figure = style.blank(1.15 * columns + 1.7, 1.3 * (len(shown) + 1), of_images=True)
    grid = figure.add_gridspec(len(shown) + 1, columns)
    draw_picture(first := figure.add_subplot(grid[0, 0]), picture[0])
    first.set(xticks=[], yticks=[], ylabel="input")
    for line, (name, output) in enumerate(shown.items(), 1):
        values = output[:, :, :columns]
        shades = (
            style.signed(values) if values.min() < 0 else ScalarMappable(Normalize(0, values.max() or 1), "viridis")
        )
        axes = [figure.add_subplot(grid[line, channel]) for channel in range(values.shape[2])]
        for channel, ax in enumerate(axes):
            draw_tile(ax, values[:, :, channel], shades)
            ax.set_title(f"Channel {channel}", fontsize=style.SMALL, pad=3)
        axes[0].set_ylabel(f"{name}\n{' x '.join(map(str, output.shape))}", fontsize=9)
        style.colour_bar(shades, axes, "Output", aspect=10)
    return figure


def _usual_maps(network: Network, maps: list[str]) -> list[str]:
    """Each layer that has weights, after whatever follows it and keeps its shape, such as its activation."""
    placed, names = network.model.scope.layers, list[str]()
    is_open = False
    for name in (each for each in stages(network) if each in maps):
        if isinstance(placed[name].layer, Convolution) or hasattr(placed[name].layer, "layers"):
            names.append(name)
            is_open = True
        elif is_open := is_open and placed[name].output.shape == placed[names[-1]].output.shape:
            names[-1] = name
    names = names or maps
    return [names[each] for each in spaced(len(names), _MOST_LAYERS)]


def saliency(model: Any, X: Any, *, target: Any = None, most: int = 6, shape: Any = None) -> Figure:
    """The first `most` pictures, each over the size of its output's gradient in each pixel.

    target: the class or output to follow, or one for each picture. By default, each one's largest.
    shape: where a Network takes flattened pictures, theirs.
    """
    network = network_of(model)
    sizes = picture_shape(network.input_shape, flattened_from(model, shape))
    rows = np.asarray(rows_for(model, X))
    count = min(checks.whole("most", most, most=64), len(rows))
    slopes, classes = Slopes(network, rows[:count]), getattr(model, "classes_", None)
    is_classified = classes is not None and len(classes) == network.output_shape[-1] and network.loss.link != "linear"
    names = np.asarray(classes).tolist() if is_classified else range(network.output_shape[-1])
    numbers = slopes.largest if target is None else chosen(target, names, 0, len(rows))[:count]
    strengths = abs(slopes.of(numbers)).reshape(count, *sizes).max(axis=3)
    columns = style.even_columns(count, 8)
    lines = 2 * -(-count // columns)
    figure, shades = (
        style.blank(1.5 * columns + 1.4, 1.65 * lines, of_images=True),
        ScalarMappable(Normalize(0, 1), "magma"),
    )
    grid, axes = figure.add_gridspec(lines, columns), []
    for number, strength in enumerate(strengths):
        line, column = divmod(number, columns)
        above, below = (figure.add_subplot(grid[2 * line + each, column]) for each in range(2))
        draw_picture(above, rows[number].reshape(sizes))
        above.set(xticks=[], yticks=[], ylabel="" if column else "Picture")
        style.title(above, f"Row {number}", 9)
        draw_tile(below, strength / (strength.max() or 1), shades)
        below.set_ylabel("" if column else "Saliency")
        style.title(below, quoted(name_of(names[numbers[number]]), _LETTERS_A_TILE), 9)
        axes += [above, below]
    style.colour_bar(shades, axes, "Share of the largest gradient", format=style.percentages())
    return figure
