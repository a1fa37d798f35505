"""What every figure shares."""

import io
from itertools import combinations

import numpy as np
import pytest
from looking import read
from matplotlib.colors import to_rgb
from PIL import Image
from support import output_of, python

from ranvier import plot
from ranvier.plot import style

# Machado, Oliveira and Fernandes (2009), at full severity, on linear red, green and blue.
BLINDNESS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def least_difference(colours, blindness):
    seen = (np.array([to_rgb(each) for each in colours]) ** 2.2 @ np.transpose(BLINDNESS[blindness])).clip(0, 1)
    return min(np.linalg.norm(one - other) for one, other in combinations(seen ** (1 / 2.2), 2))


@pytest.mark.parametrize(("blindness", "count"), [("protanopia", 7), ("deuteranopia", 7), ("tritanopia", 2)])
def test_colours_stay_apart_for_colour_blind_readers(blindness, count):
    """Under the rare tritanopia some later ones come closer, and shapes tell them apart."""
    confusable = least_difference(["tab:red", "tab:green"], "deuteranopia")
    assert confusable < 0.15 < least_difference(style.COLOURS[:count], blindness)


def test_77_classes_each_have_their_own_look():
    assert len({(style.colour(number), style.marker(number)) for number in range(77)}) == 77


def test_a_character_that_the_usual_font_lacks_is_taken_from_another():
    """matplotlib's own STIX fonts have this one, so it is installed everywhere."""
    figure = plot.importance({"の": 2.0, "two\nlines\x1b": 1.0})
    assert {"の", r"two lines\x1b"} <= set(read(figure))  # a missing character would warn


def test_a_notebook_is_given_a_picture():
    assert Image.open(io.BytesIO(plot.panels(2, size=(1, 1))[0]._repr_png_())).size == (200, 100)


def test_plotting_is_loaded_when_used_and_leaves_matplotlib_as_it_was(tmp_path):
    script = """
        import gc, sys, weakref
        import ranvier as rv
        print("matplotlib" in sys.modules)
        import matplotlib
        before = [*dict.items(matplotlib.rcParams)]  # its own methods would choose a backend
        figure = rv.plot.activations("relu")
        figure.savefig(sys.argv[1])
        print([*dict.items(matplotlib.rcParams)] == before, "matplotlib.pyplot" in sys.modules)
        figure = weakref.ref(figure)
        gc.collect()
        print(figure())
        matplotlib.use("agg")
        from matplotlib import pyplot
        pyplot.show = lambda block: print(pyplot.gcf().axes[0].get_title())
        rv.plot.activations("tanh").show()
        print(pyplot.get_fignums())
    """
    printed = output_of(python(script, tmp_path / "relu.svg")).split()
    assert printed == ["False", "True", "False", "None", "tanh", "[]"]
    assert "<svg" in (tmp_path / "relu.svg").read_text()
