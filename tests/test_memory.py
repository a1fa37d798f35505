"""Memory stays flat. Each test has its own process, in which no freed memory can hide a leak."""

from support import output_of, python

PRELUDE = """
        import gc, psutil
        import ranvier as rv
        from internals import override
        from support import classes, fit, normal

        def megabytes():
            gc.collect()
            return psutil.Process().memory_info().rss / 1e6
"""


def test_memory_is_flat_over_a_hundred_epochs():
    script = """
        network, sizes = rv.Network([rv.Dense(128, "relu"), rv.Dense(3)], 200, "cross_entropy"), []
        data = classes(2000, 200)
        look = lambda _, epoch: sizes.append(megabytes()) if epoch.number in (10, 110) else None
        with override(threads=2):
            fit(network, *data, 110, validation=data, callbacks=[look])
        print(sizes[1] - sizes[0])
    """
    assert float(output_of(python(PRELUDE + script))) < 2


def test_memory_is_flat_over_many_networks():
    script = """
        for number in range(80):
            if number == 40:
                before = megabytes()
            rv.Network([rv.Rescale()], 4000 + number, "mse").predict(normal(2, 4000 + number))
        print(megabytes() - before)
    """
    assert float(output_of(python(PRELUDE + script))) < 1.5


def test_a_large_batch_leaves_no_memory_behind():
    script = """
        network = rv.Network([rv.Dense(64), rv.BatchNorm(), rv.Dense(3)], 100, "cross_entropy")
        data = classes(60_000, 100)
        fit(network, *data, 1)
        before = megabytes()
        fit(network, *data, 1, None)
        network.gradients(*data)
        print(megabytes() - before)
    """
    assert float(output_of(python(PRELUDE + script))) < 30
