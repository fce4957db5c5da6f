"""The search of ignored folders for what a command may not read."""

import os

import pytest

from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions import may_read
from lsp_agent.sandbox import hidden_files
from tests.support.files import write

NAMES = (".env", "a.PEM", "id_rsa", "service_account1.json", "a b.csv", "a.txt", "config")
FOLDERS = ("out", "out/x/y", "out/x/y/.kube", "out/x/y/.ssh/z", "out/x/private", "out/x/private/z")


def hidden(root, path_scope=None):
    return set(hidden_files.hidden_within(root, "out", path_scope or PathScope(), ()))


@pytest.mark.parametrize(
    "path_scope",
    [
        PathScope(),
        PathScope(unlocked=("id_rsa",)),
        PathScope(readable=("/out", "!*.txt")),
        PathScope(within=PathScope(unreadable=("*.TXT",))),
        *(
            PathScope(unreadable=(rule,))
            for rule in ("private/", "/out/x/private/**", "out/*/y", "a\\ b.csv", "[^b].txt", "out/x/*/")
        ),
    ],
)
def test_it_hides_exactly_what_may_not_be_read(root, path_scope):
    paths = [f"{folder}/{name}" for folder in FOLDERS for name in NAMES]
    write(root, dict.fromkeys(paths, ""))

    found = tuple(f"{path}/" for path in hidden(root, path_scope))

    assert [p for p in paths if f"{p}/".startswith(found)] == [
        p for p in paths if not may_read(path_scope, p)
    ]


@pytest.mark.parametrize("path_scope", [PathScope(), PathScope(readable=("/out",))])
@pytest.mark.parametrize("marker", ["pyvenv.cfg", "conda-meta/history", "a-1.dist-info/RECORD"])
def test_installed_packages_keep_their_certificates(root, marker, path_scope):
    write(root, {f"out/x/{marker}": "certifi/cacert.pem,,\n", "out/x/certifi/cacert.pem": ""})
    write(root, {"out/x/.env": "", "out/x/.ssh/key": "", "out/y/z/key.pem": ""})

    assert hidden(root, path_scope) == {"out/x/.env", "out/x/.ssh", "out/y/z/key.pem"}


@pytest.mark.parametrize("beside", ["CACHEDIR.TAG", "a-1.dist-info/RECORD"])
def test_a_key_file_that_a_build_copied_is_hidden_at_any_depth(root, beside):
    write(root, {f"out/{beside}": "a/__init__.py,,\n", "out/debug/app/config/.env": ""})

    assert hidden(root) == {"out/debug/app/config/.env"}


def test_a_key_file_in_the_users_own_installed_package_is_hidden(root):
    write(root, {"out/app-1.dist-info/RECORD": "app/.env,,\n", "out/app/.env": "", "out/app/tls/key.pem": ""})

    assert hidden(root) == {"out/app/.env", "out/app/tls/key.pem"}


def test_only_a_folder_that_has_changed_is_listed_again(root, monkeypatch):
    write(root, {f"out/{a}/{b}/row": "" for a in "abc" for b in "abc"})
    monkeypatch.setattr(hidden_files, "_SETTLED_SECONDS", 0)
    os.utime(root / "out/a/b", (0, 0))
    assert hidden(root) == set()
    write(root, {"out/a/b/.env": ""})
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))

    assert (hidden(root), listed) == ({"out/a/b/.env"}, [f"{root}/out/a/b"])
