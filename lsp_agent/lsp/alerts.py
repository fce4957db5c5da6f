"""Plays a sound or shows a system notice, by the `notify` setting."""

import asyncio
from pathlib import Path
from typing import Literal

from lsprotocol import types

from lsp_agent import process
from lsp_agent.app.app import App
from lsp_agent.core.events import Asked, Event, Finished, Started
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.system import host

# Only these go into a command line. No text of a user's or a model's does.
Message = Literal["A task has finished.", "The agent has a question."]

_BALLOON = (
    "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object Windows.Forms.NotifyIcon; "
    "$n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true; "
    "$n.ShowBalloonTip(5000, 'lsp-agent', '{message}', 'Info'); Start-Sleep 5; $n.Dispose()"
)
_COMMANDS = {
    ("linux", "sound"): ["canberra-gtk-play", "--id", "complete"],
    ("linux", "system"): ["notify-send", "lsp-agent", "{message}"],
    ("darwin", "sound"): ["afplay", "/System/Library/Sounds/Glass.aiff"],
    ("darwin", "system"): ["osascript", "-e", 'display notification "{message}" with title "lsp-agent"'],
    ("win32", "sound"): [
        "powershell",
        "-NoProfile",
        "-Command",
        "[Media.SystemSounds]::Asterisk.Play(); Start-Sleep 1",
    ],
    ("win32", "system"): ["powershell", "-NoProfile", "-Command", _BALLOON],
}


class Alerts:
    def __init__(self, server: EditorConnection, app: App) -> None:
        self._server = server
        self._app = app
        self._working: dict[str, Path] = {}  # the root of each session
        self._missing: set[str] = set()  # programs that the user has been told of

    def follow(self, event: Event) -> None:
        match event:
            case Started(session, root):
                self._working[session] = root
            case Finished(session, root) if self._working.pop(session, None) and event.state != "cancelled":
                self._server.in_background(self._alert("A task has finished.", root))
            case Asked(_, str(session)) if session in self._working:
                self._server.in_background(self._alert("The agent has a question.", self._working[session]))

    async def _alert(self, message: Message, root: Path) -> None:
        if (how := self._app.settings(root).notify) == "off":
            return
        name, *arguments = _COMMANDS.get((host.PLATFORM, how), _COMMANDS["linux", how])
        if program := await asyncio.to_thread(process.program_on_path, name, root):
            command = [str(program), *(word.format(message=message) for word in arguments)]
            await asyncio.to_thread(process.quick_output, command, program.parent)
        elif name not in self._missing:
            self._missing.add(name)
            problem = f"lsp-agent: the setting notify needs {name}, which is not installed."
            self._server.show(types.MessageType.Warning, problem)
