"""A huge tree, and a long day: what grows with the files, and what grows with the turns.

python -m benchmarks.speed.scale [tree] [turns]
"""

import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.speed import processes
from benchmarks.speed.instant_model import InstantModel
from benchmarks.speed.served import Served, edit, unpack_django, workbench
from tests.support.cli import COMMAND
from tests.support.files import BROKEN, CART, MENDED, SHOP, git, write
from tests.support.plugin import finish

CART_PATH, WRONG = "shop/cart.py", BROKEN.removeprefix("return ")
IGNORED_FOLDERS, TURNS = 50_000, 1000


def grow(root: Path, django: Path, copies: range) -> None:
    """Each copy's text is its own, or the index would parse only one."""
    for number in copies:
        copy = shutil.copytree(django, root / f"copy{number}", symlinks=True)
        for file in copy.rglob("*.py"):
            file.write_bytes(file.read_bytes() + b"\n# %d\n" % number)


def start_seconds(root: Path) -> float:
    with Served(root) as editor:
        return editor.start_seconds


def tree(scratch: Path, model: InstantModel) -> None:
    django, empty, root = unpack_django(scratch), scratch / "empty", scratch / "huge"
    empty.mkdir()
    write(root, SHOP | {".gitignore": "data/\n"})
    git(root, "init", "-q")
    write(root, {f"data/{n // 250}/{n}/row.py": "" for n in range(IGNORED_FOLDERS)})
    for copies in (range(1), range(1, 10)):
        grow(root, django, copies)
        files = len(git(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")) - 1
        variables = processes.scrubbed(scratch / f"cold{copies.stop}", model.url)
        used = processes.measure([*COMMAND, "map"], root, variables)
        assert used.code == 0, used.output
        print(f"{files:,} files: indexed in {used.seconds:.1f} s, with at most {used.peak:.0f} MiB")

    starts = zip(*((start_seconds(empty), start_seconds(root)) for _ in range(9)), strict=True)
    print("Start: {:.2f} s in an empty folder, {:.2f} s here".format(*map(statistics.median, starts)))
    with Served(root) as editor:
        editor.open(CART_PATH)
        editor.expect("$/progress", "files")
        model.script.append(edit("Mended.", (CART_PATH, BROKEN, MENDED)))
        seconds, _ = editor.fix(CART_PATH, WRONG)
        shown = [m["params"]["value"] for m in editor.received if m.get("method") == "$/progress"]
        assert all(value["kind"] != "end" for value in shown), "the index was done first"
        watches = sum(
            info.read_text().count("inotify wd")
            for process in processes.family(editor.process.pid)
            for info in process.glob("fdinfo/*")
        )
    print(f"First fix, while indexing: verified in {seconds:.1f} s. File watches: {watches}")


def turns(scratch: Path, model: InstantModel) -> None:
    """Fixes that are accepted or rejected, and sessions with a search, a command and a follow-up."""
    write(root := scratch / "shop", SHOP)
    with Served(root) as editor:
        editor.open(CART_PATH)
        for turn in range(4, TURNS + 1, 4):
            for decision in ("accept", "reject"):
                editor.retype(CART_PATH, f"{CART}# {decision} {turn}\n")
                model.script.append(edit("Mended.", (CART_PATH, BROKEN, MENDED)))
                editor.decide(decision, editor.fix(CART_PATH, WRONG)[1])
            editor.forget()
            model.script += [("search", {"query": "total"}), ("shell", {"command": "ls"}), "Found.", "Yes."]
            finish(editor, text="Sure?", session=finish(editor, text="Where is the total?")["session"])
            model.requests.clear()
            if turn in (100, 500, TURNS):
                server, *children = processes.family(editor.process.pid)
                descriptors, threads = (len([*(server / name).iterdir()]) for name in ("fd", "task"))
                print(
                    f"Turn {turn:,}: {processes.resident(server):.0f} MiB, "
                    f"{descriptors} descriptors, {threads} threads; "
                    f"{len(children)} children with {processes.resident(*children):.0f} MiB"
                )


if __name__ == "__main__":
    processes.isolate()
    for part in (tree, turns):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with workbench() as bench:
                part(*bench)
