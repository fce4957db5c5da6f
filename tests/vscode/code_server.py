"""Real VS Code, as code-server, with the packaged extension installed."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.environment import INSTALLER_ENVIRONMENT, REPOSITORY, missing, program
from tests.support.files import write

EXTENSION = REPOSITORY / "vscode-extension"
MODEL_PROVIDER = Path(__file__).with_name("model_provider")
SERVER = Path(sys.executable).with_name("lsp-agent")
QUIET_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.reduceMotion": "on",
    "workbench.tips.enabled": False,
    "workbench.colorTheme": "Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.defaultProfile.linux": "bash",
    "terminal.integrated.gpuAcceleration": "off",
}


def package():
    npm = program("npm")
    if not (EXTENSION / "node_modules").is_dir():
        missing("vscode-extension/node_modules")
    subprocess.run([npm, "run", "package"], cwd=EXTENSION, env=INSTALLER_ENVIRONMENT, check=True)
    return EXTENSION / "lsp-agent.vsix"


class CodeServer:
    """Keeps all its files in `home`. It gives a shell to whoever logs in, hence loopback and a password."""

    def __init__(self, home, model):
        self.home = home
        self.programs = home / "bin"  # first on PATH
        self.programs.mkdir(parents=True)
        write(home, {".profile": 'PATH="$HOME/bin:$PATH"\n'})  # VS Code takes its PATH from a login shell
        self.password = secrets.token_hex()
        launcher = Path(program("code-server"))
        self.environment = {
            "PATH": os.pathsep.join([str(launcher.parent), os.defpath]),
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "LSP_AGENT_HOME": str(home / "lsp-agent"),
            "OPENAI_BASE_URL": model.base_url("openai"),
            "ANTHROPIC_BASE_URL": model.base_url("anthropic"),
            "EXTENSIONS_GALLERY": "{}",
        }
        self._command = [launcher, "--user-data-dir", home / "data", "--extensions-dir", home / "extensions"]
        self._write_settings("User", QUIET_SETTINGS)
        self.configure()

    def configure(self, settings=None):
        """Replaces the machine's settings. A running window follows."""
        self._write_settings("Machine", {"lspAgent.serverPath": str(SERVER), **(settings or {})})

    def let_pip_find_packages(self):
        """In a file that only pip reads, so that the server's environment stays bare."""
        options = {n[4:].lower(): v for n, v in INSTALLER_ENVIRONMENT.items() if n.startswith("PIP_")}
        options |= {"constraint": REPOSITORY / "constraints.txt", "compile": "no"}
        lines = "".join(f"{name} = {value}\n" for name, value in options.items())
        write(self.home, {".config/pip/pip.conf": f"[global]\n{lines}"})

    def install(self, vsix):
        shutil.copytree(MODEL_PROVIDER, self.home / "extensions" / MODEL_PROVIDER.name)
        subprocess.run([*self._command, "--install-extension", vsix], env=self.environment, check=True)

    @contextmanager
    def serving(self, asks_for_trust):
        flags = "--auth password --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check"
        flags += " --disable-proxy --disable-getting-started-override"
        flags += "" if asks_for_trust else " --disable-workspace-trust"
        process = subprocess.Popen(
            [*self._command, *flags.split()],
            env=self.environment | {"PASSWORD": self.password},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._group = process.pid
        try:
            addresses = (re.search(r"listening on http://([\d.:]+)", line) for line in process.stdout)
            self.host = next(filter(None, addresses))[1]
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield self
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self._group, signal.SIGKILL)
            process.wait()

    def agent(self):
        """The id and command line of the language server that this code-server started, if one runs."""
        listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,pgid=,args="], text=True)
        rows = (line.split(maxsplit=2) for line in listed.splitlines())
        ours = ((int(pid), args) for pid, group, args in rows if int(group) == self._group)
        return next(((pid, args) for pid, args in ours if f"{SERVER.name} serve" in args), (None, ""))

    def has_replaced(self, agent_id):
        return self.agent()[0] not in (agent_id, None)

    def crash_agent(self):
        os.kill(self.agent()[0], signal.SIGKILL)

    def _write_settings(self, scope, settings):
        folder = self.home / "data" / scope
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "settings.json").write_text(json.dumps(settings))
