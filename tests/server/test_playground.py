from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

pytest_plugins = ["tests.server.services"]

PARCEL = "Where is my parcel?"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><u>&amp;</u>'


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=[only_loopback, "--disable-quic"]
        )


@pytest.fixture
def visit(serve, browser):
    """visit(model) opens its playground, which must raise no error and ask no other site."""
    page = browser.new_page()
    faults, requests, homes = [], [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def opened(model, *arguments, **access):
        homes.append(str(serve(model, *arguments, **access).base_url))
        page.goto(homes[-1])
        return page

    yield opened
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith((*homes, "data:"))] == []


def test_typing_shows_the_answer_its_probabilities_and_its_phrases(visit, plain_model):
    page = visit(plain_model)
    page.get_by_label("Text to classify").press_sequentially(PARCEL)
    expect(page.locator("#marked")).to_have_text(PARCEL)
    expect(page.locator("#verdict")).to_have_text("shipping")
    probabilities = sorted(plain_model.predict_proba([PARCEL])[0], reverse=True)
    expect(page.locator("#bars .value")).to_have_text([f"{p:.1%}" for p in probabilities])
    best = plain_model.explain([PARCEL])[0].phrases[0].text
    expect(page.locator("#phrases .name").first).to_have_text(best)

    page.get_by_role("button", name="billing").click()
    expect(page.locator("#subject")).to_have_text("billing")
    expect(page.locator("mark.against", has_text="parcel")).to_be_visible()

    page.fill("#text", "")
    expect(page.locator("#result")).to_be_hidden()


def test_a_highlight_stays_on_its_word_after_emoji(visit, plain_model):
    page = visit(plain_model)
    page.fill("#text", "😀😀😀 my parcel 😀")
    expect(page.locator("mark.for", has_text="parcel")).to_have_text("parcel")


def test_markup_in_a_text_or_a_label_stays_text_in_the_trace_too(visit, numbered_model):
    page = visit(replace(numbered_model, label_names=("<u>other</u>", MARKUP)))
    page.fill("#text", f"{PARCEL} {MARKUP}")
    expect(page.locator("#marked")).to_have_text(f"{PARCEL} {MARKUP}")
    expect(page.locator("#bars")).to_contain_text(MARKUP)
    page.click("summary")
    trace = page.frame_locator("#trace")
    expect(trace.locator("body")).to_contain_text("<u>other</u>")
    assert page.locator("main img, main script, main u").count() == 0
    assert trace.locator("img[src=x], u").count() == 0
    assert page.evaluate("() => window.ran") is None


def test_the_playground_asks_for_the_key_and_then_works(visit, plain_model):
    page = visit(plain_model, key="sesame")
    page.fill("#key", "wrong ✓")
    page.press("#key", "Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not this server's key.")
    page.fill("#key", "sesame")
    page.press("#key", "Enter")
    page.fill("#text", PARCEL)
    expect(page.locator("#verdict")).to_have_text("shipping")
    page.click("summary")
    expect(page.frame_locator("#trace").locator("body")).to_contain_text("parcel")
    drawn = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    page.wait_for_function("() => trace.contentDocument.readyState === 'complete'")
    assert page.frame_locator("#trace").locator("canvas").first.evaluate(drawn)


def test_every_kind_of_answer_is_put_into_words(visit, numbered_model, tagging_model):
    page = visit(tagging_model)
    page.fill("#text", PARCEL)
    expect(page.locator("#verdict")).to_have_text("question, shipping")

    page = visit(numbered_model, {1: 1.0})
    page.fill("#text", "I was charged twice on my invoice")
    expect(page.locator("#verdict")).to_have_text("0")
    page.fill("#text", PARCEL)
    expect(page.locator("#reason")).to_have_text("No label reaches its threshold.")
    page.fill("#text", "zzzz")
    expect(page.locator("#reason")).to_have_text("The model knows none of these words.")
