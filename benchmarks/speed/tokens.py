"""Counts input tokens alike for every agent: o200k_base, over what a model reads, without ids or framing."""

import json
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

from tests.support.environment import TOOLS

_TRANSPORT = {"cache_control", "eager_input_streaming"}
_COUNT = "import sys, tiktoken; print(len(tiktoken.get_encoding('o200k_base').encode(sys.stdin.read())))"


def count(bodies: Iterable[bytes]) -> int:
    text = "".join(f"{part}\n" for body in bodies for part in _parts(json.loads(body)) if part)
    command, variables = [sys.executable, "-P", "-c", _COUNT], {"TIKTOKEN_CACHE_DIR": str(TOOLS / "tiktoken")}
    return int(subprocess.check_output(command, input=text.encode(), env=variables))


def _parts(body: dict[str, Any]) -> Iterable[str]:
    items = body.get("messages") or body["input"]
    for tool in (*body.get("tools", ()), *(tool for item in items for tool in item.get("tools", ()))):
        yield _compact({key: value for key, value in tool.items() if key not in _TRANSPORT})
    yield _text(body.get("system") or body.get("instructions") or "")
    yield from (_text(item) for item in items if "tools" not in item)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if "name" in value:
        arguments = value.get("input", value.get("arguments"))
        return f"{value['name']} {arguments if isinstance(arguments, str) else _compact(arguments)}"
    return _text(next((value[key] for key in ("text", "content", "output") if key in value), ""))


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
