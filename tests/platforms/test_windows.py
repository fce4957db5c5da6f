"""What only Windows, or Wine, can show."""

import json
import sys

import pytest

from lsp_agent import process
from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit
from lsp_agent.workspace import checkout
from lsp_agent.workspace.transaction import Transaction
from tests.support.cli import lsp_agent
from tests.support.files import contents, snapshot_of, write
from tests.support.model_server import call

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="scripts/wine.py runs these")


@pytest.fixture
def launcher(tmp_path):
    """A program as npm installs one."""
    write(tmp_path, {"a & b/show.py": "import json, sys; print(json.dumps(sys.argv[1:]))"})
    write(tmp_path, {"a & b/show.cmd": f'@"{sys.executable}" "%~dp0show.py" %*\r\n'.encode()})
    return str(tmp_path / "a & b/show.cmd")


@pytest.mark.parametrize(
    "word", ["a&echo>mark", "a b|c", 'a"&echo>mark&"', "!OS!", "a^b(c)", "a\\", "", "é,;="]
)
async def test_a_batch_file_gets_each_argument_as_it_is(launcher, root, word):
    printed = await process.output_of([launcher, word, "--last"], root)

    assert (json.loads(printed), contents(root)) == ([word, "--last"], {})


async def test_a_batch_file_is_not_given_what_cmd_would_expand(launcher, root):
    with pytest.raises(OSError, match="%PATH%"):
        await process.spawn([launcher, "%Path%"], root)


@pytest.mark.parametrize("name", [".env.", ".env ", ".env::$DATA", "key.pem:stream", "nul.txt"])
def test_no_name_opens_another_file(root, name):
    try:
        path = snapshot_of(root).resolve(name)
    except ToolError:
        return
    assert path == ".env"


def test_a_read_only_file_is_removed(root):
    write(root, {"objects/pack": "x"})
    (root / "objects/pack").chmod(0o444)

    checkout.remove(root / "objects")

    assert not [*root.iterdir()]


def test_a_file_that_another_program_holds_leaves_all_as_they_were(root):
    write(root, {"a.txt": "a\n", "b.txt": "b\n"})
    edits = [FileEdit("a.txt", "a\n", "A\n"), FileEdit("b.txt", "b\n", "B\n")]
    transaction = Transaction(root, "test", edits, ())

    with (root / "b.txt").open():
        with pytest.raises(ToolError, match=r"b\.txt could not be written"):
            transaction.apply(edits, lambda: False)
        transaction.roll_back()

    assert contents(root) == {"a.txt": b"a\n", "b.txt": b"b\n"}


def test_a_file_is_edited_in_another_case_and_then_respelt(root, model):
    write(root, {"Docs/Notes.md": "Mine.\n"})
    change = {"path": "docs/NOTES.md", "old": "Mine", "new": "Ours"}
    model.script(
        call("edit", edits=[change, {"path": "Docs/Notes.md", "move_to": "Docs/notes.md"}], done="Done.")
    )

    lsp_agent(root, "run", "Use lower case", "--apply")

    assert contents(root) == {"Docs/notes.md": b"Ours.\n"}


def test_doctor_names_the_shell_and_what_there_is_for_a_sandbox(shop):
    printed = lsp_agent(shop, "doctor").out

    assert process.shell_for(shop).kind in printed
    assert "no sandbox for Windows" in " ".join(printed.split())
