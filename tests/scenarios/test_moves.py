"""A file's text survives a move, whatever becomes of either half."""

import asyncio

import pytest

from lsp_agent.core.events import ReviewChanged
from tests.support.file_operations import tree_of
from tests.support.files import git, write
from tests.support.model_server import call, calls, say
from tests.support.scenario import edit, use

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]
on_each_view = pytest.mark.parametrize("view", ["overlay", "copy"])


def sh(command):
    return call("shell", command=command)


def move(path, to):
    return call("edit", edits=[{"path": path, "move_to": to}])


def decided(result):
    return [(file.action, file.moved_from, file.path) for file in result.review.files]


@on_each_view
@pytest.mark.parametrize(
    "command",
    [
        "mv d/notes d/notes.bak",
        "mv d/notes elsewhere.txt",
        "mv d/notes elsewhere.txt && echo Moved > d/notes",
        "mv d build",
        "gzip d/notes",
        "gzip --suffix .bak d/notes",
        "mv d/notes t && mkdir d/notes && mv t d/notes/index.md",
        "cat d/notes > notes.md && printf '\\0' >> notes.md && rm d/notes",
        "mv d/notes ../notes || mv d/notes /tmp/notes",
        "rm -r d",
    ],
)
async def test_a_file_stays_when_its_text_arrives_nowhere_in_the_draft(agent, root, model, view, command):
    write(root, {".gitignore": "*.bak\nbuild/\n", "d/notes": "My only copy.\n", "other": "Mine too.\n"})
    agent.settings |= {"sandbox": {"use": view}, "permissions": {"deny": ["edit(elsewhere.txt)"]}}
    model.script(sh(command), say("Moved."))
    result = await agent.run("Move it")
    assert (result.diff, "Discarded its change to d/notes: it" in agent.results[0]) == ("", True)


@on_each_view
@pytest.mark.parametrize(
    ("commands", "left"),
    [
        (["sed -i.bak s/1/one/ d/a.txt"], ("edit", None, "d/a.txt")),
        (["sed -i.bak s/$/.0/ d/a.txt"], ("edit", None, "d/a.txt")),
        (["mkdir build; cp d/a.txt build; mv d/a.txt b.txt"], ("rename", "d/a.txt", "b.txt")),
        (["echo 4 > new.txt", "rm new.txt; echo 4 >> d/a.txt"], ("edit", None, "d/a.txt")),
    ],
)
async def test_a_backup_build_output_or_a_picture_holds_nothing_back(
    agent, root, model, view, commands, left
):
    write(root, {".gitignore": "*.bak\nbuild/\n", "d/a.txt": "1\n2\n3\n", "d/logo.png": b"\0"})
    agent.settings |= {"sandbox": {"use": view}}
    model.script(*map(sh, commands), say("Done."))
    assert decided(await agent.run("Tidy up")) == [left]


@on_each_view
async def test_a_moved_file_keeps_its_mode_and_its_mark(agent, root, model, view):
    write(root, {"private.txt": b"\xef\xbb\xbfMine.\n", "run.sh": "echo 1\n"})
    (root / "private.txt").chmod(0o600)
    (root / "run.sh").chmod(0o755)
    agent.settings |= {"sandbox": {"use": view}}
    moves = sh("mkdir bin; mv private.txt own.txt; mv run.sh bin; echo >> bin/run.sh")
    model.script(moves, edit("bin/run.sh", "1", "ran"), sh("bin/run.sh"), say("Moved."))
    await agent.accept(await agent.run("Move them"))
    assert agent.results[2].startswith('<output state="exit 0">\nran')
    assert (root / "own.txt").read_bytes() == b"\xef\xbb\xbfMine.\n"
    assert [(root / path).stat().st_mode & 0o777 for path in ("own.txt", "bin/run.sh")] == [0o600, 0o755]


async def test_twins_in_a_moved_folder_keep_their_places(agent, root, model):
    write(root, {f"old/{name}/__init__.py": "" for name in ("api", "db")})
    model.script(sh("mv old new"), say("Moved."))
    result = await agent.run("Move it")
    write(root, {"old/api/__init__.py": "API = 1\n"})
    await agent.accept(result)
    assert [agent.text(f"new/{name}/__init__.py") for name in ("api", "db")] == ["API = 1\n", ""]


@pytest.mark.parametrize(
    ("command", "typed_in"),
    [
        ("mv a.txt b.txt", "b.txt"),
        ("mv a.txt c.txt; echo New > a.txt", "c.txt"),
        ("mv b.txt c.txt; mv a.txt b.txt", "c.txt"),
    ],
)
async def test_a_source_stays_while_its_target_conflicts(agent, root, model, command, typed_in):
    write(root, files := {"a.txt": "A\n", "b.txt": "B\n"})
    model.script(sh(command), say("Moved."))
    result = await agent.run("Move it")
    write(root, files := files | {typed_in: files.get(typed_in, "") + "Mine\n"})
    await agent.accept(result)
    assert {path: agent.text(path) for path in files} == files


async def test_typing_and_modes_follow_a_swap(agent, root, model):
    write(root, {"a.txt": "A\n", "b.txt": "B\n"})
    (root / "a.txt").chmod(0o600)
    (root / "b.txt").chmod(0o755)
    model.script(sh("mv a.txt t; mv b.txt a.txt; mv t b.txt"), say("Swapped."))
    result = await agent.run("Swap them")
    write(root, {"b.txt": "B\nMine\n"})
    await agent.accept(result, result.review.hunks[0])
    assert tree_of(root).items() >= {"a.txt": (0o100755, b"B\nMine\n"), "b.txt": (0o100600, b"A\n")}.items()


@pytest.mark.parametrize("command", ["mv a.txt c.txt && echo x >> c.txt", "mv a.txt b.txt"])
async def test_a_private_file_stays_private_wherever_it_moves_and_on_its_way_back(
    agent, root, model, command
):
    write(root, {"a.txt": "Secret\n", "b.txt": "Public\n"})
    (root / "a.txt").chmod(0o600)
    before = tree_of(root)
    model.script(sh(command), say("Moved."))
    await agent.accept(await agent.run("Move it"))
    assert [mode for mode, data in tree_of(root).values() if data and b"Secret" in data] == [0o100600]
    await agent.run("/undo")
    assert tree_of(root) == before


async def test_a_target_that_conflicts_is_reverted_with_its_source_and_not_edited(agent, root, model):
    write(root, {"a.txt": "A\n", "b.txt": "B\n"})
    model.script(sh("mv a.txt b.txt"), say("Moved."))
    await agent.run("Move it")
    write(root, {"b.txt": "Mine\n"})
    model.script(sh("echo More >> b.txt"), use("revert", paths=["b.txt"]), say("Left alone."))
    result = await agent.run("Add to it", session="last")
    assert (decided(result), "conflicts with the user's changes" in agent.results[1]) == ([], True)


async def test_an_edit_is_no_move_to_its_backup(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(sh("sed -i.old s/1/one/ a.txt"), use("revert", paths=["a.txt.old"]), say("Done."))
    assert decided(await agent.run("Spell it out")) == [("edit", None, "a.txt")]


@pytest.mark.parametrize(
    "shim", [edit("a.txt", "", "Shim\n"), sh("echo Shim > a.txt")], ids=["edit", "shell"]
)
@pytest.mark.parametrize("typed", ["1\nMine\n2\n3\n", "1\n2\n1\n3\n", "2\n1\n3\n", "1\n3\n"])
async def test_typing_goes_with_a_rename_whose_old_name_is_used_again(agent, root, model, shim, typed):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(move("a.txt", "b.txt"), say("Moved."), shim, edit("b.txt", "3", "three", "Added."))
    await agent.run("Move it")
    agent.type("a.txt", typed)
    await agent.accept(await agent.run("Leave a shim", session="last"))
    assert (agent.text("a.txt"), agent.text("b.txt")) == ("Shim\n", typed.replace("3", "three"))


@pytest.mark.parametrize(
    ("steps", "path", "text"),
    [
        ([edit("b.txt", "two", "Two")], "b.txt", "1\nTwo\nMine\n3\n"),
        ([edit("b.txt", "Mine", "Ours")], "b.txt", "1\ntwo\nOurs\n3\n"),
        ([sh("mv b.txt c.txt"), edit("c.txt", "two", "Two")], "c.txt", "1\nTwo\nMine\n3\n"),
        ([sh("mv b.txt a.txt")], "a.txt", "1\ntwo\nMine\n3\n"),
        ([move("b.txt", "a.txt")], "a.txt", "1\ntwo\nMine\n3\n"),
    ],
)
async def test_typing_that_moved_with_a_rename_arrives_once(agent, root, model, steps, path, text):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(sh("mv a.txt b.txt"), edit("b.txt", "2", "two", "Moved."))
    await agent.run("Move it")
    write(root, {"a.txt": "1\n2\nMine\n3\n"})
    model.script(call("read", path="b.txt"), *steps, say("Done."))
    await agent.accept(await agent.run("Go on", session="last"))
    assert agent.text(path) == text


@pytest.mark.parametrize(
    ("step", "path"),
    [
        (move("b.txt", "d.txt"), "d.txt"),
        (sh("mv b.txt d.txt"), "d.txt"),
        (edit("b.txt", "1\n", "1\n0\n"), "b.txt"),
    ],
    ids=["move", "shell", "edit"],
)
async def test_typing_beside_a_shim_outlives_the_shim(agent, root, model, step, path):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(move("a.txt", "b.txt"), edit("a.txt", "", "Shim\n", "Moved."))
    await agent.run("Move it")
    write(root, {"a.txt": "1\n2\n3\nMine\n"})
    model.script(step, move("a.txt", "c.txt"), use("revert", paths=["c.txt"]), say("Done."))
    await agent.accept(await agent.run("Move them on, and drop the shim", session="last"))
    assert agent.text(path).endswith("2\n3\nMine\n")


async def test_a_held_source_is_not_edited_and_is_rejected_with_the_deletion_that_it_needs(
    agent, root, model
):
    write(root, {"a.txt": "A\n", "b.txt": "B\n"})
    model.script(sh("mv a.txt b.txt"), say("Moved."), edit("a.txt", "A", "Z"), say("I cannot."))
    await agent.run("Move it")
    write(root, {"b.txt": "Mine\n"})
    result = await agent.run("Change it", session="last")
    assert "conflicts with the user's changes" in agent.results[1]
    await agent.reject(result, *result.review.files[0].hunks)
    assert agent.latest(ReviewChanged).review.files == ()


@pytest.mark.parametrize(
    ("decision", "index", "left"),
    [
        ("accept", 0, {"a.txt": b"Shim\n", "b.txt": b"A\n"}),
        ("reject", 1, {"a.txt": b"A\n"}),
    ],
)
async def test_a_shim_is_decided_together_with_its_move(agent, root, model, decision, index, left):
    write(root, {"a.txt": "A\n"})
    model.script(sh("mv a.txt b.txt; echo Shim > a.txt"), say("Moved."))
    result = await agent.run("Move it")
    assert decided(result) == [("create", None, "a.txt"), ("rename", "a.txt", "b.txt")]
    await getattr(agent, decision)(result, *result.review.files[index].hunks)
    assert agent.latest(ReviewChanged).review.files == ()
    assert {file.name: file.read_bytes() for file in root.glob("*.txt")} == left


async def test_a_name_that_is_moved_away_twice_is_renamed_once(agent, root, model):
    write(root, {"a.txt": "A\n"})
    model.script(*map(sh, ("mv a.txt b.txt", "echo New > a.txt", "mv a.txt c.txt")), say("Moved."))
    await agent.accept(result := await agent.run("Move it"))
    assert decided(result) == [("rename", "a.txt", "b.txt"), ("create", None, "c.txt")]
    assert (agent.text("b.txt"), agent.text("c.txt")) == ("A\n", "New\n")


async def test_a_text_that_moves_on_is_no_longer_looked_for_under_the_name_it_left(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(move("a.txt", "z.txt"), sh("mv z.txt b.txt; echo Something new > z.txt"), say("Moved."))
    result = await agent.run("Move it")
    assert decided(result) == [("rename", "a.txt", "b.txt"), ("create", None, "z.txt")]


@pytest.mark.parametrize("script", ["'s/^/# /'", "s/http:/https:/", "1d"])
async def test_a_change_to_every_line_or_to_most_words_is_no_move_to_its_backup(agent, root, model, script):
    header = "# " + " ".join(f"clause{n}" for n in range(200)) + "\n"
    rows = "".join(f"{n} = http://example.org/{n}/\n" for n in range(40))
    write(root, {".gitignore": "*.bak\n", "a.txt": header + rows})
    model.script(sh(f"sed -i.bak {script} a.txt"), say("Done."))
    assert decided(await agent.run("Change it")) == [("edit", None, "a.txt")]


@pytest.mark.parametrize("moving", [move("a.txt", "b.txt"), sh("mv a.txt b.txt")], ids=["edit", "shell"])
@pytest.mark.parametrize("is_typed_first", [False, True])
async def test_a_moved_text_is_not_put_back_from_memory(agent, root, model, moving, is_typed_first):
    def back(text):
        return call(
            "edit", edits=[{"path": "a.txt", "old": "", "new": text}, {"path": "b.txt", "delete": True}]
        )

    write(root, {"a.txt": "1\n2\n3\n"})
    steps = (say("Paused."), moving) if is_typed_first else (moving, say("Paused."))
    model.script(call("read", path="a.txt"), *steps)
    await agent.run("Look at it")
    agent.type("a.txt", "1\nMine\n2\n3\n")
    model.script(back("1\n2\nthree\n"), call("read", path="b.txt"), back("1\nMine\n2\nthree\n"), say("Done."))
    await agent.accept(await agent.run("Keep the old name, and spell three", session="last"))
    assert "Read b.txt" in agent.results[2]
    assert (agent.text("a.txt"), (root / "b.txt").exists()) == ("1\nMine\n2\nthree\n", False)


@pytest.mark.parametrize("order", [1, -1])
async def test_much_typing_in_a_file_that_a_command_moved_is_not_deleted_unseen(agent, root, model, order):
    write(root, {"a.txt": "1\n2\n"})
    edits = [{"path": "a.txt", "old": "", "new": "1\n2\n"}, {"path": "b.txt", "delete": True}][::order]
    model.script(call("read", path="a.txt"), sh("mv a.txt b.txt"), say("Moved."))
    await agent.run("Move it")
    typed = "1\n2\n" + "".join(f"My line {n}\n" for n in range(9))
    write(root, {"a.txt": typed})
    model.script(call("edit", edits=edits), say("It has changed."))
    await agent.accept(await agent.run("Keep the old name", session="last"))
    assert ("stale" in agent.results[-1], agent.text("b.txt")) == (True, typed)


async def test_a_script_that_leaves_a_shim_keeps_its_mode_and_its_mark(agent, root, model):
    write(root, {"run.sh": "echo ran\n", "a.txt": b"\xef\xbb\xbfA\n"})
    (root / "run.sh").chmod(0o755)
    shims = edit("run.sh", "", "exec ./real.sh\n"), edit("a.txt", "", "See b.txt\n")
    model.script(move("run.sh", "real.sh"), move("a.txt", "b.txt"), *shims, sh("./run.sh"), say("Moved."))
    result = await agent.run("Move them")
    assert agent.results[4].startswith('<output state="exit 0">\nran')

    def traits():
        return (root / "real.sh").stat().st_mode & 0o100, (root / "b.txt").read_bytes()

    await asyncio.to_thread(git, root, "apply", stdin=result.diff.encode())
    by_git = traits()
    await asyncio.to_thread(git, root, "apply", "--reverse", stdin=result.diff.encode())
    await agent.accept(result)
    assert by_git == traits() == (0o100, b"\xef\xbb\xbfA\n")


@pytest.mark.parametrize("by", ["the user", "an accept that is rewound"])
async def test_a_rename_that_has_happened_holds_nothing_back(agent, root, model, by):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(move("a.txt", "b.txt"), say("Moved."), edit("b.txt", "2", "two", "Done."))
    await agent.run("Move it")
    if by == "the user":
        (root / "a.txt").rename(root / "b.txt")
        await agent.run("Spell two", session="last")
    else:
        await agent.accept(await agent.run("Spell two", session="last"))
        await agent.run("/rewind", session="last")
    model.script(edit("b.txt", "1", "one", "Done."))
    result = await agent.run("Spell one", session="last")
    agent.type("b.txt", agent.text("b.txt") + "Mine\n")
    await agent.accept(result)
    assert (decided(result), agent.text("b.txt")) == ([("edit", None, "b.txt")], "one\ntwo\n3\nMine\n")


async def test_the_new_name_of_a_rename_in_conflict_says_how_to_go_on(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n"})
    model.script(move("a.txt", "b.txt"), edit("b.txt", "2", "two", "Moved."))
    await agent.run("Move it")
    write(root, {"a.txt": "1\nMine\n3\n"})
    model.script(call("read", path="b.txt"), say("It conflicts."))
    await agent.run("Go on", session="last")
    assert "Revert b.txt" in agent.results[-1]


async def test_a_worker_cannot_move_a_renamed_file_from_under_another(agent, root, model):
    write(root, {"a.txt": "1\n2\n3\n"})
    both = calls(*(call("delegate", task=task, agent="worker") for task in ("Task A", "Task B")))
    model.script(move("a.txt", "b.txt"), both, say("Done."), when="Share out")
    model.script(edit("b.txt", "1", "one", "A is done."), when="Task A")
    model.script(move("b.txt", "c.txt"), say("B is done."), when="Task B")
    assert decided(await agent.run("Share out")) == [("rename", "a.txt", "b.txt")]
    assert "another call changed" in agent.results[-1]


async def test_a_short_file_that_is_moved_and_changed_in_every_line_keeps_its_mode(agent, root, model):
    write(root, {"private.conf": "host = old.example\n"})
    (root / "private.conf").chmod(0o600)
    model.script(sh("mv private.conf mine.conf && sed -i s/old/new/ mine.conf"), say("Moved."))
    await agent.accept(await agent.run("Move it"))
    assert tree_of(root)["mine.conf"] == (0o100600, b"host = new.example\n")
