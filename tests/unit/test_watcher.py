"""A watched tree lists what a scan lists, and looks at few files for it."""

import random
import shutil
import sys
from contextlib import closing, suppress

import pytest

from lsp_agent.system import file_events
from lsp_agent.workspace import traversal, tree, watcher
from lsp_agent.workspace.tree import Tree, changed_paths
from tests.support.files import contents, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems scan")
FILES = {f"{a}/{b}/{c}.py": "" for a in "abc" for b in "abc" for c in "abc"}


@pytest.fixture
def watched(root, monkeypatch):
    monkeypatch.setattr(traversal, "_WORTH_WATCHING", 5)
    monkeypatch.setattr(traversal, "_TICK_NANOSECONDS", 0)
    monkeypatch.setattr(tree, "_STANDS_FOR", 0)
    monkeypatch.setattr(watcher, "_FOLDERS_IN_A_QUEUE", 5)
    write(root, FILES | {".gitignore": "data/\n", "data/big/row": ""})
    with closing(Tree(root, watched=True)) as files:
        yield files


@pytest.fixture
def looked_at(monkeypatch):
    paths = []

    def stamp(self, wanted, stamp=traversal.Walk._stamp):
        paths[:] = wanted
        return stamp(self, wanted)

    monkeypatch.setattr(traversal.Walk, "_stamp", stamp)
    return paths


def settled(files):
    return [files.recent() for _ in range(3)][-1]


def test_a_write_is_seen_at_once_by_a_look_at_that_file_and_its_folder(watched, root, looked_at):
    before, untouched = settled(watched), contents(root)
    assert (watched.recent(), looked_at, contents(root)) == (before, [], untouched)
    assert not any(folder.startswith("data") for folder in watched._walk._watcher.folders)

    for size in range(1, 200):
        (root / "b/c/a.py").write_text("x" * size)
        assert watched.recent().files["b/c/a.py"][2] == size

    assert sorted(looked_at) == ["b/c", "b/c/a.py"]


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_give_the_listing_that_a_scan_gives(watched, root, seed):
    chance = random.Random(seed)

    def place(depth):
        return root.joinpath(*chance.choices("abcd", k=depth))

    changes = [
        lambda: (place(2) / "a.py").write_text("x" * chance.randrange(10**4)),
        lambda: (place(2) / "a.py").write_text("x" * chance.randrange(10**4)),
        lambda: (place(2) / "a.py").unlink(),
        lambda: place(chance.randint(1, 3)).mkdir(parents=True),
        lambda: place(depth := chance.randint(1, 2)).rename(place(depth)),
        lambda: shutil.copytree(place(2), place(2), symlinks=True),
        lambda: shutil.rmtree(place(2)),
        lambda: place(2).symlink_to(place(2)),
        lambda: (root / ".gitignore").write_text(chance.choice(["", "a/\n", "*.py\n!a.py\n"])),
    ]
    for _ in range(120):
        for change in chance.choices(changes, k=chance.randint(0, 4)):
            with suppress(OSError):
                change()
        ours, scanned = watched.recent(), Tree(root).scan()
        assert (ours.files, ours.folders, ours.links) == (scanned.files, scanned.folders, scanned.links)


def test_another_folder_in_the_roots_place_is_watched_anew(watched, root, tmp_path):
    settled(watched)
    root.rename(tmp_path / "old")
    write(root, FILES)
    before = settled(watched)
    (root / "a/a/a.py").write_text("new")

    assert changed_paths(before.files, watched.recent().files) == {"a/a/a.py"}


def test_a_write_that_no_event_tells_of_is_found_by_a_scan_or_a_report(watched, root, tmp_path):
    for name in "ab":
        (tmp_path / name).hardlink_to(root / f"a/a/{name}.py")
    before = settled(watched)
    for name in "ab":
        (tmp_path / name).write_text("unannounced")

    watched.expect_change("a/a/a.py")
    assert changed_paths(before.files, watched.recent().files) == {"a/a/a.py"}
    assert changed_paths(before.files, watched.scan().files) == {"a/a/a.py", "a/a/b.py"}


@pytest.mark.parametrize("trouble", ["nfs4", "fakeowner", "few watches", "no watches"])
def test_scanning_serves_where_events_do_not(watched, root, tmp_path, monkeypatch, looked_at, trouble):
    def refuse(folders):
        raise OSError("OS file watch limit reached")

    limit, mounts = tmp_path / "limit", tmp_path / "mounts"
    limit.write_text("12" if trouble == "few watches" else "8192")
    mounts.write_text("disk / ext4 rw\n" + f"host {root}/c {trouble} rw\n" * ("watches" not in trouble))
    monkeypatch.setattr(file_events, "_MAX_WATCHES", limit)
    monkeypatch.setattr(file_events, "_MOUNTS", mounts)
    if trouble == "no watches":
        monkeypatch.setattr(file_events, "EventQueue", refuse)
    before = settled(watched)
    (root / "c/c/c.py").write_text("new")

    assert changed_paths(before.files, watched.recent().files) == {"c/c/c.py"}
    assert "c/c/a.py" in looked_at
    assert ("a/a/a.py" in looked_at) == (trouble != "few watches")
