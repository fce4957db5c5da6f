"""An accept writes all of its files or none, whatever interrupts it, and can be undone."""

import asyncio
import errno
import os
import shutil
import threading
import time
from itertools import count

import pytest

from lsp_agent.agent import Journal
from lsp_agent.app.drafts import DraftService
from lsp_agent.config.home import Home
from lsp_agent.core.commands import Accept, Restore, Undo
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.events import Finished, WorkEnded
from tests.support.file_operations import before_each_operation, tree_of
from tests.support.files import BROKEN, CART, MENDED, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart

FILES = {
    "kept.txt": b"\xef\xbb\xbfone\r\n",
    "gone.txt": "Gone.\n",
    "private.conf": "key\n",
    "run.sh": "echo 1\n",
}
EDITS = [
    {"path": "kept.txt", "old": "one", "new": "two"},
    {"path": "gone.txt", "delete": True},
    {"path": "private.conf", "move_to": "conf/deep/mine.conf"},
    {"path": "run.sh", "move_to": "real.sh"},
    {"path": "run.sh", "old": "", "new": "exec ./real.sh\n"},
]


@pytest.fixture
async def drafted(agent, root, model):
    """A draft with an edit, a deletion, a move into a new folder, and a move that leaves a shim."""
    await asyncio.to_thread(shutil.rmtree, root / "shop")
    write(root, FILES)
    (root / "private.conf").chmod(0o600)
    (root / "gone.txt").chmod(0o640)
    (root / "run.sh").chmod(0o755)
    model.script(call("edit", edits=EDITS, done="Done."))
    return await agent.run("Tidy up")


def assert_is_new(root):
    tree = tree_of(root)
    assert tree.keys() == {"kept.txt", "conf", "conf/deep", "conf/deep/mine.conf", "real.sh", "run.sh"}
    assert tree["kept.txt"][1] == b"\xef\xbb\xbftwo\r\n"
    assert tree["conf/deep/mine.conf"] == (0o100600, b"key\n")
    assert (tree["real.sh"], tree["run.sh"]) == ((0o100755, b"echo 1\n"), (0o100755, b"exec ./real.sh\n"))


async def assert_is_undone(agent, root, old):
    await agent.app.handle(Undo(root))
    assert {path: entry for path, entry in tree_of(root).items() if entry[1] is not False} == old


async def test_a_failure_of_any_operation_leaves_the_tree_as_it_was(agent, root, drafted):
    old = tree_of(root)
    for failing in count():

        def fail(number, failing=failing):
            if number == failing:
                raise OSError(errno.EBUSY, "Device or resource busy")

        try:
            with before_each_operation(root, fail):
                await agent.accept(drafted)
            break  # only the change of an owner may fail without harm
        except UserError as error:
            assert "could not be written: Device or resource busy. Nothing was changed." in str(error)
            assert tree_of(root) == old

    assert_is_new(root)
    await assert_is_undone(agent, root, old)


async def test_a_signal_at_any_operation_leaves_the_tree_wholly_old_or_new(agent, root, drafted):
    old, loop = tree_of(root), asyncio.get_running_loop()
    for stopped_at in count():
        accepting = None

        def interrupt(number, stopped_at=stopped_at):
            if number == stopped_at:
                heard = threading.Event()
                loop.call_soon_threadsafe(lambda: (accepting.cancel(), loop.call_soon(heard.set)))  # noqa: B023
                heard.wait()

        with before_each_operation(root, interrupt):
            accepting = asyncio.create_task(agent.accept(drafted))
            await asyncio.wait([accepting])
        assert accepting.cancelled()
        if tree_of(root) != old:
            break
        assert agent.notices[-1] == "The write was interrupted. Nothing was changed."

    assert stopped_at > 20
    assert_is_new(root)
    await assert_is_undone(agent, root, old)


async def test_the_next_start_makes_whole_what_a_kill_at_any_operation_left(agent, root, drafted, tmp_path):
    places, old, kills = {"project": root, "data": Home.locate().data}, tree_of(root), []

    def keep(number):
        kills.append(tmp_path / f"kill-{number}")
        for name, place in places.items():
            shutil.copytree(place, kills[-1] / name)

    def put_back(kill):
        for name, place in places.items():
            shutil.rmtree(place)
            shutil.copytree(kill / name, place)

    with before_each_operation(root, keep):
        await agent.accept(drafted)
    endings = set()
    for kill in kills:
        await agent.app.close()
        await asyncio.to_thread(put_back, kill)
        await agent.restart()
        agent.events.clear()
        await agent.app.handle(Restore(root))
        if is_old := tree_of(root) == old:
            assert agent.notices == ["Rolled back an accept that was interrupted."]
            await agent.accept(agent.latest(Finished))
        endings.add(is_old)
        assert_is_new(root)
        await assert_is_undone(agent, root, old)

    assert endings == {True, False}


async def test_a_file_that_the_user_changed_after_a_kill_stays_and_its_backup_is_named(agent, root, drafted):
    await leave_half_made(agent, root, drafted)
    write(root, {"kept.txt": "two\nMine\n"})
    await agent.app.handle(Restore(root))

    (backup,) = root.glob(".lsp-agent-*")
    assert (agent.text("kept.txt"), backup.read_bytes()) == ("two\nMine\n", FILES["kept.txt"])
    assert (
        f"kept.txt has changed since it was written, so it stays. Its earlier text is in {backup.name}"
        in (agent.notices[-1])
    )
    assert (root / "gone.txt").exists()


async def test_what_went_to_disk_and_to_the_editor_is_taken_back_when_the_editor_refuses(agent, root, model):
    write(root, files := {"latin.txt": b"caf\xe9\none\n", "a.txt": "one\n", "b.txt": "one\n"})
    agent.type("a.txt", "one\n")
    agent.type("b.txt", "one\n")
    model.script(
        call("edit", edits=[{"path": path, "old": "one", "new": "two"} for path in files], done="Done.")
    )
    result = await agent.run("Count on")
    old, apply = tree_of(root), agent.apply

    async def apply_the_first(root, edits):
        await apply(root, edits[:1])
        if edits[1:]:
            raise ToolError("not_applied", "The editor did not apply the edit.")

    agent.apply = apply_the_first
    with pytest.raises(UserError, match="Nothing was changed"):
        await agent.accept(result)

    assert (tree_of(root), agent.buffers) == (old, {"a.txt": "one\n", "b.txt": "one\n"})


@pytest.mark.parametrize(("made", "notice"), [(1, "The change to a.txt was not rolled back."), (2, None)])
async def test_an_accept_that_is_cancelled_in_the_editor_is_finished_or_names_what_stays(
    agent, root, model, made, notice
):
    write(root, files := {"a.txt": "one\n", "b.txt": "one\n"})
    for path, text in files.items():
        agent.type(path, text)
    model.script(edit("a.txt", "one", "two"), edit("b.txt", "one", "two", "Done."))
    result, apply = await agent.run("Count on"), agent.apply

    async def apply_and_vanish(root, edits):
        await apply(root, edits[:made])
        raise asyncio.CancelledError

    agent.apply = apply_and_vanish
    await asyncio.wait([asyncio.create_task(agent.accept(result))])
    agent.apply = apply

    if notice:
        assert notice in agent.notices[-1]
    else:
        await agent.app.handle(Undo(root))
        assert agent.buffers == files


@pytest.mark.parametrize(
    ("change", "half"),
    [
        ({"path": "new.txt", "old": "", "new": "two\n"}, {"new.txt": ""}),
        ({"path": "a.txt", "move_to": "b.txt"}, {"a.txt": "two\n"}),
    ],
    ids=["created and not filled", "edited and not renamed"],
)
async def test_half_an_edit_that_the_editor_keeps_is_named(agent, root, model, change, half):
    write(root, {"a.txt": "one\n"})
    model.script(call("edit", edits=[{"path": "a.txt", "old": "one", "new": "two"}, change], done="Done."))
    result = await agent.run("Count on")

    async def take_all(root, edits):
        return list(edits)

    async def make_half(root, edits):
        await asyncio.to_thread(write, root, half)
        raise ToolError("not_applied", "The editor did not apply the edit.")

    agent.share_of, agent.apply = take_all, make_half
    with pytest.raises(UserError, match=f"The change to {next(iter(half))} was not rolled back"):
        await agent.accept(result)


async def leave_half_made(agent, root, drafted):
    def fail_for_good(_):
        if (root / "kept.txt").read_bytes() != FILES["kept.txt"]:
            raise OSError(errno.EIO, "Input/output error")

    with before_each_operation(root, fail_for_good), pytest.raises(UserError, match="could not be put back"):
        await agent.accept(drafted)
    await agent.restart()
    agent.events.clear()


async def test_a_write_whose_backups_were_cleaned_away_is_not_called_rolled_back(agent, root, drafted):
    await leave_half_made(agent, root, drafted)
    for temporary in root.rglob(".lsp-agent-*"):
        temporary.unlink()

    await agent.app.handle(Restore(root))

    assert agent.notices[-1].startswith("An accept was interrupted. The change to ")
    assert "kept.txt" in agent.notices[-1]
    await agent.accept(agent.latest(Finished))
    assert_is_new(root)


async def test_a_review_comes_back_while_another_command_recovers_its_session(agent, root, drafted):
    await leave_half_made(agent, root, drafted)

    await asyncio.gather(agent.app.model_in_use(root), agent.app.handle(Restore(root)))

    await agent.accept(agent.latest(Finished))
    assert_is_new(root)


async def test_a_later_edit_does_not_drop_a_hunk_that_is_in_conflict(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n4\n5\n"})
    model.script(edit("a.txt", "5", "five", "Done."))
    first = await agent.run("Spell the last")
    write(root, {"a.txt": "1\n2\n3\n4\nV\n"})
    spell_first = edit("a.txt", "1", "one", "Done.")
    model.script(call("read", path="a.txt"), spell_first, edit("a.txt", "V", "five"), spell_first)

    await agent.accept(await agent.run("And the first", session=first.session))

    assert "your earlier edit there no longer fits" in agent.results[2]
    assert agent.text("a.txt") == "one\n2\n3\n4\nfive\n"


async def test_an_unreviewed_write_is_refused_whole_when_one_hunk_conflicts(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n4\n5\n"})
    model.script(edit("a.txt", "1", "one"), edit("a.txt", "5", "five", "Done."))
    result = await agent.run("Spell them")
    write(root, {"a.txt": "1\n2\n3\n4\nV\n"})

    await agent.app.handle(Accept(result.session, is_unreviewed=True))

    assert agent.text("a.txt") == "1\n2\n3\n4\nV\n"
    assert agent.notices[-1] == "The edit was not written, because part of it conflicts with your changes."


async def test_undo_follows_the_order_of_accepts_across_sessions(agent, root, model):
    write(root, {"a.txt": "1\n", "b.txt": "1\n"})
    model.script(edit("a.txt", "1", "A", "Done."), edit("b.txt", "1", "B", "Done."), say("It is a shop."))
    first, second = await agent.run("Change a"), await agent.run("Change b")
    await agent.accept(second)
    await agent.accept(first)
    await agent.run("What is this?", session=second.session)

    await agent.app.handle(Undo(root))
    assert (agent.text("a.txt"), agent.text("b.txt")) == ("1\n", "B\n")
    await agent.app.handle(Undo(root))
    assert agent.text("b.txt") == "1\n"


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
async def test_what_root_writes_keeps_its_owner_or_takes_its_folders(agent, root, drafted):
    for path in (".", *FILES):
        os.chown(root / path, 1000, 1001)
    os.chown(root / "gone.txt", 1002, 1003)

    await agent.accept(drafted)
    assert {(entry.stat().st_uid, entry.stat().st_gid) for entry in root.rglob("*")} == {(1000, 1001)}
    await agent.app.handle(Undo(root))
    assert ((root / "gone.txt").stat().st_uid, (root / "gone.txt").stat().st_gid) == (1002, 1003)


@pytest.fixture
def case_insensitive(root, agent):
    """Each name in the root leads to the entry that has it in any case."""
    entries, monkeypatch = os.listdir, pytest.MonkeyPatch()

    def as_stored(path):
        if not isinstance(path, str | os.PathLike) or os.path.dirname(path) != str(root):  # noqa: PTH120
            return path
        same = (name for name in entries(root) if name.lower() == os.path.basename(path).lower())  # noqa: PTH119
        return root / next(same, os.path.basename(path))  # noqa: PTH119

    def adapt(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda path, *rest, **options: function(as_stored(path), *rest, **options)
        )

    for name in ("stat", "lstat", "unlink", "chmod"):
        adapt(os, name)
    adapt(type(root), "open")
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda source, target: replace(as_stored(source), as_stored(target)))
    yield
    monkeypatch.undo()  # before the agent's own patches are undone


async def test_a_file_is_respelt_on_a_case_insensitive_disk(agent, root, model, case_insensitive):
    write(root, {"Notes.md": "Mine.\n"})
    assert (root / "NOTES.md").exists()
    model.script(call("edit", edits=[{"path": "Notes.md", "move_to": "notes.md"}], done="Renamed."))

    await agent.accept(await agent.run("Use lower case"))
    assert [file.name for file in root.glob("*.md")] == ["notes.md"]
    await agent.app.handle(Undo(root))
    assert {file.name: file.read_text() for file in root.glob("*.md")} == {"Notes.md": "Mine.\n"}


async def test_the_draft_service_needs_no_model_and_no_conversation(agent, root, model):
    project = await agent.app._project(root)
    drafts = DraftService(project, Journal("alone", (), lambda _: None, lambda _: None, time.time))

    await drafts.change({"shop/cart.py": CART.replace(BROKEN, MENDED)}, "Mended.")
    await drafts.check()
    review = await drafts.review()
    assert (review.report.verdict, len(review.hunks), agent.text("shop/cart.py")) == ("verified", 1, CART)
    await drafts.accept(Accept("alone", is_unreviewed=True))
    assert MENDED in agent.text("shop/cart.py")
    await drafts.undo(Undo(root))

    assert (agent.text("shop/cart.py"), model.requests) == (CART, [])


async def test_a_session_says_that_its_work_is_over_after_the_modes_accept(agent, model):
    agent.settings["mode"] = "accept_verified"
    model.script(mend_cart())

    session = (await agent.fix()).session

    assert (agent.events[-1], MENDED in agent.text("shop/cart.py")) == (WorkEnded(session), True)
