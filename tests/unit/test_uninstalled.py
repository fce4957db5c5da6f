"""Which of a draft's dependencies the user's environment lacks."""

import json

import pytest

from lsp_agent.config.settings import Settings
from lsp_agent.project import workspace_of
from lsp_agent.project.dependencies import uninstalled
from lsp_agent.project.semver import in_range
from tests.support.files import drafting, snapshot_of, write

SITE = ".venv/lib/python3.11/site-packages"
PYTHON = {
    ".venv/pyvenv.cfg": "",
    f"{SITE}/Net_Lib-1.0.dist-info/METADATA": "Requires-Dist: base\nRequires-Dist: h2; extra == 'fast'\n",
    f"{SITE}/Net_Lib-1.0.dist-info/RECORD": "net/__init__.py,,\nNet_Lib-1.0.dist-info/RECORD,,\n",
    f"{SITE}/base-3.0.dist-info/METADATA": "Name: base\n",
}


def project(*dependencies, version="1", rest=""):
    return f'[project]\nname = "app"\nversion = "{version}"\ndependencies = {[*dependencies]}\n{rest}'


def uv_lock(own="1", **versions):
    packages = [f'name = "{name}"\nversion = "{version}"' for name, version in versions.items()]
    packages.append(f'name = "app"\nversion = "{own}"\nsource = {{ editable = "." }}')
    return "".join(f"[[package]]\n{package}\n" for package in packages)


def found_in(root, draft):
    snapshot = drafting(snapshot_of(root), draft)
    return uninstalled(snapshot, workspace_of(snapshot, Settings()), None)


def poetry(version):
    return f'[tool.poetry.dependencies]\npython = "^3.9"\nnet-lib = "{version}"\n'


BUMPED = [("net-lib", "==2.0", "1.0")]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("pyproject.toml", project("net-lib==1.0"), project("Net_Lib == 2.0"), BUMPED),
        ("pyproject.toml", project("net-lib==1.0"), project("net-lib>=0.9"), []),
        ("pyproject.toml", project("absent"), project("absent", version="2"), []),
        ("pyproject.toml", project(), project("new"), [("new", "any version", None)]),
        ("pyproject.toml", project(), project("new; python_version < '3.9'"), []),
        ("pyproject.toml", project(), project("net-lib[fast]"), [("net-lib", "[fast]", "1.0")]),
        ("pyproject.toml", project("net-lib"), project(), [("net-lib", "", "1.0")]),
        ("pyproject.toml", project("net-lib", "base"), project("net-lib"), []),
        ("pyproject.toml", project("net-lib"), project(rest="[dependency-groups]\ndev = ['net-lib']"), []),
        ("pyproject.toml", poetry("1.0"), poetry("^2.1"), [("net-lib", "==2.*,>=2.1", "1.0")]),
        ("pyproject.toml", poetry("1.0"), poetry("^1.0"), []),
        ("requirements/dev.txt", "net-lib==1.0\n", "net-lib==2.0 \\\n  --hash=sha256:00  # why\n", BUMPED),
        ("constraints.txt", "", "net-lib==2.0\nabsent==1\n", BUMPED),
        ("setup.cfg", "", "[options]\ninstall_requires =\n  net-lib==2.0\n", BUMPED),
        ("setup.py", "", "setup(install_requires=['net-lib==2.0'])\n", BUMPED),
        ("Pipfile", "", "[packages]\nnet-lib = '==2.0'\n", BUMPED),
        ("uv.lock", uv_lock(base="3.0"), uv_lock(base="3.1", colorama="1"), [("base", "3.1", "3.0")]),
        ("uv.lock", uv_lock(base="2.0"), uv_lock(base="3.0"), []),
        ("uv.lock", uv_lock(base="2.0"), uv_lock("2", base="2.0"), []),
        ("uv.lock", uv_lock(base="3.0"), None, []),
    ],
)
def test_python(root, path, old, new, expected):
    write(root, {**PYTHON, path: old})

    assert [(each.name, each.wanted, each.installed) for each in found_in(root, {path: new})] == expected


def test_a_finding_names_its_package_manifest_and_modules(root):
    write(root, {f"api/{path}": text for path, text in (PYTHON | {"pyproject.toml": project()}).items()})

    (found,) = found_in(root, {"api/pyproject.toml": project("net-lib>1")})

    assert (found.manifest, found.modules) == ("api/pyproject.toml", ("net",))


def needs(key="dependencies", **ranges):
    return json.dumps({key: ranges})


def npm_lock(version):
    return json.dumps({"packages": {"": {"version": version}, "node_modules/pad": {"version": version}}})


def pnpm_lock(version):
    return f"packages:\n\n  pad@{version}:\n    resolution: {{integrity: x}}\n"


NEWER = [("pad", "1.3.0", "1.2.0")]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a/package.json", needs(pad="^1.0.0"), needs(pad="^2.0.0"), [("pad", "^2.0.0", "1.2.0")]),
        ("a/package.json", needs(pad="^1.0.0"), needs(pad="^1.2.0"), []),
        ("a/package.json", needs(), needs(new="1"), [("new", "1", None)]),
        ("a/package.json", needs(), needs("peerDependencies", new="1"), []),
        ("a/package.json", needs(pad="1"), needs(), [("pad", "", "1.2.0")]),
        ("package-lock.json", npm_lock("1.2.0"), npm_lock("1.3.0"), NEWER),
        ("pnpm-lock.yaml", pnpm_lock("1.2.0"), pnpm_lock("1.3.0"), NEWER),
        ("yarn.lock", 'pad@^1:\n  version "1.2.0"\n', 'pad@^1:\n  version "1.3.0"\n', NEWER),
        ("pnpm-workspace.yaml", "catalog:\n  pad: 1.2.0\n", "catalog:\n  pad: 1.3.0\n", NEWER),
    ],
)
def test_node(root, path, old, new, expected):
    write(root, {"package.json": '{"workspaces": ["*"]}', path: old})
    write(root, {"node_modules/pad/package.json": '{"version": "1.2.0"}'})

    assert [(each.name, each.wanted, each.installed) for each in found_in(root, {path: new})] == expected


@pytest.mark.parametrize(
    ("version", "holding", "failing"),
    [
        (
            "1.2.3",
            ["", "*", "1", "1.x", "^1.0", "~1.2.0", ">= 1 <2", "0 || 1", "1 - 1.2"],
            ["^1.3", "~1.1", ">1"],
        ),
        ("0.2.3", ["^0.2.1", "^0", "^0.2.3-beta.1"], ["^0.1.0", "^0.0.3", "latest", "github:a/b"]),
        ("2.0.0-rc.1", ["^2.0.0-rc.1"], ["^2.0.0", "^1"]),
    ],
)
def test_npm_ranges(version, holding, failing):
    assert [wanted for wanted in holding + failing if in_range(version, wanted)] == holding
