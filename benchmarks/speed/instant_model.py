"""A scripted model on loopback that answers at once, on Anthropic's Messages and OpenAI's Responses.

The tests' server checks each request against all earlier ones, which would be counted as our time.
"""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# An answer, a call with its arguments (free-form on Responses), or pieces of an answer as they come.
Step = str | tuple[str, Json | str] | Iterator[str]

_SIDE_ANSWER = "fix: return an int from item_count"  # serves as a title and as a commit message
_USAGE = {"input_tokens": 1, "output_tokens": 1}


@dataclass(frozen=True)
class Seen:
    arrived: float
    raw: bytes
    is_side: bool  # no part of the task's own conversation


class InstantModel(ThreadingHTTPServer):
    def __init__(self, is_side: Callable[[bytes], bool] = lambda _: False) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: deque[Step] = deque()
        self.requests: list[Seen] = []
        self.is_side = is_side
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Programs reset their idle connections when they exit."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: InstantModel

    def log_message(self, format: str, *args: object) -> None:
        """`requests` has them."""

    def do_POST(self) -> None:
        arrived, raw = time.monotonic(), self.rfile.read(int(self.headers["Content-Length"]))
        events = {"messages": _messages, "responses": _responses}.get(self.path.split("?")[0].split("/")[-1])
        if events is None:
            self.send_error(404)
            return
        self.server.requests.append(seen := Seen(arrived, raw, self.server.is_side(raw)))
        step = _SIDE_ANSWER if seen.is_side else self.server.script.popleft()
        number = len(self.server.requests)
        if seen.is_side and not json.loads(raw).get("stream"):
            self._send("application/json", json.dumps(_message(step, number)))
        elif isinstance(step, Iterator):
            self._stream(events(step, number))
        else:
            self._send("text/event-stream", "".join(map(_frame, events(step, number))))

    def _send(self, kind: str, text: str) -> None:
        self._start({"Content-Type": kind, "Content-Length": str(len(text.encode()))})
        self.wfile.write(text.encode())

    def _stream(self, events: Iterator[Json]) -> None:
        self._start({"Content-Type": "text/event-stream", "Connection": "close"})
        for event in events:
            self.wfile.write(_frame(event).encode())

    def _start(self, headers: dict[str, str]) -> None:
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _frame(event: Json) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _message(step: Step, number: int) -> Json:
    if isinstance(step, tuple):
        block, stop = (
            {"type": "tool_use", "id": f"toolu_{number}", "name": step[0], "input": step[1]},
            "tool_use",
        )
    else:
        block, stop = {"type": "text", "text": step}, "end_turn"
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    return head | {"content": [block], "stop_reason": stop, "stop_sequence": None, "usage": _USAGE}


def _messages(step: Step, number: int) -> Iterator[Json]:
    message = _message(step, number)
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    if isinstance(step, tuple):
        empty: Json = {"input": {}}
        deltas = iter([{"type": "input_json_delta", "partial_json": json.dumps(step[1])}])
    else:
        empty = {"text": ""}
        deltas = (
            {"type": "text_delta", "text": text} for text in ([step] if isinstance(step, str) else step)
        )
    yield {"type": "content_block_start", "index": 0, "content_block": message["content"][0] | empty}
    yield from ({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "usage": {"output_tokens": 1}, "delta": ending}
    yield {"type": "message_stop"}


def _responses(step: Step, number: int) -> Iterator[Json]:
    match step:
        case (name, str(text)):
            item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": name, "input": text}
        case (name, arguments):
            item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
            item["arguments"] = json.dumps(arguments)
        case _:
            content = [{"type": "output_text", "text": step, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": content}
    item["id"], response = f"item_{number}", {"id": f"resp_{number}"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = _USAGE | {"total_tokens": 2}
    yield {"type": "response.completed", "response": response | {"output": [item], "usage": usage}}
