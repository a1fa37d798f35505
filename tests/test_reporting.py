"""The summary and the progress display."""

import io
import re

from support import classes, classifier

import ranvier as rv


def test_the_summary_lists_layers_sizes_and_the_total(capsys):
    layers = [rv.Dense(16, "relu"), rv.Residual([rv.BatchNorm(), rv.Dropout(0.25)]), rv.Dense(10)]
    network = rv.Network(layers, 784, "cross_entropy")
    network.freeze("dense_1")
    network.summary()
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if "--" not in line]
    assert lines == [
        "Layer Output Parameters",
        "input 784",
        "dense_1 relu, frozen 16 12,560",
        "residual_1 16",
        "batch_norm_1 16 32",
        "dropout_1 rate 0.25 16",
        "dense_2 linear 10 170",
        "12,762 parameters; loss cross_entropy; optimizer Adam",
    ]


def test_progress_in_a_log_is_plain_lines_that_end_with_the_last_epoch(capsys):
    classifier().fit(*classes(), 3, validation=classes(seed=1))
    output, errors = capsys.readouterr()
    figures = r"loss [\d.]+, accuracy [\d.]+%, validation loss [\d.]+, validation accuracy [\d.]+%"
    assert re.fullmatch(rf"(Epoch [12]: {figures}\n)*Epoch 3: {figures}\n", errors)
    assert not output


def test_progress_in_a_terminal_is_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setenv("COLUMNS", "120")
    history = classifier().fit(*classes(), 3)
    assert "Epoch 3/3" in terminal.getvalue()
    assert str(history[-1]) in terminal.getvalue()


def test_progress_can_be_turned_off(capsys):
    classifier().fit(*classes(), 3, progress=False)
    assert capsys.readouterr() == ("", "")
