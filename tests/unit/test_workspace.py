import os
import stat
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import split_lines
from lsp_agent.workspace import disk, traversal, tree
from lsp_agent.workspace.checkout import Checkout, Layout, unlisted
from lsp_agent.workspace.diff import apply_hunks
from lsp_agent.workspace.review import accepting, file_reviews, rejecting
from lsp_agent.workspace.tree import Tree
from lsp_agent.workspace.unified import git_diff
from tests.support.file_operations import write_edits
from tests.support.files import contents, drafting, git, snapshot_of, write

TEXTS = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "c\rd\n", "é\n", "-- x\n", "end"]), max_size=14).map(
    "".join
)


def test_the_draft_lies_over_buffers_and_buffers_over_disk(root):
    write(root, {"a": "disk\n", "b": "disk\n", "c": "disk\n", "d": "disk\n"})
    users = snapshot_of(root, {"b": "buffer\n", "c": "buffer\n", "unsaved": "new\n"})
    snapshot = drafting(users, {"c": "draft\n", "d": None, "e": "draft\n"})

    assert {path: snapshot.read(path) for path in snapshot.paths()} == {
        "a": "disk\n",
        "b": "buffer\n",
        "c": "draft\n",
        "e": "draft\n",
        "unsaved": "new\n",
    }


def test_repeated_reads_of_a_snapshot_agree(root):
    write(root, {"a": "one\n"})
    snapshot = snapshot_of(root)
    snapshot.read("a")
    write(root, {"a": "two\n"})

    assert snapshot.read("a") == "one\n"


def test_a_symlink_names_its_target_and_cannot_lead_outside(root):
    write(root, {"real.py": "", "../outside.py": ""})
    (root / "link.py").symlink_to("real.py")
    (root / "escape.py").symlink_to("../outside.py")

    assert snapshot_of(root).resolve("./link.py") == "real.py"
    for name in ("escape.py", "../outside.py", "a\0b"):
        with pytest.raises(ToolError, match="inside the project"):
            snapshot_of(root).resolve(name)


@pytest.mark.parametrize(
    ("content", "error_type"),
    [("x".encode("utf-16"), "binary"), (b"x" * (disk.MAX_FILE_BYTES + 1), "too_large")],
    ids=["utf-16", "huge"],
)
def test_a_file_that_is_not_text_is_refused_with_the_cause(root, content, error_type):
    write(root, {"a": content})

    with pytest.raises(ToolError) as raised:
        snapshot_of(root).read("a")
    assert raised.value.error_type == error_type


def test_a_write_keeps_the_mode_the_mark_stray_bytes_and_symlinks(root):
    write(root, {"tool": b"\xef\xbb\xbfx = 1\r\n# caf\xe9"})
    (root / "tool").chmod(0o750)
    (root / "link").symlink_to("tool")
    snapshot = snapshot_of(root)
    path = snapshot.resolve("link")

    edits = accepting(drafting(snapshot, {path: snapshot.read(path).replace("1", "2")})).edits
    write_edits(root, edits)

    assert contents(root) == dict.fromkeys(("tool", "link"), b"\xef\xbb\xbfx = 2\r\n# caf\xe9")
    assert (root / "link").is_symlink()
    assert stat.S_IMODE((root / "tool").stat().st_mode) == 0o750


def test_a_write_that_fails_half_way_changes_no_file(root, monkeypatch):
    write(root, {"a": "a\n", "b": "b\n"})
    before, outcomes = contents(root), iter([None, OSError(28, "No space left on device")])

    def fsync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ToolError, match="No space left"):
        write_edits(root, [FileEdit("a", "a\n", "A\n"), FileEdit("b", "b\n", "B\n")])
    assert contents(root) == before


@pytest.mark.parametrize(
    ("mode", "base", "cause"), [(0o644, "older\n", "changed on disk"), (0o444, "a\n", "read-only")]
)
def test_a_changed_or_read_only_file_is_not_written(root, mode, base, cause):
    write(root, {"a": "a\n"})
    (root / "a").chmod(mode)

    with pytest.raises(ToolError, match=cause):
        write_edits(root, [FileEdit("a", base, "new\n")])
    assert contents(root) == {"a": b"a\n"}


@given(TEXTS, TEXTS, st.data())
def test_hunks_accepted_in_any_order_give_the_draft(base, proposed, data):
    snapshot = drafting(snapshot_of(Path("nowhere"), {"a": base}), {"a": proposed})
    while files := file_reviews(snapshot):
        decision = accepting(snapshot, [data.draw(st.sampled_from(files[0].hunks)).id])
        users = snapshot_of(snapshot.root, {"a": decision.edits[0].after})
        snapshot = users.with_draft(decision.rest)

    assert snapshot.user_text("a") == proposed


@given(TEXTS, TEXTS, st.data())
def test_typing_between_decisions_is_never_lost_and_the_review_ends(base, proposed, data):
    snapshot = drafting(snapshot_of(Path("nowhere"), {"a": base}), {"a": proposed})
    typed = []
    for _ in range(30):
        text, draft = snapshot.user_text("a"), snapshot.draft
        if not (files := file_reviews(snapshot)):
            break
        hunk = data.draw(st.sampled_from(files[0].hunks))
        action = data.draw(st.sampled_from(["accept", "reject", *["type"] * (len(typed) < 4)]))
        if action == "type":
            lines = split_lines(text)
            typed.append(f"typed {len(typed)}\n")
            lines.insert(data.draw(st.integers(0, max(0, len(lines) - 1))), typed[-1])
            text = "".join(lines)
        elif action == "accept" and not hunk.conflict:
            decision = accepting(snapshot, [hunk.id])
            assert decision.edits[0].after == apply_hunks(text, [hunk.hunk]), "only that hunk lands"
            text, draft = decision.edits[0].after, decision.rest
        else:
            draft = rejecting(snapshot, [hunk.id]).rest
        snapshot = snapshot_of(snapshot.root, {"a": text}).with_draft(draft)

    assert file_reviews(snapshot) == ()
    assert [snapshot.user_text("a").count(line) for line in typed] == [1] * len(typed)


def test_deciding_twice_on_one_of_twin_hunks_leaves_the_other(root):
    write(root, {"a": "x\nkeep\nx\nkeep\nx\n"})
    snapshot = drafting(snapshot_of(root), {"a": "y\nkeep\ny\nkeep\ny\n"})
    first = file_reviews(snapshot)[0].hunks[0]

    snapshot = snapshot.with_draft(rejecting(snapshot, [first.id]).rest)

    assert snapshot.read("a") == "x\nkeep\ny\nkeep\ny\n"
    assert rejecting(snapshot, [first.id]).decided == ()


@settings(max_examples=40)
@given(TEXTS, TEXTS, st.sampled_from(["", "\ufeff"]))
def test_git_applies_the_diff_of_any_edit(before, after, mark):
    with TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        write(root, {"a": (mark + before).encode()})
        if before != after:
            git(root, "apply", stdin=disk.encode(git_diff(root, [FileEdit("a", before, after)])))

        assert contents(root) == {"a": (mark + after).encode()}


def test_git_applies_creations_deletions_and_renames_from_a_subfolder(root):
    git(root.parent, "init", "-q")
    write(root, {"old name.py": "a\nb\n", "gone.sh": "x\n", "empty": "", 'caf é#%".py': b"\xe9\n"})
    (root / "gone.sh").chmod(0o755)
    edits = [
        FileEdit("pkg/new name.py", "a\nb\n", "a\nB\n", moved_from="old name.py"),
        FileEdit("gone.sh", "x\n", None),
        FileEdit("empty", "", None),
        FileEdit("pkg/__init__.py", None, ""),
        FileEdit('caf é#%".py', "\udce9\n", "\udce9\nmore\n"),
    ]

    git(root, "apply", stdin=disk.encode(git_diff(root, edits)))

    assert contents(root) == {
        "pkg/new name.py": b"a\nB\n",
        "pkg/__init__.py": b"",
        'caf é#%".py': b"\xe9\nmore\n",
    }


def test_the_tree_leaves_out_ignored_files_and_notices_every_change(root):
    hidden = ("build/a", "node_modules/a", ".venv/a", "venv/a", "src/__pycache__/a", ".git/a")
    write(root, {".gitignore": "build/\n", "src/venv/a.py": "", **dict.fromkeys(hidden, "")})
    tree = Tree(root)
    first = tree.scan()

    assert sorted(first.files) == [".gitignore", "src/venv/a.py"]
    assert tree.scan() is first
    write(root, {".gitignore": "src/\n\n\n"})
    assert sorted(tree.scan().files) == [".gitignore", "build/a"]


def test_a_checkout_follows_its_layouts_and_never_writes_through_a_link(root, tmp_path):
    write(root, {".gitignore": "gen/\n", "a.py": "a\n", "pkg/b.py": "b\n"})
    write(root, {"gen/c.py": "c\n", "gen/d.py": "d\n", "gen/e.py": "e\n"})
    before, listing, checkout = contents(root), Tree(root).scan(), Checkout(tmp_path / "checkout")

    def synced(texts, absent):
        layout = Layout(root, listing.files, texts, absent)
        for path in unlisted(root, listing):
            layout.link(path)
        checkout.sync(layout)
        paths = (path for path in {*before, "n/f.py"} if (checkout.root / path).exists())
        return {path: (checkout.root / path).read_bytes() for path in paths}

    assert synced({}, ()) == before
    texts = {"a.py": b"A\n", "gen/c.py": b"C\n", "n/f.py": b""}
    assert synced(texts, {"pkg/b.py", "gen/d.py"}) == {**texts, ".gitignore": b"gen/\n", "gen/e.py": b"e\n"}
    assert not (checkout.root / "pkg").exists()
    assert synced({}, ()) == contents(root) == before


@pytest.mark.skipif(sys.platform != "linux", reason="others allow no such name")
def test_a_name_that_is_not_utf_8_is_left_out_quietly(root, capfd):
    write(root, {"a.py": "", "caf\udce9.py": "", "z.py": ""})

    assert (sorted(Tree(root).scan().files), capfd.readouterr().err) == (["a.py", "z.py"], "")


def test_a_file_made_during_a_walk_is_found_by_the_next_scan(root, monkeypatch):
    def walk_and_write(*arguments, walk=traversal.walk):
        paths = walk(*arguments)
        (root / "late.py").touch()
        return paths

    monkeypatch.setattr(traversal, "walk", walk_and_write)
    scanned = Tree(root)

    assert [[*scanned.scan().files] for _ in range(2)] == [[], ["late.py"]]


def test_a_slow_scan_stands_for_a_moment_unless_a_change_is_expected(root, monkeypatch):
    monkeypatch.setattr(tree, "_SLOW_SECONDS", -1)
    monkeypatch.setattr(tree, "_STANDS_FOR", 10**9)
    write(root, {f"{number}.py": "" for number in range(50)})
    listing = (scanned := Tree(root)).recent()
    (root / "new.py").touch()

    assert scanned.recent() is listing
    scanned.expect_change()
    assert "new.py" in scanned.recent().files


@pytest.mark.parametrize("rules", [".git/info/exclude", ".gitignore", "app/.ignore", "app/src/.gitignore"])
def test_a_change_to_an_ignore_file_that_is_not_listed_is_noticed(root, monkeypatch, rules):
    monkeypatch.setattr(traversal, "_TICK_NANOSECONDS", 0)
    write(root, {".git/HEAD": "", "app/src/a.py": "", rules: ".*ignore\na.py\n"})
    scanned = Tree(root / "app")

    assert not scanned.scan().files
    (root / rules).write_text(".*ignore\n")
    assert [*scanned.scan().files] == ["src/a.py"]


def test_a_change_to_the_global_ignore_file_is_noticed(root, monkeypatch, scrubbed_environment):
    monkeypatch.setattr(traversal, "_TICK_NANOSECONDS", 0)
    write(root, {".git/HEAD": "", "a.py": "", "b.py": ""})
    scanned = Tree(root)

    def listed_after(files):
        write(scrubbed_environment, files)
        return sorted(scanned.scan().files)

    assert listed_after({}) == ["a.py", "b.py"]
    assert listed_after({".config/git/ignore": "a.py\n"}) == ["b.py"]
    assert listed_after({".gitconfig": "[core]\nexcludesFile = ~/mine\n", "mine": "b.py\n"}) == ["a.py"]
    assert listed_after({"mine": ""}) == ["a.py", "b.py"]


def test_a_tree_that_was_too_large_is_looked_at_again(root, monkeypatch):
    for name, value in (("_TICK_NANOSECONDS", 0), ("_REFUSED_FOR", 0), ("MAX_PATHS", 10)):
        monkeypatch.setattr(traversal, name, value)
    write(root, {f"data/raw/{number}": "" for number in range(20)})
    scanned = Tree(root)

    with pytest.raises(UserError):
        scanned.scan()
    (root / "data/raw/.ignore").write_text("*\n")
    assert not scanned.scan().files


def test_a_new_file_is_found_where_times_are_kept_in_whole_seconds(root, monkeypatch):
    second = traversal.time.time_ns() // 10**9 * 10**9
    monkeypatch.setattr(traversal.time, "time_ns", lambda: second + 10**9 // 2)

    def coarse(*arguments, states=traversal._states):
        return {path: (kind, (second, second, 0)) for path, (kind, _) in states(*arguments).items()}

    monkeypatch.setattr(traversal, "_states", coarse)
    (scanned := Tree(root)).scan()
    (root / "new.py").touch()

    assert [*scanned.scan().files] == ["new.py"]


def test_a_rewrite_of_the_same_size_is_seen_where_stamps_keep_whole_seconds(root, monkeypatch):
    def coarse(path, lstat=os.lstat):
        status = lstat(path)
        return SimpleNamespace(
            st_mode=status.st_mode, st_size=status.st_size, st_mtime_ns=10**18, st_ctime_ns=10**18
        )

    write(root, {"a.py": "x = 1\n"})
    files = Tree(root)
    with monkeypatch.context() as patched:
        patched.setattr(os, "lstat", coarse)
        patched.setattr(traversal.time, "time_ns", lambda: 10**18 + 10**8)
        first, same = files.scan(), files.scan()
        write(root, {"a.py": "x = 2\n"})
        changed = tree.changed_paths(first.files, files.scan().files)

    assert same is first and changed == {"a.py"}
