"""No child outlives us. These run on every system, and under Wine.

A child shows that it lives by holding a connection to the test, which ends when the child does.
"""

import asyncio
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from lsp_agent import process

CHILD = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1]))).recv(1)"
WITH_A_CHILD = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {CHILD!r}, sys.argv[1]])"
PARENT = """
import asyncio, os, sys
from pathlib import Path
from lsp_agent import process
from lsp_agent.system import processes

way, when, *command = sys.argv[1:]
if when == "as it starts":
    processes.adopt = lambda pid, _: (print(pid, flush=True), os._exit(9))

async def main():
    if way == "spawn":
        await (await process.spawn(command, Path())).wait()
    elif way == "run":
        await process.run(command, Path(), {}, [len, len], None)
    else:
        process.completed(command, Path(), {})

asyncio.run(main())
"""
each_way = pytest.mark.parametrize("way", ["spawn", "run", "completed"])


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


def command(code, listener):
    return [sys.executable, "-c", code, str(listener.getsockname()[1])]


def has_ended(connection):
    connection.settimeout(30)
    with connection, suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


@each_way
def test_a_child_ends_when_we_are_killed(listener, way):
    child = command(CHILD if way == "completed" else WITH_A_CHILD, listener)
    with subprocess.Popen([sys.executable, "-c", PARENT, way, "later", *child]) as parent:
        try:
            connection, _ = listener.accept()
        finally:
            parent.kill()

    assert has_ended(connection)


@each_way
@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="it waits for a process that is not its child")
def test_a_child_never_runs_if_we_die_as_it_starts(tmp_path, way):
    mark = tmp_path / "mark"
    done = subprocess.run(
        [sys.executable, "-c", PARENT, way, "as it starts", "touch", mark], capture_output=True, check=False
    )
    with suppress(ProcessLookupError), os.fdopen(os.pidfd_open(int(done.stdout))) as child:
        assert select.select([child], [], [], 30)[0]

    assert (done.returncode, mark.exists()) == (9, False)


async def test_ending_a_child_ends_its_children(listener, tmp_path):
    child = await process.spawn(command(WITH_A_CHILD, listener), tmp_path)
    connection, _ = await asyncio.to_thread(listener.accept)

    await process.end(child)

    assert has_ended(connection)


async def test_a_child_gets_all_of_its_input_and_variables(tmp_path):
    code = "import os, sys; print(repr(sys.stdin.read()), os.environ['A@B:C.D'], end='')"
    output = bytearray()

    await process.run(
        [sys.executable, "-c", code], tmp_path, {"A@B:C.D": "x"}, [output.extend] * 2, 60, b"\nin"
    )

    assert output == rb"'\nin' x"


async def test_a_program_is_looked_for_on_the_childs_path(tmp_path):
    with pytest.raises(FileNotFoundError):
        await process.spawn([os.path.basename(sys.executable)], tmp_path, {"PATH": str(tmp_path)})  # noqa: PTH119
