"""Against code, a model server and installers that we did not write."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support.cli import lsp_agent
from tests.support.environment import INSTALLER_ENVIRONMENT, REPOSITORY, download
from tests.support.files import git
from tests.support.llama import llama_server
from tests.support.model_server import ModelServer, call, say
from tests.support.scenario import edit

pytestmark = pytest.mark.slow


def test_a_fix_in_django_is_checked_across_it_and_ignores_its_old_diagnostics(tmp_path, model):
    with tarfile.open(download("django.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (django,) = tmp_path.iterdir()
    file = django / "django/utils/text.py"
    seeded = file.read_text() + "\n\ndef word_count(text: str) -> int:\n    return text.split()\n"
    file.write_text(seeded)
    model.script(
        edit(
            "django/utils/text.py",
            "def camel_case_to_spaces(value)",
            "def camel_case_to_spaces(value, gap)",
            done="Oops.",
        ),
        edit(
            "django/utils/text.py",
            "def camel_case_to_spaces(value, gap)",
            "def camel_case_to_spaces(value, gap=None)",
        ),
        edit(
            "django/utils/text.py",
            "return text.split()\n",
            "return len(text.split())\n",
            done="Counts words.",
        ),
    )

    ran = lsp_agent(django, "fix", f"django/utils/text.py:{seeded.count(chr(10))}", "--json")

    assert "django/db/models/options.py" in model.requests[1].tail
    assert "New errors" not in model.requests[2].tail
    assert (ran.code, ran.json["verdict"], len(ran.json["fixed"]), ran.json["new"]) == (0, "verified", 1, [])
    before, after = map(int, re.search(r"Verified: (\d+) errors before, (\d+) after", ran.err).groups())
    assert before - 1 == after > 0
    assert file.read_text() == seeded


def test_the_second_request_of_a_session_hits_llama_cpps_cache(shop, monkeypatch, tmp_path_factory):
    """On one API, since reading the prefix takes it a minute. tests/providers has the cache on all three."""
    with llama_server(tmp_path_factory.mktemp("llama"), reply_tokens=8) as llama:
        for name, value in (llama.env | {"LSP_AGENT_MODEL": llama.model("openai-chat")}).items():
            monkeypatch.setenv(name, value)
        lsp_agent(shop, "run", "Say hello.", "--max-steps", "1")
        ran = lsp_agent(shop, "run", "Say goodbye.", "--resume", "last", "--max-steps", "1", "--json")

    first, second = (request["usage"] for request in ran.json["requests"][:2])
    assert second["cache_read"] >= 0.9 * (first["input"] + first["cache_read"]) > 500


def test_an_installed_copy_fixes_the_example(tmp_path):
    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=INSTALLER_ENVIRONMENT, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr.decode()

    run(sys.executable, "-m", "build", "--outdir", "dist", REPOSITORY)  # the wheel is built from the sdist
    git(tmp_path, "clone", "-q", REPOSITORY, "clone")
    address = f"git+{(tmp_path / 'clone').as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "from-git", address)
    requirement, from_git = (next((tmp_path / folder).glob("*.whl")) for folder in ("dist", "from-git"))
    with zipfile.ZipFile(requirement) as ours, zipfile.ZipFile(from_git) as theirs:
        needed = {
            "lsp_agent/__main__.py",
            "lsp_agent/skills/ci-debug/SKILL.md",
            "lsp_agent/testing/hooks/run.cjs",
        }
        assert needed <= {*ours.namelist()} & {*theirs.namelist()}
    run(sys.executable, "-m", "venv", "environment")
    programs = tmp_path / "environment" / ("Scripts" if sys.platform == "win32" else "bin")
    run(programs / "pip", "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", requirement)
    example = shutil.copytree(REPOSITORY / "examples/shop", tmp_path / "example")

    ran = lsp_agent(example, "fix", "--json", command=[programs / "lsp-agent"])
    assert (ran.code, ran.json["verdict"]) == (0, "verified")
    with ModelServer() as model, pytest.MonkeyPatch.context() as patch:
        for name, value in model.env.items():
            patch.setenv(name, value)
        model.script(call("search", query="cents_with_vat"), say("Found."))
        assert lsp_agent(example, "run", "Look", command=[programs / "lsp-agent"]).out == "Found.\n"
    assert "ci-debug:" in model.requests[0].text
    assert "class Cart" in lsp_agent(example, "map", command=[programs / "lsp-agent"]).out
    assert "shop/cart.py" in model.requests[1].results[0]
