"""The page in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PATIENCE = 60_000
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")

# The share of these points at which the picture is tinted as their class: blue for 0 and orange for 1.
AGREEMENT = """([x, y]) => {
    const map = document.getElementById("map"), side = map.width - 48;
    const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
    return x.filter(([across, up], row) => {
        const pixel = Math.floor(6 + side * (3 - up) / 6) * map.width + Math.floor(40 + side * (across + 3) / 6);
        return data[4 * pixel] > data[4 * pixel + 2] === (y[row] === 1);
    }).length / x.length;
}"""


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        yield browser.new_page(viewport={"width": 1200, "height": 700})


@pytest.fixture
def page(tab, server):
    errors, addresses = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: addresses.append(request.url))
    tab.set_default_timeout(PATIENCE)
    tab.goto(server.url)
    shows(tab, "#code", "epochs=0")
    yield tab
    assert not errors
    assert all(address.startswith(server.url) for address in addresses)


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE)


def test_it_separates_the_spirals_and_its_code_agrees(page):
    page.select_option("[name=epochs]", "30")
    page.click("#play")
    page.wait_for_function("() => document.getElementById('training-accuracy').textContent === '100.0%'")
    page.click("#step")  # which also pauses
    page.wait_for_function("() => document.getElementById('epoch').textContent.endsWith('1')")

    names = {}
    exec(page.text_content("#code"), names)
    score = names["net"].evaluate(names["x"][300:], names["y"][300:])
    assert score.accuracy >= 0.97
    assert float(page.text_content("#held_out-loss")) == pytest.approx(score.loss, rel=0.01)
    fresh = names["rv"].datasets.spirals(noise=0.15, seed=1)  # mostly where no marker hides the tint
    assert page.evaluate(AGREEMENT, [each.tolist() for each in fresh]) > 0.9


def test_the_keyboard_reaches_neurons_and_reshapes_and_divergence_is_explained(page):
    page.locator("#add-layer").press("Tab")
    for key in ("ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    shows(page, "#map-title", "Layer 1, neuron 2")
    for _ in range(3):
        page.locator("#remove-layer").press("Enter")
    shows(page, "#parameters", "are 6 weights")
    expect(page.locator(".neuron")).to_have_count(4)

    for name, value in {"optimizer": "sgd", "learning_rate": "10", "l2": "1"}.items():
        page.select_option(f"[name={name}]", value)
    page.click("#play")
    shows(page, "#message", "diverged")
    page.select_option("[name=learning_rate]", "0.01")
    shows(page, "#code", "rv.SGD(0.01),")
    expect(page.locator("#message")).to_be_empty()


def test_a_table_is_opened_with_its_text_as_typed_and_a_stopped_server_is_noticed(page, server, flowers):
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_input_files("#upload", flowers)
    shows(page, "#legend", "<b>tall</b>")
    shows(page, "[name=across]", "<script>")
    shows(page, "#code", repr(["<script>", "$x^2$ \\n'\"x"]))
    shows(page, "#notes", "Skipped 1 row")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    server.shutdown()
    server.server_close()
    page.click("#play")
    shows(page, "#message", "has stopped")
