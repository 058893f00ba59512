import shutil
from dataclasses import replace

import numpy as np
import pytest

from sentcnn import SentcnnError
from sentcnn.analysis.trace import trace, untrained
from sentcnn.views.trace import trace_page

CAMERA = ["The camera quality is very good", "The battery life is good"]
MARKUP = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """show(trace) opens its page, which must raise no error and fetch nothing."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: faults.append(request.url))

    def open_page(result):
        page.set_content(trace_page(result))
        return page

    yield open_page
    page.close()
    assert not faults


def point(cells, row, column, shape):
    box = cells.bounding_box()
    x, y = box["width"] * (column + 0.5) / shape[1], box["height"] * (row + 0.5) / shape[0]
    cells.hover(position={"x": x, "y": y})


def numbers(locator):
    return [float(text.replace("−", "-")) for text in locator.all_inner_texts()]


@pytest.mark.parametrize(
    ("preset", "row", "window", "verdict"),
    [
        ("wildml", 1, ["battery", "life", "is"], "ReLU|wins"),
        ("wildml", 3, ["is", "good", "<PAD>"], "leaves this window out"),
        ("one-hot", 0, ["·", "the", "battery"], "ReLU|wins"),
    ],
)
def test_pointing_at_an_output_shows_its_window_and_sum(show, preset, row, window, verdict):
    result = trace(untrained(CAMERA, preset), CAMERA, pool_size=2)
    page, outputs = show(result), result.layer("conv-3").grid[1]
    point(page.locator("#conv-3 .maps .cells").nth(1), row, 17, outputs.shape)
    panel = page.locator("#conv-3 .working")
    assert panel.locator("h4").inner_text() == f"Text 2, window {row + 1}, filter 18"
    assert panel.locator(".names").first.locator("div").all_inner_texts() == window
    assert any(word in panel.locator(".verdict").inner_text() for word in verdict.split("|"))
    bias, total = numbers(panel.locator(".sum b"))
    assert total == pytest.approx(outputs[row, 17], abs=6e-4)
    taps = numbers(panel.locator(".names").last.locator("div"))
    assert sum(taps) + bias == pytest.approx(total, abs=3e-3)


def test_the_arrow_keys_move_the_pointer(show):
    page = show(trace(untrained(CAMERA, "wildml"), CAMERA))
    cells = page.locator("#conv-4 .maps .cells").nth(1)
    for key in "ArrowDown", "ArrowRight", "ArrowRight":
        cells.press(key)
    assert page.locator("#conv-4 h4").inner_text() == "Text 2, window 2, filter 3"


def test_a_pooled_value_names_the_window_that_it_came_from(show):
    result = trace(untrained(CAMERA, "wildml"), CAMERA)
    page, outputs = show(result), result.layer("conv-3").grid[0]
    row, column = np.unravel_index(outputs.argmax(), outputs.shape)
    point(page.locator("#pool-3 .cells"), 0, column, (2, 128))
    window = " ".join(result.tokens[0][row : row + 3])
    assert page.inner_text("#tip") == f"filter {column + 1}: +{outputs.max():.3f}, from “{window}”"


def test_texts_and_labels_stay_text(show, plain_model):
    model = replace(plain_model, label_names=tuple(f"{MARKUP}{n}" for n in plain_model.labels))
    page = show(trace(model, [f"refund {MARKUP}", "\ud800", ""]))
    assert page.locator("img").count() == 0
    assert MARKUP in page.inner_text("#ids")
    assert f"{MARKUP}billing" in page.inner_text("#scores")


def test_a_one_hot_model_draws_a_text_with_no_known_token(show):
    page = show(trace(untrained(CAMERA, "one-hot"), ["zzyzx"]))
    assert "no known token" in page.inner_text("#scores")


def test_a_default_models_page_is_small(support_model):
    assert len(trace_page(trace(support_model, ["I was charged twice for my order"]))) < 500_000


def test_a_page_that_would_be_huge_is_refused():
    model = untrained(CAMERA, "wildml", filters=512, dimensions=900)
    with pytest.raises(SentcnnError, match="the limit is 5,000,000"):
        trace_page(trace(model, CAMERA))
