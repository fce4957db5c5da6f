import json

import pytest

from tests.support.files import write
from tests.support.notebooks import STUDY, TITLE
from tests.support.scenario import edit
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]


def test_an_open_notebook_is_reviewed_by_cell_and_keeps_unsaved_typing(window):
    write(window.root, {"study.ipynb": STUDY})
    window.open("study.ipynb")
    cells = window.page.locator(".notebookOverlay:visible")
    cells.locator(".view-line", has_text="print(rate)").click()
    window.page.keyboard.press("End")
    window.page.keyboard.type(" # typed")
    window.model.script(edit("study.ipynb", "fee = 2", 'fee = "two"', done="Done."))

    window.send("Change the fee")

    expect(window.line('fee = "two"')).to_be_visible()
    expect(window.line("# %% [markdown]")).to_be_visible()
    window.lens("Accept").click()
    window.confirm("Save and Accept")
    expect(window.controls).to_have_count(0)
    expect(cells).to_contain_text('"two"')
    expect(cells).to_contain_text("typed")
    title, setup, report = json.loads(window.read("study.ipynb"))["cells"]
    assert (title, setup["source"][-1], report["source"]) == (TITLE, 'fee = "two"', ["print(rate) # typed"])
    assert [each["outputs"][0]["text"] for each in (setup, report)] == [["OUTPUT"]] * 2
