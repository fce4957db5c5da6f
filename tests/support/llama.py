"""A real llama.cpp server on loopback, to check our requests against code that we did not write.

Its model is tiny. It answers in prose and never calls a tool, so it shows only the wire, the cache and
overflow. One core reads about 100 tokens a second.
"""

import os
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.environment import KEPT_VARIABLES, REPOSITORY, download, program

STARTUP_SECONDS = 120


@dataclass(frozen=True)
class LlamaServer:
    """Has the same `env`, `model` and `base_url` as the scripted server."""

    url: str
    key: str = "dummy-key-for-tests"

    @property
    def env(self):
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), self.key)
        return {**keys, "ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": self.base_url("openai")}

    def model(self, api):
        return f"{api}:smol"

    def base_url(self, api):
        return self.url if api == "anthropic" else f"{self.url}/v1"


@contextmanager
def llama_server(home, *, window=8192, reply_tokens=256):
    """`home` is a temporary folder. `reply_tokens` limits requests that name no limit of their own."""
    command = [
        program("llama-server"),
        *(
            "--model",
            download("smol.gguf"),
            "--jinja",
            "--chat-template-file",
            REPOSITORY / "scripts/tools.jinja",
        ),
        *("--host", "127.0.0.1", "--port", "0", "--api-key", LlamaServer.key, "--offline"),
        *("--ctx-size", str(window), "--parallel", "1", "--predict", str(reply_tokens), "--temp", "0"),
        # Its threads spin while they wait for each other, and crawl when another test has one of their cores.
        *("--threads", "1"),
    ]
    env = {name: os.environ[name] for name in KEPT_VARIABLES & os.environ.keys()} | {"HOME": str(home)}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=env, encoding="utf-8", errors="replace", **pipes) as process:
        drain = threading.Thread(target=process.stdout.read)  # a full pipe would stop the server
        try:
            url = _wait_until_listening(process)
            drain.start()
            yield LlamaServer(url)
        finally:
            process.kill()
            if drain.is_alive():
                drain.join()


def _wait_until_listening(process):
    deadline = threading.Timer(STARTUP_SECONDS, process.kill)
    deadline.start()
    log = ""
    try:
        for line in process.stdout:
            log += line
            if listening := re.search(r"listening on (http://127\.0\.0\.1:\d+)", line):
                return listening[1]
    finally:
        deadline.cancel()
    raise AssertionError(f"llama-server did not start:\n{log}")
