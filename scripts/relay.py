"""Be the model yourself: see what each request adds, and answer it from another terminal.

python -m scripts.relay serve                          prints the variables to run the product with
python -m scripts.relay show                           prints the request that waits
python -m scripts.relay say 'It rounds down.'          answers it, and prints the next one
python -m scripts.relay call read '{"path": "a.py"}'   the same with calls: NAME JSON, as often as needed
"""

import argparse
import base64
import json
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.model_server import ModelServer, SeenRequest
from tests.support.model_server.steps import Answer, Text, ToolCall

LOOPBACK = "127.0.0.1"
NOTHING_WAITS = "No request is waiting."
_IMAGE = re.compile(r'image/(\w+)(?:;base64,|", "data": ")([\w+/=]+)')  # as OpenAI and Anthropic take one


@dataclass
class _Waiting:
    shown: str
    answer: Answer | None = None


class Relay:
    """Holds each request until it is answered. Those of sub-agents queue up, oldest first."""

    def __init__(self, image_folder: Path) -> None:
        self._image_folder = image_folder
        self._images: set[str] = set()
        self._seen: list[SeenRequest] = []
        self._waiting: list[_Waiting] = []
        self._changed = threading.Condition()

    def hold(self, request: SeenRequest) -> Answer:
        with self._changed:
            waiting = _Waiting("\n".join([self._news(request), *self._save_new_images(request)]))
            print(waiting.shown, flush=True)
            self._seen.append(request)
            self._waiting.append(waiting)
            self._changed.notify_all()
            while waiting.answer is None:
                self._changed.wait()
            return waiting.answer

    def exchange(self, answer: Answer | None, seconds: float) -> str:
        """Answers the oldest request, if there is an answer, and gives the next."""
        with self._changed:
            if answer and not self._waiting:
                return f"{NOTHING_WAITS} The answer was dropped."
            if answer:
                self._waiting.pop(0).answer = answer
                self._changed.notify_all()
            if self._changed.wait_for(lambda: self._waiting, seconds):
                return self._waiting[0].shown
            return f"{NOTHING_WAITS} Requests so far: {len(self._seen)}."

    def _save_new_images(self, request: SeenRequest) -> Iterator[str]:
        for kind, data in _IMAGE.findall(json.dumps(request.messages)):
            if data not in self._images:
                self._images.add(data)
                file = self._image_folder / f"{len(self._images)}.{kind}"
                file.write_bytes(base64.b64decode(data))
                yield f"=== an image of this request is in {file}"

    def _news(self, request: SeenRequest) -> str:
        head = f"=== request {len(self._seen) + 1}"
        for number, earlier in reversed(list(enumerate(self._seen, 1))):
            if len(request.parts) > len(earlier.parts) and request.extends(earlier):
                return f"{head}, after {number}\n{request.tail}"
        if any(earlier.units[:3] == request.units[:3] for earlier in self._seen):
            return f"{head}, a new conversation with the tools {', '.join(request.tools)}\n{request.text}"
        tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in request.body.get("tools", []))
        return f"{head}, a new conversation\n{request.system}\n\n{tools}\n\n{request.text}"


@contextmanager
def serving(port: int) -> Iterator[tuple[ModelServer, int]]:
    """The model's server, and the port on which answers are taken."""
    images = tempfile.TemporaryDirectory(prefix="relay-")
    relay = Relay(Path(images.name))

    class Control(BaseHTTPRequestHandler):
        def do_PUT(self) -> None:  # not POST, which any page in a browser may send to loopback
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            blocks = tuple(ToolCall(name, text) if name else Text(text) for name, text in asked["blocks"])
            shown = relay.exchange(Answer(blocks) if blocks else None, asked["seconds"])
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(shown.encode(errors="replace"))

    with images, ModelServer() as model, ThreadingHTTPServer((LOOPBACK, port), Control) as control:
        model.answer_all(relay.hold)
        threading.Thread(target=control.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield model, control.server_address[1]
        finally:
            control.shutdown()


def send(port: int, blocks: list[tuple[str, str]], seconds: float) -> str:
    """A block is a tool's name and its arguments, or no name and a text."""
    connection = HTTPConnection(LOOPBACK, port)
    try:
        connection.request("PUT", "/", json.dumps({"blocks": blocks, "seconds": seconds}))
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["serve", "show", "say", "call"])
    parser.add_argument("words", nargs="*", help="a text, or names and arguments; - reads standard input")
    parser.add_argument("--port", type=int, default=8790, help="where answers are taken")
    parser.add_argument("--wait", type=float, default=10, help="seconds to wait for the next request")
    options = parser.parse_args()
    words = [sys.stdin.read().strip() if word == "-" else word for word in options.words]
    if options.action == "serve":
        with serving(options.port) as (model, _), suppress(KeyboardInterrupt):
            print(*(f"{name}={value}" for name, value in model.env.items()), flush=True)
            threading.Event().wait()
        return
    if options.action != "show" and (not words or (options.action == "call" and len(words) % 2)):
        parser.error("say takes a text, and call takes pairs of a tool's name and its JSON")
    if options.action == "call":
        blocks = list(zip(words[::2], words[1::2], strict=True))
    else:
        blocks = [("", " ".join(words))] if options.action == "say" else []
    try:
        print(send(options.port, blocks, options.wait))
    except ConnectionRefusedError:
        sys.exit(f"No relay is on port {options.port}: start one with `serve`.")


if __name__ == "__main__":
    main()
