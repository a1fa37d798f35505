from pathlib import Path

import pytest
import sklearn
from parsed_page import ParsedPage
from support import classes, classifier, fit

import ranvier as rv
from ranvier import estimators

SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("[A-Z]*.rvn"))


def shown(model):
    bundle = model._repr_mimebundle_()
    assert bundle["text/plain"] == repr(model)
    return ParsedPage(bundle["text/html"])


def test_a_network_shows_its_layers_and_its_training():
    network = classifier()
    page = ParsedPage(network._repr_html_())
    assert "Network, not trained" in page.text["top"] and ["dense_1", "tanh", "8", "48"] in page.tables["top"][1]
    fit(network, *classes(), 2)
    page = ParsedPage(network._repr_html_())
    assert "Network, trained" in page.text["top"] and ["Epochs", "2"] in page.tables["top"][0]


@pytest.mark.parametrize("name", estimators.__all__)
def test_an_unfitted_estimator_shows_its_settings_with_those_given_first(name):
    page = shown(getattr(rv, name)(random_state=7))
    assert f"{name}, not fitted" in page.text["top"]
    _, first, *others = page.tables["top"][-1]
    assert first == ["random_state", "7", "given"] and {row[2] for row in others} == {"default"}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_every_saved_estimator_shows_the_size_that_info_gives(ranvier, path):
    page, record = shown(rv.load(path)), ranvier("info --json", path).json
    assert ", fitted" in page.text["top"] and ["Parameters", f"{record['parameters']:,}"] in page.tables["top"][0]


def test_names_stay_text_and_scikit_learn_can_turn_the_summary_off():
    frame = {"<script>": ["a", "b"] * 10, "$x^2$": [1.5, 2.5, 3.5, 0.5] * 5}
    model = rv.TableClassifier(8, ensemble=1, epochs=1, roles={"<script>": "category"}).fit(frame, ["<b>", "&"] * 10)
    facts, columns, *_ = shown(model).tables["top"]
    assert ["Classes", "'&', '<b>'"] in facts
    assert [row[:2] for row in columns[1:]] == [["<script>", "category"], ["$x^2$", "number"]]
    with sklearn.config_context(display="text"):
        assert [*model._repr_mimebundle_()] == ["text/plain"]
