import pytest

from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.tasks import PathScope
from lsp_agent.workspace.review import accepting, file_reviews
from tests.support.file_operations import write_edits


def reviewed(project):
    return [(file.action, file.moved_from, file.path) for file in file_reviews(project.context.snapshot)]


async def test_a_batch_applies_in_order_to_the_draft_alone(project):
    project.write({"a.py": "x = 1\n", "b.py": "b\n", "c.py": "c\n"})
    edits = [
        {"path": "a.py", "old": "1", "new": "2"},
        {"path": "./a.py", "old": "x = 2", "new": "x = 3\ny = 4"},
        {"path": "pkg/new.py", "old": "", "new": "n\n"},
        {"path": "b.py", "delete": True},
        {"path": "c.py", "old": "c", "new": "d", "move_to": "d.py"},
    ]
    outcome = await project.call("edit", edits=edits, done="Did it.")
    assert outcome.text.splitlines() == [
        "Edited a.py (+2 -1)",
        "Created pkg/new.py (+1 -0)",
        "Deleted b.py",
        "Renamed c.py to d.py (+1 -1)",
    ]
    assert outcome.done == "Did it."
    assert project.draft.by_new["a.py"] == FileChange("a.py", "x = 1\n", "a.py", "x = 3\ny = 4\n")
    assert project.seen == project.drafted
    assert sorted(file.name for file in project.root.iterdir()) == ["a.py", "b.py", "c.py"]
    assert (project.root / "a.py").read_bytes() == b"x = 1\n"


async def test_one_failed_edit_undoes_the_call_and_is_named(project):
    project.write({"a.py": "x = 1\n"})
    edits = [{"path": "a.py", "old": "1", "new": "2"}, {"path": "a.py", "old": "1", "new": "3"}]
    refusal = await project.refused("edit", edits=edits)
    assert refusal.message.startswith("Edit 2 of 2 failed, so none was made.")
    assert (project.drafted, project.seen) == ({}, {})


async def test_an_accent_is_not_written_as_utf8_into_a_file_of_another_encoding(project):
    project.write({"latin.py": b'A = "caf\xe9"\nB = "x"\n', "stray.py": b'A = "\xc3\xa9\xff"\nB = "x"\n'})
    refusal = await project.refused("edit", path="latin.py", old='"x"', new='"thé"')
    await project.call("edit", path="stray.py", old='"x"', new='"thé"')
    assert (refusal.error_type, [*project.drafted]) == ("encoding", ["stray.py"])


async def test_the_mark_and_undecodable_bytes_reach_the_disk_again(project):
    project.write({"a.py": b"\xef\xbb\xbfx = 1\r\n# caf\xe9\r\n"})
    await project.call("edit", path="a.py", old="x = 1\n# caf\ufffd\n", new="x = 2\n# caf\ufffd\n")
    write_edits(project.root, accepting(project.context.snapshot).edits)
    assert (project.root / "a.py").read_bytes() == b"\xef\xbb\xbfx = 2\r\n# caf\xe9\r\n"


@pytest.mark.parametrize(
    ("edits", "error_type"),
    [
        ([], "no_change"),
        ([{"path": "a.py", "old": "x", "new": "x"}], "no_change"),
        ([{"path": "a.py", "old": "x", "new": "y"}, {"path": "a.py", "old": "y", "new": "x"}], "no_change"),
        ([{"path": "a.py", "old": "", "new": "y"}], "already_exists"),
        ([{"path": "a.py", "move_to": "b.py"}], "already_exists"),
        ([{"path": "z.py", "old": "x", "new": "y"}], "not_found"),
        ([{"path": "z.py", "delete": True}], "not_found"),
        ([{"path": "a.py", "old": "x", "new": "\0"}], "binary"),
        (
            [{"path": "a.py", "delete": True}, {"path": "a.py", "new": "# ... existing code ...\n"}],
            "placeholder",
        ),
        ([{"path": ".git/config", "new": "y"}], "not_permitted"),
        ([{"path": "b.txt", "old": "x", "new": "y"}], "not_permitted"),
        ([{"path": "b.txt", "delete": True}], "not_permitted"),
        ([{"path": "b.txt", "move_to": "c.py"}], "not_permitted"),
        ([{"path": "a.py", "move_to": "c.txt"}], "not_permitted"),
    ],
)
async def test_what_may_not_or_cannot_be_done_is_refused(project, edits, error_type):
    project.write({"a.py": "x\n", "b.py": "", "b.txt": "x\n"})
    project.path_scope = PathScope(editable=("*.py", "config"))
    assert (await project.refused("edit", edits=edits)).error_type == error_type


async def test_done_alone_finishes(project):
    outcome = await project.call("edit", edits=[], done="Nothing more.")
    assert (outcome.changes, outcome.done) == ((), "Nothing more.")


async def test_an_empty_file_can_be_created_and_filled(project):
    project.write({"empty.py": ""})
    await project.call("edit", edits=[{"path": "empty.py", "new": "x\n"}, {"path": "__init__.py", "new": ""}])
    assert project.drafted == {"__init__.py": "", "empty.py": "x\n"}


async def test_undoing_an_edit_leaves_the_draft_empty(project):
    project.write({"a.py": "x\n"})
    await project.call("edit", path="a.py", old="x", new="y")
    await project.call("edit", path="a.py", old="y", new="x")
    assert project.drafted == {}


async def test_a_chain_of_renames_is_one_rename_or_none(project):
    project.write({"a.py": "x\n"})
    await project.call(
        "edit", edits=[{"path": "a.py", "move_to": "b.py"}, {"path": "b.py", "move_to": "c.py"}]
    )
    await project.call("edit", path="c.py", old="x", new="y")
    await project.call("edit", path="c.py", move_to="d.py")
    assert reviewed(project) == [("rename", "a.py", "d.py")]
    await project.call("edit", path="d.py", move_to="a.py")
    assert project.draft == Draft((FileChange("a.py", "x\n", "a.py", "y\n"),))


async def test_renaming_a_file_of_the_draft_creates_it_elsewhere(project):
    await project.call("edit", edits=[{"path": "a.py", "new": "x\n"}, {"path": "a.py", "move_to": "b.py"}])
    assert project.draft == Draft((FileChange(None, None, "b.py", "x\n"),))


async def test_a_link_is_edited_through_but_never_deleted_or_renamed(project):
    project.write({"real.py": "x\n"})
    project.link("link.py", "real.py")
    project.link("dangling.py", "nowhere.py")
    for item in [
        {"path": "link.py", "delete": True},
        {"path": "missing/../link.py", "delete": True},
        {"path": "link.py", "move_to": "b.py"},
        {"path": "real.py", "move_to": "dangling.py"},
    ]:
        assert (await project.refused("edit", **item)).error_type == "symlink"
    await project.call("edit", path="link.py", old="x", new="y")
    assert project.drafted == {"real.py": "y\n"}


@pytest.fixture
async def seen(project):
    project.write({"a.py": "a = 1\nb = 2\nc = 3\n"})
    await project.call("read", path="a.py")
    return project


async def test_typing_since_the_read_is_merged_and_stays_unseen(seen):
    seen.buffers["a.py"] = "c = 3\na = 1\nb = 2\nc = 3\n"  # a twin of the line that the model means
    await seen.call(
        "edit",
        edits=[{"path": "a.py", "old": "c = 3", "new": "c = 4"}, {"path": "a.py", "old": "4", "new": "5"}],
    )
    assert seen.drafted == {"a.py": "c = 3\na = 1\nb = 2\nc = 5\n"}
    assert seen.seen == {"a.py": "a = 1\nb = 2\nc = 5\n"}


async def test_typing_on_the_same_line_is_refused_and_shown(seen):
    seen.buffers["a.py"] = "# new\na = 1\nb = 20\nc = 3\n"
    refusal = await seen.refused("edit", path="a.py", old="b = 2", new="b = 7")
    assert (refusal.error_type, refusal.line) == ("stale", 3)
    assert '<file path="a.py" lines="3-3 of 4">\n3|b = 20\n</file>' in refusal.message
    await seen.call("edit", path="a.py", old="b = 20", new="b = 70")
    assert seen.drafted == {"a.py": "# new\na = 1\nb = 70\nc = 3\n"}


@pytest.mark.parametrize("now", ["a = 1\n", ""])
async def test_lines_that_the_user_removed_are_not_brought_back(seen, now):
    seen.write({"a.py": now})
    assert (await seen.refused("edit", path="a.py", old="c = 3", new="c = 4")).error_type == "stale"


async def test_a_file_that_changed_since_the_read_is_not_deleted_until_read_again(seen):
    seen.buffers["a.py"] = "precious\n"
    assert (await seen.refused("edit", path="a.py", delete=True)).error_type == "stale"
    await seen.call("read", path="a.py")
    await seen.call("edit", path="a.py", delete=True)
    assert seen.drafted == {"a.py": None}


async def test_a_rename_takes_unseen_typing_along(seen):
    seen.buffers["a.py"] = "a = 1\nb = 2\nc = 3\ntyped\n"
    await seen.call("edit", path="a.py", move_to="b.py")
    assert seen.drafted == {"a.py": None, "b.py": "a = 1\nb = 2\nc = 3\ntyped\n"}
    assert seen.seen == {"a.py": None, "b.py": "a = 1\nb = 2\nc = 3\n"}
