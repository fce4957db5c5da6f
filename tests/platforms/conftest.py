"""Traits of the other systems, put into this one."""

import errno
import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lsp_agent.system import files, host

if sys.platform != "linux":  # they have their own traits, and lack the programs that these tests use
    collect_ignore = ["test_links.py", "test_sandboxes.py", "test_shells.py"]


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(host, "IS_WINDOWS", True)


@pytest.fixture
def no_symlinks(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)


@pytest.fixture
def junctions(no_symlinks, monkeypatch):
    """As on Windows: they lead only to a folder that is there, and Python takes one for a folder."""
    made, real_lstat = set(), os.lstat

    def make(place, target):
        assert target.is_absolute() and target.is_dir()
        os.symlink(target, place)  # noqa: PTH211
        made.add(str(place))

    def lstat(place, **options):
        status = real_lstat(place, **options)
        is_seen_by_us = sys._getframe(1).f_globals["__name__"].startswith("lsp_agent")
        if not (is_seen_by_us and str(place) in made and stat.S_ISLNK(status.st_mode)):
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return Junction(status, fields | {"st_mode": stat.S_IFDIR | 0o777, "st_reparse_tag": 0xA0000003})

    real_is_symlink = Path.is_symlink
    monkeypatch.setattr(files, "_make_junction", make)
    monkeypatch.setattr(files, "host", SimpleNamespace(IS_WINDOWS=True))
    monkeypatch.setattr(os, "lstat", lstat)
    monkeypatch.setattr(Path, "is_symlink", lambda path: str(path) not in made and real_is_symlink(path))
    return made


class Junction(tuple):
    def __new__(cls, status, fields):
        made = super().__new__(cls, status)
        vars(made).update(fields)
        return made
