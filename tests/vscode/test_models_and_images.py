import base64
import json

import pytest

from tests.support.files import BROKEN, MENDED
from tests.support.model_server import call, http_error, say
from tests.support.pictures import png
from tests.support.scenario import mend_cart
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

RED, BLUE = png(600, 400), png(colour=(60, 60, 200))
COPY = """async data => {
    const bytes = Uint8Array.from(atob(data), character => character.charCodeAt(0));
    const image = new Blob([bytes], { type: "image/png" });
    await navigator.clipboard.write([new ClipboardItem({ [image.type]: image })]);
}"""
DROP = """(target, [name, size]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(size)], name));
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def encoded(image):
    return base64.b64encode(image).decode()


def test_a_fix_runs_on_a_model_of_the_editors(window):
    window.choose_model("vscode:scripted/seeing")
    expect(window.button("Model: vscode:scripted/seeing")).to_be_visible()
    (window.root / "shot.png").write_bytes(BLUE)
    window.model.script(http_error(402, "Spent."), call("read", path="shot.png"), mend_cart())

    window.code_action(BROKEN, "Fix with agent")
    expect(window.panel.locator(".report")).to_contain_text("has no quota left")
    window.button("Retry").click()
    expect(window.controls).to_contain_text("verified")
    window.lens("Accept").click()

    window.until(lambda: MENDED in window.read("shop/cart.py"))
    assert {each.model for each in window.model.requests} == {"seeing"}
    assert encoded(BLUE) in json.dumps(window.model.requests[-1].body)
    expect(window.panel.locator(".tool img")).to_have_js_property("naturalWidth", 64)
    expect(window.panel.locator(".totals")).to_contain_text("estimated")
    window.choose_model("Default")
    expect(window.button("Model: openai:gpt-6.2-sol")).to_be_visible()


def test_an_image_is_pasted_or_picked_and_a_wrong_one_is_refused(window):
    chips = window.panel.locator(".chip:has(img)")
    (window.root / "blue.png").write_bytes(BLUE)
    for name, size, words in (("notes.txt", 9, "is not a whole PNG"), ("huge.png", 21 * 2**20, "smaller")):
        window.input.evaluate(DROP, [name, size])
        expect(window.toasts.filter(has_text=name)).to_contain_text(words)
    window.button("Attach image").click()
    window.quick_input.locator(".monaco-list-row", has_text="blue.png").click()
    window.button("Remove blue.png").click()
    expect(chips).to_have_count(0)
    window.model.script(say("A red box."), say("Still red."))

    window.page.evaluate(COPY, encoded(RED))
    window.input.press("Control+V")
    expect(chips.locator("img")).to_have_js_property("naturalWidth", 600)
    window.send("What is it?")

    expect(window.panel.locator(".answer")).to_have_text("A red box.")
    expect(window.panel.locator(".user img")).to_have_js_property("naturalWidth", 600)
    expect(chips).to_have_count(0)

    window.panel.locator(".item.user").hover()
    window.button("Edit message").click()
    expect(chips).to_have_count(1)
    window.send("And its colour?")

    expect(window.panel.locator(".answer")).to_have_text("Still red.")
    assert [json.dumps(each.body).count("data:image/png") for each in window.model.requests] == [1, 1]
