"""A workspace with more packages than there may be servers."""

from lsp_agent.checkers import Checks, pool, runs
from lsp_agent.config.settings import Settings
from lsp_agent.core.tasks import Targets
from tests.support.files import snapshot_of, write


async def test_every_dependent_is_judged_by_a_few_servers_at_a_time(root, tmp_path, monkeypatch):
    for module in (pool, runs):
        monkeypatch.setattr(module, "MAX_SERVERS", 4)
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["p*"]\n'}
    for n in range(7):
        files[f"p{n}/pyproject.toml"] = f'[project]\nname = "p{n}"\ndependencies = {["p0"] if n else []}\n'
        files[f"p{n}/src/p{n}/__init__.py"] = "from p0 import one\n\nN = one()\n" if n else "def one(): ...\n"
    write(root, files)
    checks = Checks(root, Settings(), tmp_path / "cache")
    draft = snapshot_of(root).with_texts({"p0/src/p0/__init__.py": "def one(start: int): ...\n"})

    report = await checks.check(draft, Targets())
    running = sum(server.is_running for server in checks.pool._servers.values())
    await checks.close()

    assert [found.path for found in report.new_errors] == [f"p{n}/src/p{n}/__init__.py" for n in range(1, 7)]
    assert running <= 4
