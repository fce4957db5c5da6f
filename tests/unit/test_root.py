import pytest

from lsp_agent.project.root import find_root, package_folder
from lsp_agent.workspace.traversal import walk
from tests.support.files import git, write

WORKSPACES = {
    "uv": {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]', "libs/a/pyproject.toml": ""},
    "npm": {"package.json": '{"workspaces": ["./libs/*"]}', "libs/a/package.json": "{}"},
    "yarn": {"package.json": '{"workspaces": {"packages": ["libs/**"]}}', "libs/a/package.json": "{}"},
    "pnpm": {"pnpm-workspace.yaml": "packages:\n  - libs/*\n", "libs/a/package.json": "{}"},
    "cargo": {"Cargo.toml": '[workspace]\nmembers = ["libs/a"]', "libs/a/Cargo.toml": ""},
    "go": {"go.work": "go 1.22\n\nuse (\n\t./libs/a // ours\n)\n", "libs/a/go.mod": "module a"},
}


def commit(folder):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")


@pytest.mark.parametrize("files", WORKSPACES.values(), ids=WORKSPACES)
def test_a_workspace_claims_its_members_and_no_other_package(root, files):
    write(root, files | {"libs/a/src/x": "", "docs/x": "", "examples/b/pyproject.toml": ""})

    assert [find_root(root / path) for path in (".", "libs/a", "libs/a/src", "docs")] == [root] * 4
    assert find_root(root / "examples/b") == root / "examples/b"
    assert package_folder(root / "libs/a/src") == root / "libs/a"


def test_the_outermost_workspace_wins_unless_it_excludes_the_member(root):
    write(root, {"package.json": '{"workspaces": ["apps/*", "!apps/old"]}'})
    for app in ("new", "old"):
        write(root / "apps" / app, WORKSPACES["cargo"])

    assert find_root(root / "apps/new/libs/a") == root
    assert find_root(root / "apps/old/libs/a") == root / "apps/old"


def test_a_repository_claims_all_but_ignored_folders_and_nested_repositories(root):
    packages = ("services/deep/backend", "scratch/try", "vendor/clone")
    write(root, {f"{path}/pyproject.toml": "" for path in packages} | {".gitignore": "scratch/\n"})
    git(root, "init")
    git(root / "vendor/clone", "init")

    assert [find_root(root / path) for path in packages] == [root, root / packages[1], root / packages[2]]


def test_the_root_is_never_the_home_folder(scrubbed_environment):
    home = scrubbed_environment.resolve()
    write(home, {"package.json": '{"workspaces": ["*"]}', "app/pyproject.toml": "", "app/src/a.py": ""})
    write(home, {"loose/a.py": ""})
    git(home, "init")

    assert find_root(home / "app/src") == home / "app"
    assert find_root(home / "loose") == home / "loose"


def test_a_member_with_its_own_settings_is_a_project_inside_a_known_workspace(root):
    write(root, WORKSPACES["uv"] | {f"{path}/.lsp-agent/config.toml": "" for path in ("libs/a", "tool")})
    git(root, "init")

    assert find_root(root / "libs/a") == root / "libs/a"


def test_the_listing_leaves_out_worktrees_and_clones_but_not_submodules(root, tmp_path):
    write(tmp_path / "library", {"lib.py": ""})
    commit(tmp_path / "library")
    write(root, {"a.py": "", "trees/notes.md": ""})
    commit(root)
    git(root, "worktree", "add", "trees/feature")
    git(root, "clone", str(tmp_path / "library"), "clone")
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "library"), "sub/lib")

    assert sorted(path for path in walk(root) if path.endswith((".py", ".md"))) == [
        "a.py",
        "sub/lib/lib.py",
        "trees/notes.md",
    ]


def test_a_folder_that_only_holds_clones_lists_them(root):
    write(root, {"one/a.py": "", "team/two/b.py": "", "README.md": ""})
    for clone in ("one", "team/two"):
        git(root / clone, "init")

    assert {"one/a.py", "team/two/b.py"} <= set(walk(root))
    write(root, {"main.py": ""})
    assert {"one/a.py", "team/two/b.py"}.isdisjoint(walk(root))
