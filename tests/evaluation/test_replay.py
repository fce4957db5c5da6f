import json
import shlex
import shutil
import subprocess
import sys

import pytest

from benchmarks.replay import repositories
from benchmarks.replay.break_sites import KINDS, sites
from benchmarks.replay.errors import PARSERS
from lsp_agent.process import bundled_program
from tests.support.environment import REPOSITORY
from tests.support.files import write

PRICES = "def taxed(price: int) -> int:\n    return price * 2\n"
CART = "from prices import taxed\n\n\ndef total(price: int) -> int:\n    return taxed(price)\n"
HISTORY = {
    "Start": {"ty.toml": "", "prices.py": PRICES, "cart.py": CART, "old.py": "count: int = ''\n"},
    "Move an old error": {"old.py": "first = chr(1)\ncount: int = ''\n"},
    "Write a page": {"README.md": "A shop.\n"},
    "Break another file": {"prices.py": PRICES.replace("price: int", "price: int, rate: int")},
}
SAMPLES = {
    "a.py": "from b import c\n\ndef f(x: int) -> int:\n    return c(x)\n",
    "a.ts": "import { c } from './b'\nexport function f(x: number): number { const y = c(x); return y }\n",
    "a.go": 'package a\n\nimport "b"\n\nfunc F(x int) int { return b.C(x) }\n',
}
SAMPLES["a.vue"] = f'<template><p /></template>\n<script lang="ts">\n{SAMPLES["a.ts"]}</script>\n'


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True).strip()


@pytest.fixture
def replay(root, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("this system has no network namespaces")
    git(root, "init", "--initial-branch=main")
    for subject, files in HISTORY.items():
        write(root, files)
        git(root, "add", ".")
        git(root, "commit", "-m", subject)
    ty = shlex.quote(str(bundled_program("ty", "ty")))
    log = shlex.quote(str(tmp_path / "runs"))
    run = f"echo key=$SOME_KEY >> {log}; {ty} check --output-format concise"
    commands = f'commands = [{{ run = {json.dumps(run)}, format = "ty" }}]'
    write(tmp_path, {"known.toml": f'[project]\ncommits = 5\ncovers = ["*.py"]\n{commands}\n'})

    def replay(*flags):
        files = ["--cache", tmp_path / "cache", "--repositories", tmp_path / "known.toml"]
        command = [sys.executable, "-m", "benchmarks.replay", root, *files, *flags]
        return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)

    return replay


@pytest.mark.slow
def test_commits_are_judged_by_a_cached_oracle_and_the_clone_is_restored(replay, root, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    assert replay("--oracle-only").returncode == 0
    runs = (tmp_path / "runs").read_text()
    assert set(runs.split()) == {"key="}

    ran = replay("--results", tmp_path / "results.jsonl")

    assert ran.returncode == 0, ran.stderr
    cases = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [(case["subject"], case["oracle"]["answer"], case["outcome"]) for case in cases] == [
        ("Break another file", "broken", "failing"),
        ("Break another file", "broken", "failing"),
        ("Move an old error", "clean", "verified"),
        ("Move an old error", "broken", "failing"),
    ]
    assert "| all | 2 | 4 | 1/3/0 |" in ran.stdout
    assert (tmp_path / "runs").read_text() == runs
    assert (git(root, "branch", "--show-current"), git(root, "status", "--porcelain")) == ("main", "")


@pytest.mark.slow
def test_a_clone_with_uncommitted_changes_is_left_alone(replay, root):
    write(root, {"cart.py": "# mine\n"})
    ran = replay()
    assert (ran.returncode, (root / "cart.py").read_text()) == (1, "# mine\n")
    assert "uncommitted changes" in ran.stderr


@pytest.mark.parametrize("path", SAMPLES)
def test_each_kind_of_break_has_a_site_in_each_language(path):
    assert [kind for kind in KINDS if not list(sites(path, SAMPLES[path], kind))] == []


def test_each_recorded_command_has_a_parser():
    known = repositories.load(repositories.KNOWN).values()
    assert {command.format for repository in known for command in repository.commands} <= PARSERS.keys()


def test_an_error_in_the_settings_of_tsc_is_not_taken_for_a_finding():
    output = "tsconfig.json(3,5): error TS5101: Deprecated.\nsrc/a.ts(1,2): error TS2304: No such name.\n"
    assert [error.path for error in PARSERS["tsc"](output)] == ["src/a.ts"]


@pytest.mark.slow
def test_check_gives_the_verdicts_that_the_drafts_get(replay):
    done = replay("--check")

    assert "as merged: failing" in done.stdout, done.stderr
    assert "| all | 2 | 4 of 4 |" in done.stdout
