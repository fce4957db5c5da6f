"""An editor with no plugin, talking to the real server. It shares no code with the server."""

import itertools
import json
import queue
import re
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tests.support.cli import COMMAND

TIMEOUT = 60
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
CAPABILITIES = {
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
    "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}},
    "workspace": {
        "applyEdit": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
    },
}


class Refused(Exception):
    pass


def file_of(uri):
    return Path(url2pathname(urlsplit(uri).path))


def span(line, start, end_line=None, end=None):
    last = {"line": line if end_line is None else end_line, "character": start if end is None else end}
    return {"start": {"line": line, "character": start}, "end": last}


class Editor:
    """Requests from the server are answered while a test waits for something, as a real editor would."""

    def __init__(self, *roots, encoding="utf-16", capabilities=CAPABILITIES, options=None):
        self.root = roots[0]
        self.encoding = encoding
        self.buffers = {}  # from a file to its version and text
        self.received = []
        self.is_faulty = False  # the server logs what is wrong with its messages
        self.handlers = {
            "window/workDoneProgress/create": lambda _: None,
            "window/showDocument": lambda _: {"success": True},
            "workspace/applyEdit": self.apply,
        }
        self._ids = itertools.count(1)
        self._inbox = queue.Queue()
        self._unread = []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen([*COMMAND, "serve", "--stdio"], cwd=self.root, **pipes)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        greeting = {
            "processId": None,
            "rootUri": self.root.as_uri(),
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name} for root in roots],
            "capabilities": capabilities | {"general": {"positionEncodings": [encoding]}},
            "initializationOptions": options,
        }
        self.capabilities = self.request("initialize", greeting)["capabilities"]
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.request("shutdown", None)
            self.notify("exit", None)
        with self.process:
            errors = self.process.stderr.read().decode()
            self._reader.join()
        assert self.is_faulty or "Traceback" not in errors, errors

    def uri(self, path):
        return (self.root / path).as_uri()

    def text(self, path):
        return self.buffers[self.root / path][1]

    def open(self, path, text=None):
        text = (self.root / path).read_bytes().decode() if text is None else text
        self.buffers[self.root / path] = (1, text)
        item = {"uri": self.uri(path), "languageId": "python", "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, path, *edits):
        """Each edit is a range and its new text, in the document as the edits before it left it."""
        version, text = self.buffers[self.root / path]
        for where, new in edits:
            text = text[: self._offset(text, where["start"])] + new + text[self._offset(text, where["end"]) :]
        self.buffers[self.root / path] = (version + 1, text)
        changes = [{"range": where, "text": new} for where, new in edits]
        document = {"uri": self.uri(path), "version": version + 1}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def actions(self, path, where, diagnostics=(), **context):
        """By default as for a light bulb, which the user has not asked for."""
        context = {"triggerKind": 2} | context
        params = {"textDocument": {"uri": self.uri(path)}, "range": where}
        found = self.request(
            "textDocument/codeAction", params | {"context": {"diagnostics": diagnostics, **context}}
        )
        return {action["title"]: action for action in found}

    def pick(self, actions, title):
        command = next(action for name, action in actions.items() if name.startswith(title))["command"]
        return self.execute(command["command"], *command["arguments"])

    def execute(self, command, *arguments):
        return self.request("workspace/executeCommand", {"command": command, "arguments": arguments})

    def answer(self, question, title):
        self._send({"id": question["id"], "result": title and {"title": title}})

    def apply(self, params):
        steps = params["edit"]["documentChanges"]
        for document in (step["textDocument"] for step in steps if "edits" in step):
            if document["version"] not in (None, self.buffers.get(file_of(document["uri"]), [None])[0]):
                return {"applied": False}
        for step in steps:
            if step.get("kind") == "create":
                file_of(step["uri"]).parent.mkdir(parents=True, exist_ok=True)
                file_of(step["uri"]).touch(exist_ok=False)
            elif step.get("kind") == "delete":
                file_of(step["uri"]).unlink()
            elif step.get("kind") == "rename":
                file_of(step["oldUri"]).rename(file_of(step["newUri"]))
            else:
                file = file_of(step["textDocument"]["uri"])
                if file not in self.buffers:
                    self.open(file)
                self.change(file, *((edit["range"], edit["newText"]) for edit in reversed(step["edits"])))
        return {"applied": True}

    def request(self, method, params):
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        response = self.wait(lambda message: message.get("id") == number and "method" not in message)
        if "error" in response:
            raise Refused(response["error"]["message"])
        return response["result"]

    def notify(self, method, params):
        self._send({"method": method, "params": params})

    def expect(self, method, having=""):
        return self.wait(lambda message: message.get("method") == method and having in json.dumps(message))

    def wait(self, condition):
        """The first message that meets the condition and that no earlier wait has taken."""
        while not (found := next(filter(condition, self._unread), None)):
            try:
                message = self._inbox.get(timeout=TIMEOUT)
            except queue.Empty:
                raise AssertionError(f"nothing came; the last messages: {self.received[-6:]}") from None
            assert message, f"the server ended: {self.process.stderr.read().decode()}"
            self.received.append(message)
            self._unread.append(message)
            if "id" in message and (handler := self.handlers.get(message.get("method"))):
                try:
                    self._send({"id": message["id"], "result": handler(message["params"])})
                except NotImplementedError:
                    self._send(
                        {"id": message["id"], "error": {"code": -32601, "message": "Method not found"}}
                    )
        self._unread.remove(found)
        return found

    def _offset(self, text, position):
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
        codec, width = CODECS[self.encoding]
        before = lines[position["line"]].encode(codec, "surrogateescape")[: position["character"] * width]
        return sum(map(len, lines[: position["line"]])) + len(before.decode(codec, "surrogateescape"))

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(
            "utf-8", "surrogateescape"
        )
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def _read(self):
        try:
            while header := self.process.stdout.readline():
                length = int(header.removeprefix(b"Content-Length: "))
                while self.process.stdout.readline().strip():
                    pass
                self._inbox.put(json.loads(self.process.stdout.read(length)))
        finally:
            self._inbox.put(None)
