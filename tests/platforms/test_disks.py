"""Names in other spellings, and files that are held or read-only."""

import errno
import os
import stat
import sys
from pathlib import Path

import pytest

from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions import may_read
from lsp_agent.system import files
from lsp_agent.workspace import checkout
from lsp_agent.workspace.transaction import Transaction
from tests.scenarios.conftest import agent, api  # noqa: F401
from tests.support.files import contents, drafting, snapshot_of, write
from tests.support.model_server import call

DECOMPOSED, COMPOSED = "Cafe\u0301", "Caf\u00e9"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs a disk that keeps spellings apart")


@pytest.fixture
def case_insensitive(tmp_path, monkeypatch):
    """Each path below the test's folder leads to the entry that has it in any case."""
    listdir = os.listdir

    def stored(path):
        if not isinstance(path, str | os.PathLike) or not Path(path).is_relative_to(tmp_path):
            return path
        place = tmp_path
        for name in Path(path).relative_to(tmp_path).parts:
            try:
                place /= next((each for each in listdir(place) if each.lower() == name.lower()), name)
            except OSError:
                place /= name
        return place

    def adapt(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda path, *rest, **more: function(stored(path), *rest, **more))

    for name in ("stat", "lstat", "unlink", "chmod", "utime", "listdir", "mkdir"):
        adapt(os, name)
    adapt(Path, "open")


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (f"{DECOMPOSED}/{DECOMPOSED}.md", f"{COMPOSED}/{COMPOSED}.md"),
        (f"{COMPOSED}.md", f"{DECOMPOSED}.md"),
        ("Notes 9.41\u202fAM.md", "Notes 9.41 AM.md"),
    ],
)
async def test_a_file_is_read_and_edited_by_its_plain_name(agent, root, model, stored, typed):  # noqa: F811
    write(root, {stored: "Old.\n"})
    before = contents(root)
    change = {"path": typed, "old": "Old", "new": "New"}
    model.script(call("read", path=typed), call("edit", edits=[change], done="Done."))

    await agent.accept(await agent.run("Renew it"))

    assert "Old." in agent.results[0]
    assert contents(root) == before | {stored: b"New.\n"}


@on_linux
def test_an_exact_name_wins_and_an_ambiguous_one_is_left_alone(root):
    write(root, dict.fromkeys((DECOMPOSED, COMPOSED, "a\u202fb", "a\u00a0b", "README"), ""))
    names = [DECOMPOSED, COMPOSED, "a b", "readme"]

    assert [*map(snapshot_of(root).resolve, names)] == names


def test_a_drafted_file_is_found_by_its_plain_name(root):
    assert drafting(snapshot_of(root), {f"{DECOMPOSED}/a": "a"}).resolve(f"{COMPOSED}/a") == f"{DECOMPOSED}/a"


@on_linux
def test_a_plain_name_does_not_lead_out_of_the_project(root):
    (root / DECOMPOSED).symlink_to(root.parent)

    with pytest.raises(ToolError, match="inside the project"):
        snapshot_of(root).resolve(f"{COMPOSED}/other")


@pytest.mark.parametrize(
    ("rule", "path"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED), ("a b", "a\u202fb")]
)
def test_a_rule_holds_for_every_spelling(rule, path):
    assert not may_read(PathScope(unreadable=(rule,)), path)


def test_a_name_in_another_case_is_the_same_file_of_the_draft(root, case_insensitive):
    write(root, {"shop/cart.py": ""})
    snapshot = snapshot_of(root)

    assert [*map(snapshot.resolve, ("SHOP/Cart.py", "Shop/New.py"))] == ["shop/cart.py", "shop/New.py"]


def test_a_checkout_refuses_two_names_that_its_disk_takes_for_one(root, tmp_path, case_insensitive):
    copy = checkout.Checkout(tmp_path / "copy")

    with pytest.raises(OSError, match="are one name"):
        copy.sync(checkout.Layout(root, {}, {"tax.py": b"a", "Tax.py": b"b"}, ()))
    copy.sync(checkout.Layout(root, {}, {"tax.py": b"a"}, ()))

    assert contents(copy.root) == {"tax.py": b"a"}


@on_linux
@pytest.mark.parametrize(
    "name", [".env.", "a./b", ".env ", "id_rsa:x", ".env::$DATA", "NUL", "com1.txt", "a?"]
)
def test_windows_refuses_a_name_that_would_open_another_file(root, request, name):
    assert snapshot_of(root).resolve(name) == name
    request.getfixturevalue("windows")

    with pytest.raises(ToolError, match="cannot be a file: Windows"):
        snapshot_of(root).resolve(name)


@pytest.mark.parametrize(("refusals", "expected"), [(2, (b"A\n", b"B\n")), (99, (b"a\n", b"b\n"))])
def test_a_held_file_is_waited_for_and_then_all_is_rolled_back(root, monkeypatch, refusals, expected):
    write(root, {"a.txt": "a\n", "b.txt": "b\n"})
    replace, left = Path.replace, iter(range(refusals))

    def held(source, target):
        if target.name == "b.txt" and next(left, None) is not None:
            error = PermissionError(errno.EACCES, "It is being used by another process")
            error.winerror = 32
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))
    edits = [FileEdit("a.txt", "a\n", "A\n"), FileEdit("b.txt", "b\n", "B\n")]
    transaction = Transaction(root, "test", edits, ())
    try:
        transaction.apply(edits, lambda: False)
        transaction.commit()
    except ToolError:
        transaction.roll_back()

    assert contents(root) == dict(zip(("a.txt", "b.txt"), expected, strict=True))


def test_read_only_files_are_replaced_in_a_checkout_and_removed_with_it(root, tmp_path, monkeypatch):
    write(root, {"pkg/a.txt": "a\n"})
    (root / "pkg/a.txt").chmod(0o444)
    unlink = os.unlink

    def refusing(path, **options):
        if os.path.lexists(path) or options:
            if not os.lstat(path, **options).st_mode & stat.S_IWUSR:
                raise PermissionError(errno.EACCES, "Access is denied")
            unlink(path, **options)

    monkeypatch.setattr(os, "unlink", refusing)
    copy = checkout.Checkout(tmp_path / "copy")
    for text in (b"one", b"two"):
        copy.sync(checkout.Layout(root, {}, {"pkg/a.txt": text}, ()))
        assert contents(copy.root) == {"pkg/a.txt": text}
    checkout.remove(copy.root)

    assert not copy.root.exists()
