"""A choice lasts as long as the shared window, so this file's name sorts last."""

import pytest

from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]


def test_another_model_can_be_chosen(window):
    for name in ("gpt-6-luna", "gpt-6.2-sol"):
        window.run("LSP Agent: Choose Model")
        window.quick_input.locator(".monaco-list-row", has_text=f"openai:{name}").click()

        expect(window.panel.get_by_role("button", name=f"Model: openai:{name}")).to_be_visible()
