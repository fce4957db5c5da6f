"""A copy of a Windows environment has launchers that start its own Python."""

import io
import re
import struct
import zipfile
from importlib.resources import files
from pathlib import PureWindowsPath

import pytest

from lsp_agent.sandbox import installs
from lsp_agent.system import host
from lsp_agent.system.launchers import repointed
from tests.support.files import write

OLD = PureWindowsPath(r"C:\Users\Zoë\shop\.venv\Scripts")
NEW = PureWindowsPath(r"D:\our cache\shop\Scripts")


def stub(name="t64.exe"):
    return (files(pytest.importorskip("pip._vendor.distlib")) / name).read_bytes()


def zipped(script):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", script)
    return data.getvalue()


def script_of(launcher):
    return zipfile.ZipFile(io.BytesIO(launcher)).read("__main__.py")


@pytest.mark.parametrize("name", ["t32.exe", "t64.exe", "t64-arm.exe", "w64.exe"])
@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (f"#!{OLD}\\python.exe\n", f'#!"{NEW}\\python.exe"\n'),
        ('#!"c:\\my shop\\Scripts\\pythonw.exe" -E\n\r\n', f'#!"{NEW}\\pythonw.exe" -E\n\r\n'),
    ],
)
def test_a_launcher_of_pip_names_the_new_python(name, line, wanted):
    script = zipped("import pytest")

    launcher = repointed(stub(name) + line.encode() + script, [OLD], NEW)

    assert launcher == stub(name) + wanted.encode() + script
    assert script_of(launcher) == b"import pytest"


@pytest.mark.parametrize("has_resources", [False, True])
def test_a_launcher_of_uv_names_the_python_beside_it_and_keeps_its_size(has_resources):
    """These have uv's layout, but not its stub."""
    python = f"c{str(OLD)[1:]}\\python.exe".encode()
    script = b"#!" + python + b"\nimport pytest"
    if has_resources:
        before = b"MZ" + "UV_PYTHON_PATH".encode("utf-16-le") + python + zipped(script)
    else:
        before = b"MZ" + zipped(script) + python + struct.pack("<I", len(python)) + b"UVSC"

    after = repointed(before, [OLD], NEW)

    (relative,) = re.findall(rb"\.\\+python\.exe", after)
    assert (len(after), len(relative), script_of(after)) == (len(before), len(python), script)


def test_a_copied_environment_has_no_launcher_for_the_original(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "PROGRAMS_FOLDER", "Scripts")
    source, copy = tmp_path / "users", tmp_path / "ours"
    python = bytes(source / "Scripts/python.exe")
    launcher = stub() + b"#!" + python + b"\n" + zipped("import pytest")
    write(source, {"pyvenv.cfg": "", "Scripts/pytest.exe": launcher, "Scripts/python.exe": stub()})

    installs._copy_environment(source, copy)

    assert b'#!"%b"\n' % bytes(copy / "Scripts/python.exe") in (copy / "Scripts/pytest.exe").read_bytes()
    assert (copy / "Scripts/python.exe").read_bytes() == stub()
    assert (source / "Scripts/pytest.exe").read_bytes() == launcher

    write(source, {"Scripts/odd.exe": b"MZ\0" + python + b"\0"})
    with pytest.raises(installs.InstallFailed, match=r"odd\.exe cannot be made to use a copy"):
        installs._copy_environment(source, tmp_path / "second")
