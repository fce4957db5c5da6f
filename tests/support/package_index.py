"""A Python index and an npm registry on loopback, with packages that are built here."""

import base64
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from contextlib import contextmanager

from tests.support.environment import download
from tests.support.files import write
from tests.support.web_server import web_server

PASSWORD = "dummy-index-password"
# Version 2 of each library has lost a parameter.
WHEELS = {
    ("netlib", "1.0"): "def get(url: str, proxies: object = None) -> str:\n    return '1.0'\n",
    ("netlib", "2.0"): "def get(url: str) -> str:\n    return '2.0'\n",
    ("slugs", "1.0"): "def slug(text: str) -> str:\n    return text.lower()\n",
    ("tool", "1.0"): "def main() -> None:\n    import netlib\n\n    print(netlib.get(''))\n",
}
TARBALLS = {
    ("pad", "1.0.0"): "export function pad(text: string, width?: number): string;\n",
    ("pad", "2.0.0"): "export function pad(text: string): string;\n",
    ("trim", "1.0.0"): "export function trim(text: string): string;\n",
}


def wheel(name, version, code):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": code,
        f"{name}/py.typed": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if "def main" in code:
        files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{name} = {name}:main\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return buffer.getvalue()


def tarball(name, version, declarations):
    files = {
        "package.json": json.dumps({"name": name, "version": version}),
        "index.js": f"exports.{name} = () => '{version}';\n",
        "index.d.ts": declarations,
    }
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@contextmanager
def package_index(home, monkeypatch):
    """Serves only those who log in, as the settings that this writes in the user's home say to."""
    files = {f"{n}-{v}-py3-none-any.whl": wheel(n, v, code) for (n, v), code in WHEELS.items()}
    files |= {f"{n}-{v}.tgz": tarball(n, v, code) for (n, v), code in TARBALLS.items()}
    logins = (f"Bearer {PASSWORD}", "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode())

    def release(name, version):
        file = f"{name}-{version}.tgz"
        dist = {"tarball": f"{server.url}/files/{file}", "shasum": hashlib.sha1(files[file]).hexdigest()}
        return {"name": name, "version": version, "dist": dist}

    def page(request):
        name = request.path.strip("/").rpartition("/")[2]
        if request.headers.get("Authorization") not in logins:
            return 401, {"WWW-Authenticate": "Basic"}, ""
        if name in files:
            return 200, {}, files[name]
        if request.path.startswith("/simple/"):
            links = (f'<a href="/files/{file}">{file}</a>' for file in files if file.startswith(f"{name}-"))
            return 200, {"Content-Type": "text/html"}, "<!DOCTYPE html>" + "".join(links)
        if versions := {version: release(name, version) for each, version in TARBALLS if each == name}:
            return {"name": name, "versions": versions, "dist-tags": {"latest": max(versions)}}
        return 404, {}, ""

    with web_server(page) as server:
        pip = f"[global]\nindex-url = {server.url}/simple\nextra-index-url =\nfind-links =\n"
        token = f"{server.url.removeprefix('http:')}/:_authToken=${{REGISTRY_TOKEN}}"
        settings = {
            ".netrc": f"machine 127.0.0.1 login me password {PASSWORD}\n",
            ".config/pip/pip.conf": pip + "disable-pip-version-check = true\n",
            ".config/uv/uv.toml": f'[[index]]\nurl = "{server.url}/simple"\ndefault = true\n',
            ".npmrc": f"registry={server.url}/\n{token}\naudit=false\nupdate-notifier=false\n",
        }
        write(home, settings)
        monkeypatch.setenv("REGISTRY_TOKEN", PASSWORD)
        monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
        programs = home / "managers"  # the folder of uv also holds a Python, which must stay off PATH
        programs.mkdir()
        (programs / "uv").symlink_to(download("managers/bin/uv").resolve())
        pnpm = download("node-managers/node_modules/.bin").resolve()
        monkeypatch.setenv("PATH", os.pathsep.join([str(programs), str(pnpm), os.environ["PATH"]]))
        yield server


def as_the_user(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv_project(root, rest=""):
    """A synced project that is installed as editable, and that netlib 2.0 would break."""
    pyproject = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    pyproject += 'dependencies = ["netlib==1.0"]\n'
    pyproject += '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    code = 'import netlib\n\nPAGE = netlib.get("a", proxies=None)\n'
    write(root, {"pyproject.toml": pyproject + rest, "src/app/__init__.py": code})
    as_the_user(root, "uv", "sync", "--all-extras")
