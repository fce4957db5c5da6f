"""Real commands, on each kind of view."""

import asyncio
import json
import os
import shlex
import socket
import sys
import time
import venv

import pytest

from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.core.tasks import PathScope
from lsp_agent.sandbox import Access, Output, Sandbox
from tests.support.environment import download, program
from tests.support.files import contents, drafting, git, snapshot_of, write

pytestmark = pytest.mark.slow
PYTHON = shlex.quote(sys.executable)
everywhere = pytest.mark.parametrize("use", ["overlay", "copy", "unsandboxed"])
confined = pytest.mark.parametrize("use", ["overlay", "copy"])


@pytest.fixture
async def sh(root, use):
    program("bwrap")
    write(root, {"a.txt": "a\n", "pkg/b.txt": "b\n", "pkg/c.txt": "c\n", ".gitignore": "out/\n*.log\n.env\n"})
    sandbox = Sandbox(root, Home.locate(), SandboxSettings(use=use, readable=(sys.prefix, sys.base_prefix)))
    described = {"overlay": "bubblewrap, on an overlay", "copy": "bubblewrap, in a copy"}
    assert await sandbox.describe() == described.get(use, "unsandboxed, in a copy")

    async def sh(command, draft=None, timeout=30, output=None, **access):
        before = contents(root)
        ran = await sandbox.run(
            drafting(snapshot_of(root), draft or {}),
            ["/bin/sh", "-c", command],
            workdir="test",
            timeout=timeout,
            access=Access(**access),
            output=output,
        )
        assert output or contents(root) == before
        return ran

    return sh


@everywhere
async def test_a_command_sees_the_draft_and_the_next_sees_only_its_own(sh):
    draft = {"a.txt": "A\n", "new/d.txt": "d\n", "pkg/b.txt": None}
    ran = await sh("cat a.txt new/d.txt; ls pkg", draft)
    assert (ran.output, ran.written) == ("A\nd\nc.txt\n", {})
    assert (await sh("cat a.txt; ls . pkg")).output.split() == [
        "a",
        ".:",
        "a.txt",
        "pkg",
        "pkg:",
        "b.txt",
        "c.txt",
    ]


@everywhere
async def test_what_a_command_writes_comes_back_and_is_then_forgotten(sh):
    ran = await sh(
        "echo more >> a.txt; rm -r pkg; mkdir pkg; echo n > pkg/n.txt; rm made; touch .gitignore",
        {"made": "m"},
    )
    assert ran.written == {
        "a.txt": "a\nmore\n",
        "made": None,
        "pkg/b.txt": None,
        "pkg/c.txt": None,
        "pkg/n.txt": "n\n",
    }
    assert (await sh("cat a.txt pkg/*")).output == "a\nb\nc\n"


@everywhere
async def test_ignored_files_last_and_stay_out_of_the_draft(sh):
    assert (await sh("mkdir out; echo built > out/x; echo said > run.log")).written == {}
    assert (await sh("cat out/x run.log")).output == "built\nsaid\n"


@everywhere
async def test_a_build_is_not_kept_from_another_text(sh, root):
    write(
        root,
        {"Makefile": "out/x: a.txt\n\t@mkdir -p out; cp a.txt out/x; touch -r a.txt out/x; echo built\n"},
    )
    build = "make -s; cat out/x"
    outputs = [(await sh(build, draft)).output for draft in ({"a.txt": "A\n"}, {"a.txt": "A\n"}, {}, {})]
    assert outputs == ["built\nA\n", "A\n", "built\na\n", "a\n"]


@everywhere
async def test_python_does_not_run_the_bytecode_of_a_text_of_the_same_size(sh, root):
    write(root, {"m.py": "x = 1\n"})
    drafts = ({}, {"m.py": "x = 2\n"}, {"m.py": "x = 3\n"}, {})
    outputs = [(await sh(f"{PYTHON} -c 'import m; print(m.x)'", draft)).output for draft in drafts]
    assert outputs == ["1\n", "2\n", "3\n", "1\n"]


@everywhere
async def test_a_drafted_script_keeps_its_mode_and_mark(sh, root):
    (root / "run.sh").write_text("#!/bin/sh\n")
    (root / "run.sh").chmod(0o755)
    (root / "a.txt").write_bytes(b"\xef\xbb\xbfa\r\n")
    ran = await sh("./run.sh; cat a.txt", {"run.sh": "#!/bin/sh\necho ran\n", "a.txt": "A\r\n"})
    assert (ran.output, ran.written) == ("ran\n\ufeffA\r\n", {})


@everywhere
async def test_binaries_and_links_are_left_out_with_a_reason(sh):
    ran = await sh(
        r"printf 'a\0' > blob; ln -s a.txt link; mkfifo pipe; mkdir shut; echo s > shut/s; chmod 0 shut"
    )
    assert ran.written == {"shut/s": "s\n"}
    assert ran.left_out.keys() == {"blob", "link"}


@everywhere
async def test_a_link_that_a_command_left_is_not_written_through(sh, root):
    await sh(f"rm -r pkg; ln -s {root}/pkg pkg; ln -s {root}/pkg out")
    assert (await sh("cat pkg/b.txt out/z", {"pkg/b.txt": "B\n", "out/z": "z\n"})).output == "B\nz\n"


@everywhere
async def test_a_file_saved_during_the_command_is_not_taken_from_it(sh, root):
    class Saving(Output):
        def add(self, data):
            write(root, {"a.txt": "the user's\n"})

    ran = await sh("echo x >> a.txt; echo now", output=Saving())
    assert (ran.written, list(ran.left_out)) == ({}, ["a.txt"])


@everywhere
async def test_key_files_and_unreadable_paths_are_not_there(sh, root):
    write(root, {".env": "K=1\n", "pkg/.env.local": "K=2\n", "out/.env": "K=3\n"})
    (root / "alias").symlink_to(".env")
    assert (await sh("cat .env pkg/.env.local out/.env alias")).output == ""
    assert (await sh("cat .env", exposed=(root / ".env",))).output == "K=1\n"
    ran = await sh("cat .env a.txt pkg/b.txt", path_scope=PathScope(readable=("/pkg",)))
    assert (ran.output, ran.written) == ("b\n", {})


@pytest.mark.parametrize("use", ["overlay"])  # a copy has no ignored folders
async def test_key_files_are_hidden_at_any_depth_of_an_ignored_folder(sh, root):
    keys = (".env", "Server.PEM", ".aws/config", ".kube/config", "private/a.txt", "rows.csv")
    write(root, {f"out/a/b/c/{name}": "key\n" for name in keys} | {"out/a/b/c/plain.txt": "plain\n"})
    rules = PathScope(unreadable=("**/private/**", "*.csv"))
    assert (await sh("find out -type f -exec cat {} +", path_scope=rules)).output == "plain\n"


@pytest.mark.parametrize("use", ["overlay"])
@pytest.mark.parametrize("clone", ["other", "out/deps/other"])
async def test_a_nested_clone_works_without_showing_its_credentials(sh, root, clone):
    write(root / clone, {"a.txt": "a\n"})
    for command in (
        "init -q",
        "add .",
        "commit -qm Start",
        "remote add origin https://me:hunter2@localhost/a",
    ):
        git(root / clone, *command.split())

    ran = await sh(f"cd {clone} && git log --format=%s; grep -rs hunter2 .git")

    assert ran.output == "Start\n"


@pytest.mark.parametrize("use", ["overlay"])
async def test_pnpm_does_not_wait_for_a_release_of_itself_that_it_cannot_fetch(sh, root):
    pnpm = shlex.quote(str(download("node-managers") / "node_modules/.bin/pnpm"))
    manifest = {"packageManager": "pnpm@10.0.0", "scripts": {"again": f"{pnpm} --version"}}
    write(root, {"package.json": json.dumps(manifest), "pnpm-lock.yaml": ""})

    ran = await sh(f"{pnpm} --silent run again", exposed=(download("node-managers"),))

    assert ran.exit_code == 0 and "10." in ran.output, ran.errors


@pytest.mark.parametrize("use", ["overlay"])
async def test_one_file_of_a_hidden_folder_can_be_exposed(sh, root):
    write(root, {"out/a/b/.aws/config": "config\n", "out/a/b/.aws/other": "other\n"})
    assert (await sh("cat out/a/b/.aws/*", exposed=(root / "out/a/b/.aws/config",))).output == "config\n"


@pytest.mark.parametrize("use", ["overlay"])
async def test_a_hidden_folder_stays_hidden_when_a_file_in_it_is_unsaved(sh, root):
    write(root, {f"out/{name}/.aws/config": "key\n" for name in "abcdefgh"})
    unsaved = {f"out/{name}/.aws/new": "new\n" for name in "abcdefgh"}
    assert (await sh("cat out/*/.aws/*", unsaved)).output == ""


@pytest.mark.parametrize("use", ["overlay"])
async def test_a_command_has_the_users_kind_of_terminal(sh, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    assert (await sh("echo $TERM")).output == "xterm-256color\n"


@everywhere
async def test_keys_are_not_in_the_environment(sh, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK"):
        monkeypatch.setenv(name, "dummy-value")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "kept")
    printed = (await sh("env")).output
    assert "dummy-value" not in printed
    assert "=kept" in printed


@everywhere
@pytest.mark.parametrize(("ending", "exit_code"), [("sleep 600", None), ("exit 3", 3)])
async def test_the_whole_tree_ends_with_the_command(sh, ending, exit_code):
    mark = f"600.{os.getpid()}"
    assert (await sh(f"sleep {mark} & {ending}", timeout=1)).exit_code == exit_code
    listing = await asyncio.create_subprocess_exec(
        program("ps"), "-eo", "args", stdout=asyncio.subprocess.PIPE
    )
    assert f"sleep {mark}" not in (await listing.communicate())[0].decode()


@everywhere
async def test_workspace_packages_resolve_to_the_draft(sh, root):
    write(root, {"node_modules/dep/index.js": "dep\n"})
    (root / "node_modules/@us").mkdir()
    (root / "node_modules/@us/pkg").symlink_to("../../pkg")
    ran = await sh("cat node_modules/dep/index.js node_modules/@us/pkg/b.txt", {"pkg/b.txt": "B\n"})
    assert ran.output == "dep\nB\n"


@confined
async def test_nothing_outside_is_written_and_the_home_is_hidden(sh, root, scrubbed_environment):
    write(scrubbed_environment, {".ssh/id": "private\n", ".cargo/bin/tool": "tool\n"})
    write(root, {"node_modules/dep/index.js": "dep\n"})
    sibling = root.parent / "sibling"
    write(sibling, {"f": "theirs\n"})
    writes = f"for f in ~/x {sibling}/x {root}/x.log node_modules/dep/x; do echo > $f; done"
    ran = await sh(f"cat ~/.ssh/id {sibling}/f ~/.cargo/bin/tool; {writes}")
    assert ran.output == "tool\n"
    assert not (scrubbed_environment / "x").exists()
    assert not (sibling / "x").exists()


@confined
@pytest.mark.parametrize("network", [False, True])
async def test_our_listener_is_reached_only_with_the_network(sh, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"import socket; socket.create_connection({listener.getsockname()!r})"
        ran = await sh(f"{PYTHON} -c {shlex.quote(reach)}", network=network)
    assert (ran.exit_code == 0) == network


@confined
async def test_our_socket_in_a_readable_folder_is_covered(sh, scrubbed_environment):
    (scrubbed_environment / ".nvm").mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name := str(scrubbed_environment / ".nvm/s"))
        listener.listen()
        reach = f"import socket; socket.socket(socket.AF_UNIX).connect({name!r})"
        assert "Error" in (await sh(f"{PYTHON} -c {shlex.quote(reach)}")).errors


@pytest.mark.parametrize("use", ["overlay"])
async def test_history_is_read_only_and_hidden_from_a_narrow_task(sh, root):
    git(root, "init", "-q")
    git(root, "add", ".")
    ran = await sh("git diff --name-only; git add a.txt", {"a.txt": "A\n"})
    assert ran.output == "a.txt\n"
    assert "Read-only" in ran.errors
    assert (await sh("git show :a.txt", path_scope=PathScope(readable=("/pkg",)))).output == ""


def test_endless_output_keeps_its_start_and_its_end():
    output = Output(limit=8)
    for part in (b"ab", b"cdefgh", b"ijklmnop"):
        output.add(part)
    assert (output.take(), output.take()) == ("abcd\n[8 bytes were not kept]\nmnop", "")


@everywhere
async def test_a_narrow_task_sees_nothing_that_was_built_from_the_rest(sh, root):
    write(root, {"out/deep/down/there/a.min.txt": "a\n"})
    await sh("cp a.txt pkg/copy.log")
    ran = await sh("cat pkg/copy.log out/deep/down/there/*", path_scope=PathScope(readable=("/pkg",)))
    assert (ran.output, ran.written) == ("", {})


@confined
async def test_a_toolchain_is_found_through_a_link_in_the_hidden_home(sh, scrubbed_environment, monkeypatch):
    write(scrubbed_environment, {"versions/20/bin/tool": "#!/bin/sh\necho ran\n"})
    (scrubbed_environment / "versions/20/bin/tool").chmod(0o755)
    (scrubbed_environment / "current").symlink_to("versions/20")
    monkeypatch.setenv("PATH", f"{scrubbed_environment}/current/bin:{os.environ['PATH']}")
    assert (await sh("tool")).output == "ran\n"


@pytest.mark.parametrize("use", ["unsandboxed"])
@pytest.mark.parametrize("way", ["PYTHONPATH", "PATH"])
async def test_a_python_outside_the_project_imports_the_draft(sh, root, tmp_path, monkeypatch, way):
    write(root, {"src/calc.py": "print('saved')\n"})
    venv.create(tmp_path / "outside", symlinks=True)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "outside/bin"), os.environ["PATH"]]))
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(root / "src"))
    else:
        (next(tmp_path.glob("outside/lib/*/site-packages")) / "calc.pth").write_text(f"{root / 'src'}\n")
    ran = await sh("python -c 'import calc'", {"src/calc.py": "print('drafted')\n"})
    assert ran.output == "drafted\n"


@confined
@pytest.mark.parametrize(
    ("link", "target"),
    [("env/bin/python", "notes/diary"), ("node_modules", "notes"), ("a.log", "notes/diary")],
)
async def test_a_link_in_the_project_opens_nothing_of_the_home(sh, root, scrubbed_environment, link, target):
    write(scrubbed_environment, {"notes/diary": "private\n"})
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(scrubbed_environment / target)
    assert (await sh(f"cat ~/notes/diary {link}; echo ran")).output == "ran\n"


@confined
async def test_an_environment_that_is_linked_from_the_home_can_be_used(sh, root, scrubbed_environment):
    write(scrubbed_environment, {"envs/shop/pyvenv.cfg": "home = x\n"})
    (root / ".venv").symlink_to(scrubbed_environment / "envs/shop")
    assert (await sh("cat .venv/pyvenv.cfg")).output == "home = x\n"


@pytest.mark.parametrize("use", ["overlay"])
async def test_the_users_own_build_does_not_pass_for_one_of_the_draft(sh, root):
    build, draft = "[ a.log -nt a.txt ] || cp a.txt a.log; cat a.log", {"a.txt": "A\n"}
    os.utime(root / "a.txt", (1, 1))
    assert (await sh(build, draft)).output == "A\n"
    write(root, {"a.log": "a\n"})
    assert (await sh(build, draft)).output == "A\n"


@pytest.mark.parametrize("use", ["overlay"])
async def test_git_works_in_a_project_that_is_a_subfolder_of_its_repository(sh, root):
    git(root.parent, "init")
    git(root, "add", ".")
    assert (await sh("git diff --name-only .", {"a.txt": "A\n"})).output == "project/a.txt\n"


@everywhere
async def test_two_saves_within_a_second_are_told_apart(sh, root):
    second, seen = int(time.time()), []
    for number in (1, 2, 3):
        write(root, {"m.py": f"x = {number}\n"})
        os.utime(root / "m.py", (second + number / 10,) * 2)
        seen.append((await sh(f"{PYTHON} -c 'import m; print(m.x)'")).output)
    assert seen == ["1\n", "2\n", "3\n"]


@everywhere
async def test_a_command_runs_in_its_folder_with_its_environment(sh, root, scrubbed_environment):
    write(root, {"src/calc.py": "print('saved')\n"})
    venv.create(environment := scrubbed_environment / "envs/shop", symlinks=True)
    (next(environment.glob("lib/*/site-packages")) / "calc.pth").write_text(f"{root / 'src'}\n")
    command, draft = "python -c 'import calc'; cat b.txt; echo n > n", {"src/calc.py": "print('drafted')\n"}
    ran = await sh(command, draft, folder="pkg", environment=environment, collects_writes=False)
    assert (ran.output, ran.written) == ("drafted\nb\n", {})


@confined
async def test_a_folder_that_is_no_environment_stays_hidden(sh, scrubbed_environment):
    write(scrubbed_environment, {"notes/diary": "private\n"})
    assert (await sh("cat ~/notes/diary", environment=scrubbed_environment / "notes")).output == ""


@everywhere
async def test_each_package_has_its_own_environment(sh, root):
    for name in ("api", "apps/worker"):
        write(root, {f"{name}/pyproject.toml": "", f"{name}/.venv/pyvenv.cfg": ""})
        write(root, {f"{name}/.venv/bin/tool": f"#!/bin/sh\necho {name}\n"})
        (root / name / ".venv/bin/tool").chmod(0o755)
    assert (await sh("tool", folder="apps/worker")).output == "apps/worker\n"
    assert (await sh("tool")).output == "api\n"


@everywhere
async def test_a_deep_node_modules_leads_to_its_store_and_to_the_draft(sh, root):
    write(root, {"node_modules/.pnpm/dep@1/node_modules/dep/index.js": "dep\n", "a/b/c/package.json": "{}"})
    (modules := root / "a/b/c/node_modules").mkdir()
    (modules / "dep").symlink_to("../../../../node_modules/.pnpm/dep@1/node_modules/dep")
    (modules / "pkg").symlink_to("../../../../pkg")
    ran = await sh(
        "cat node_modules/dep/index.js node_modules/pkg/b.txt", {"pkg/b.txt": "B\n"}, folder="a/b/c"
    )
    assert ran.output == "dep\nB\n"
