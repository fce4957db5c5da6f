"""A VS Code window in Chromium, driven as a user would drive it."""

import re
import time
from contextlib import contextmanager

from playwright.sync_api import Error, expect

from tests.support.environment import program
from tests.support.model_server import ModelServer
from tests.vscode.code_server import CodeServer

PATIENCE_SECONDS = 60


@contextmanager
def open_window(playwright, home, root, vsix, untrusted_workspace=None):
    """A first run: the extension is installed, and has no key yet."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with ModelServer() as model:
        server = CodeServer(home, model)
        server.install(vsix)
        with server.serving(asks_for_trust=bool(untrusted_workspace)):
            browser = playwright.chromium.launch(
                executable_path=program("chromium"),
                args=["--disable-gpu", "--disable-background-networking"],
                env=server.environment,
            )
            page = browser.new_page(
                viewport={"width": 1280, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
            )
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.request.post(
                f"http://{server.host}/login", form={"password": server.password}, max_redirects=0
            )
            opened = f"workspace={root / untrusted_workspace}" if untrusted_workspace else f"folder={root}"
            page.goto(f"http://{server.host}/?{opened}", wait_until="commit")
            window = Window(page, server, model, root)
            expect(window.status).to_have_text("Agent", timeout=3 * PATIENCE_SECONDS * 1000)
            window.status.click()
            yield window
            browser.close()


class Window:
    def __init__(self, page, server, model, root):
        self.page, self.server, self.model, self.root = page, server, model, root
        self.status = page.locator('[id="lsp-agent.lsp-agent.status"]')
        self.panel = page.frame_locator('iframe.webview.ready[src*="purpose=webviewView"]').frame_locator(
            "#active-frame"
        )
        self.input = self.panel.get_by_role("textbox")
        self.editor = page.locator(".editor-group-container.active")
        self.tab = self.editor.locator(".tab.active")
        self.controls = self.editor.locator(".codelens-decoration:visible").filter(has_text="Reject")
        self.tree = page.get_by_role("tree", name="Pending Changes")
        self.toasts = page.locator(".notification-toast")
        self.quick_input = page.locator(".quick-input-widget")

    def until(self, condition):
        """For what Playwright cannot watch, such as the disk."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            self.page.wait_for_timeout(50)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def run(self, command):
        self._quick_open(f">{command}", command)

    def open(self, path):
        name = path.rpartition("/")[2]
        self._quick_open(str(self.root / path), name)
        expect(self.tab).to_contain_text(name)

    def pick(self, label, typed=None, timeout=None):
        self.quick_input.locator(".quick-input-box input").fill(typed or label, timeout=timeout)
        self.quick_input.locator(".monaco-list-row.focused", has_text=label).wait_for(timeout=timeout)
        self.press("Enter")

    def answer(self, title, text):
        self.quick_input.locator(".quick-input-title", has_text=title).wait_for()
        self.quick_input.locator(".quick-input-box input").fill(text)
        self.press("Enter")

    def enter_key(self):
        """Answers the questions that Set API Key asks."""
        self.pick("OPENAI_API_KEY")
        self.answer("OPENAI_API_KEY", self.model.key)
        expect(self.panel.get_by_role("button", name="Model: openai:")).to_be_visible()

    def choose_model(self, label):
        """Once both lists have come: each redraw gives the rows' elements to other rows."""
        self.run("LSP Agent: Choose Model")
        rows = self.quick_input.locator(".monaco-list-row")
        for last in ("vscode:scripted/blind", "openai…"):
            rows.filter(has_text=last).wait_for()
        rows.filter(has_text=label).click()

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def lens(self, title, hunk=""):
        return self.controls.filter(has_text=hunk).locator("a", has_text=re.compile(rf"^\s*{title}"))

    def decide_in_tree(self, row, button):
        found = self.tree.get_by_role("treeitem", name=row)
        found.hover()
        found.get_by_role("button", name=button, exact=True).click()

    def confirm(self, button):
        self.page.get_by_role("dialog").get_by_role("button", name=button).click()

    def send(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def line(self, text):
        return self.editor.locator(
            ".view-line", has_text=re.compile(r"\s".join(map(re.escape, text.split(" "))))
        )

    def notes_on(self, text):
        """The words that decorations put after a line."""
        after = "spans => spans.map(span => getComputedStyle(span, '::after').content).join()"
        return self.line(text).locator("span").evaluate_all(after)

    def click_line(self, text):
        self.line(text).first.click(position={"x": 2, "y": 8})

    def code_action(self, line, title):
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title).first
        self.click_line(line)

        def ask():
            # The request that VS Code makes by itself after a click cancels one that is still under way.
            if self.page.locator(".action-widget").count():  # the same keys would pick its first row
                self.press("Escape")
            self.press("Control+.")
            row.wait_for(timeout=5000)

        self._retry(ask)
        row.hover(force=True)  # the menu ignores clicks until the mouse has moved over it
        row.hover(force=True, position={"x": 40, "y": 8})
        row.click()

    def resize_side_bar(self, width):
        bar = self.page.locator(".part.sidebar").bounding_box()
        self.page.mouse.move(bar["x"] + bar["width"], 300)
        self.page.mouse.down()
        self.page.mouse.move(bar["x"] + width, 300, steps=2)
        self.page.mouse.up()

    def read(self, path):
        return (self.root / path).read_text() if (self.root / path).exists() else None

    def _quick_open(self, text, label):
        def choose():
            # It closes when anything else takes the focus, as a webview does while it loads.
            self.press("F1")
            self.pick(label, text, timeout=5000)

        self._retry(choose)

    def _retry(self, action):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return action()
            except Error:
                if time.monotonic() > deadline:
                    raise
