"""Keeping up with the disk, buffers and draft, with the cache and the workers."""

import asyncio
import os
import sqlite3
import stat
import sys
from contextlib import closing

import pytest
from blockbuster import blockbuster_ctx

from lsp_agent.symbols.store import SPARE_RECORDS
from tests.support.files import SHOP, drafting, snapshot_of, write

MANY = {
    f"parts/part{n}.py": f"from shop.cart import Cart\ndef make_{n}(): return Cart()\n" for n in range(450)
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX processes or modes")


def places(index, snapshot, name):
    return [symbol.path for symbol in index.find(snapshot, name, exact=True)]


def has_children():
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


async def progress_of(index, root):
    steps = []
    await index.refresh(snapshot_of(root), lambda *step: steps.append(step))
    return steps


async def test_a_cold_index_answers_from_the_buffers_and_touches_no_disk(root, cache, new_index):
    write(root, SHOP)
    index, snapshot = new_index(), snapshot_of(root, {"new.py": "def fresh(): ..."})
    assert not index.is_complete
    assert [file.path for file in index.rank(snapshot, "cart")] == ["new.py"]
    assert not cache.exists()


async def test_a_refresh_follows_changed_new_and_deleted_files(root, indexed):
    index, snapshot = await indexed(SHOP)
    write(root, {"shop/cart.py": "class Basket: ...", "shop/new.go": "package shop\nfunc Cart() {}"})
    (root / "shop/item.py").unlink()
    await index.refresh(snapshot)
    assert index.is_complete
    found = [places(index, snapshot, name) for name in ("Basket", "Cart", "Item")]
    assert found == [["shop/cart.py"], ["shop/new.go"], []]


async def test_draft_and_buffers_lie_over_the_disk_and_leave_no_trace(root, indexed):
    index, saved = await indexed(SHOP)
    typed = snapshot_of(root, {"shop/cart.py": "class Basket: ...\n"})
    drafted = drafting(typed, {"shop/item.py": None, "shop/new.py": "class Cart: ...\n"})
    found = [places(index, drafted, name) for name in ("Basket", "Cart", "Item")]
    assert found == [["shop/cart.py"], ["shop/new.py"], []]
    assert places(index, saved, "Cart") == ["shop/cart.py"]


async def test_files_that_cannot_be_parsed_are_known_by_their_paths(indexed):
    files = {"binary.py": b"\0\1", "huge.py": "a = 1\n" * 200_000, "packed.js": "function f(){};" * 1000}
    index, snapshot = await indexed({**files, ".gitignore": "out/", "out/built.py": "a = 1"})
    assert {file.path: file.symbols for file in index.rank(snapshot, "")} == dict.fromkeys(files, ())


async def test_a_new_process_finds_everything_in_the_cache(root, indexed, new_index):
    await indexed(SHOP)
    assert await progress_of(new_index(), root) == [(4, 4)]


async def test_concurrent_refreshes_share_the_work_and_its_progress(root, new_index):
    write(root, MANY)
    index = new_index()
    first, second = await asyncio.gather(progress_of(index, root), progress_of(index, root))
    assert first == second == sorted(set(first))
    assert (first[0], first[-1]) == ((0, 450), (450, 450))


async def test_a_build_never_blocks_the_event_loop(root, new_index, caplog):
    write(root, MANY)
    index, snapshot = new_index(), snapshot_of(root)
    with blockbuster_ctx("lsp_agent") as guard:
        guard.functions["threading.Lock.acquire"].deactivate()
        guard.functions["threading.Lock.acquire_lock"].deactivate()
        await index.refresh(snapshot)
    assert places(index, snapshot, "make_449") == ["parts/part449.py"]
    assert not caplog.records


@posix_only
@pytest.mark.parametrize("how", ["cancel", "close"])
async def test_a_stopped_build_leaves_no_worker_and_the_next_goes_on_from_there(root, new_index, how):
    write(root, MANY)
    index, under_way = new_index(), asyncio.Event()
    task = asyncio.create_task(index.refresh(snapshot_of(root), lambda done, _: done and under_way.set()))
    await under_way.wait()
    assert has_children()
    if how == "cancel":
        task.cancel()
    else:
        await index.close()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not has_children()
    steps = await progress_of(index if how == "cancel" else new_index(), root)
    assert steps[0][0] > 0
    assert steps[-1] == (450, 450)


async def test_workers_import_nothing_from_the_project(root, indexed, monkeypatch, caplog):
    monkeypatch.chdir(root)
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.setattr(sys, "path", ["", str(root), *sys.path])
    marks = f"open({str(root / 'imported')!r}, 'w').close()"
    await indexed({**MANY, "sitecustomize.py": marks, "struct.py": marks})
    assert not (root / "imported").exists()
    assert not caplog.records


async def test_a_thread_takes_over_when_no_worker_starts(root, indexed, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(root / "no-python"))
    index, snapshot = await indexed(MANY)
    assert places(index, snapshot, "make_7") == ["parts/part7.py"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"item_count", b"item_cxunt"),
    ],
    ids=["overwritten", "cut short", "a changed byte"],
)
async def test_a_damaged_cache_is_rebuilt(root, cache, indexed, new_index, damage):
    first, _ = await indexed(SHOP)
    await first.close()
    (file,) = cache.rglob("*.sqlite")
    file.write_bytes(damage(file.read_bytes()))
    index, snapshot = await indexed({})
    assert places(index, snapshot, "item_count") == ["shop/cart.py"]
    assert await progress_of(new_index(), root) == [(4, 4)]


async def test_the_index_works_without_a_cache(cache, indexed):
    cache.write_text("a file where the folder should be")
    index, snapshot = await indexed(SHOP)
    assert places(index, snapshot, "Cart") == ["shop/cart.py"]


async def test_two_indexes_fill_one_cache_at_once(root, new_index):
    write(root, MANY)
    await asyncio.gather(progress_of(new_index(), root), progress_of(new_index(), root))
    assert await progress_of(new_index(), root) == []


@pytest.mark.parametrize("is_damaged", [False, True])
async def test_a_new_process_goes_on_from_the_checkpoint(
    root, cache, tmp_path, indexed, new_index, is_damaged
):
    await indexed({**MANY, **SHOP})
    write(root, {"shop/cart.py": "class Basket: ..."})
    (root / "parts/part1.py").unlink()
    if is_damaged:
        with closing(sqlite3.connect(*cache.rglob("*.sqlite"))) as database, database:
            database.execute("UPDATE checkpoint SET data = substr(data, 2) WHERE rowid = 2")
    warm, cold, snapshot = new_index(), new_index(tmp_path / "empty"), snapshot_of(root)
    assert await progress_of(warm, root) == ([(452, 453), (453, 453)] if is_damaged else [(0, 1), (1, 1)])
    await cold.refresh(snapshot)
    assert warm.rank(snapshot, "make a cart", limit=500) == cold.rank(snapshot, "make a cart", limit=500)


@posix_only
async def test_only_the_user_can_read_the_cache(cache, indexed):
    await indexed(SHOP)
    assert {stat.S_IMODE(entry.stat().st_mode) for entry in cache.rglob("*")} == {0o700, 0o600}


async def test_the_cache_keeps_only_so_many_texts_that_have_gone(root, cache, indexed):
    files = {f"gone{n}.py": f"a = {n}" for n in range(SPARE_RECORDS + 5)}
    index, snapshot = await indexed(files)
    for path in files:
        (root / path).unlink()
    await index.refresh(snapshot)
    with closing(sqlite3.connect(*cache.rglob("*.sqlite"))) as database:
        counts = [database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("files", "records")]
    assert counts == [0, SPARE_RECORDS]


async def test_the_cache_of_a_project_that_was_long_unused_is_removed(cache, indexed):
    write(cache, {"symbols/old.sqlite": "", "symbols/recent.sqlite": ""})
    os.utime(cache / "symbols/old.sqlite", (0, 0))
    await indexed(SHOP)
    assert not (cache / "symbols/old.sqlite").exists()
    assert (cache / "symbols/recent.sqlite").exists()
