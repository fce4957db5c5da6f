"""`shell`: a command on a view of the draft. What it writes joins the draft."""

import asyncio
import time
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from lsp_agent import process
from lsp_agent.config.settings import named_paths
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.terminal_output import plain, trimmed, without_passes
from lsp_agent.core.text import FileText, first_few
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.sandbox import Access, Output, Ran
from lsp_agent.testing.causes import NO_NETWORK
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.install_commands import install_command, run_install
from lsp_agent.tools.jobs import Job
from lsp_agent.tools.tool import Tool
from lsp_agent.tools.writes import Writes, take_writes

SECONDS, MAX_SECONDS, POLL_SECONDS = 120, 3600, 10
_SHOWN_CHARACTERS = 8000
_KEPT_BYTES = 2**20
_MAX_NAMED = 20


class ShellArguments(Arguments):
    command: Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")] = ""
    timeout: Annotated[int, Field(ge=0, le=MAX_SECONDS)] = 0
    background: bool = False
    job: Annotated[str, BeforeValidator(str)] = ""
    stop: bool = False
    network: bool = False
    expose: Annotated[
        tuple[Annotated[str, Field(pattern=r"^[^\x00\n]+$")], ...], BeforeValidator(decoded)
    ] = ()
    real_tree: bool = False

    @model_validator(mode="after")
    def _has_one_meaning(self) -> Self:
        if bool(self.command.strip()) == bool(self.job):
            raise ValueError("give either command or job")
        return self


async def shell(arguments: ShellArguments, context: Context) -> ToolOutcome:
    if arguments.job:
        job = context.jobs.named(arguments.job)
        if arguments.stop:
            job.task.cancel()
        await asyncio.wait([job.task], timeout=None if arguments.stop else arguments.timeout or POLL_SECONDS)
        return await _report_on(job, context)
    job = await _start(arguments, context)
    if arguments.background:
        return ToolOutcome(f"Started job {job.name}. Poll or stop it with job; it ends with this turn.")
    try:
        await asyncio.wait([job.task])
    finally:
        await job.end()
    return await _report_on(job, context)


async def _start(arguments: ShellArguments, context: Context) -> Job:
    snapshot, path_scope, is_real = context.snapshot, context.path_scope, arguments.real_tree
    if is_real and not path_scope.editable:
        raise ToolError("not_permitted", "This task is read-only.", "Answer in words.")
    context.jobs.require_room()
    is_confined = not is_real and await context.sandbox.is_confined()
    permission = PermissionRequest(
        arguments.command, arguments.network and is_confined, arguments.expose, is_real, is_confined
    )
    install = (
        None if is_real else await install_command(permission.command, context, network=permission.network)
    )
    if install and install.is_alone and permission.network:
        await context.user.permit(
            permission, what="this install in the sandbox, with your package index's settings"
        )
    else:
        await context.user.permit(permission)
    context.masks.learn(await asyncio.to_thread(context.secrets_in_reach, permission.command))
    output = Output(_KEPT_BYTES)
    timeout = arguments.timeout or (MAX_SECONDS if arguments.background else SECONDS)

    async def on_the_real_tree() -> Ran:
        began = time.monotonic()
        exit_code = await process.run_as_the_user(
            permission.command, snapshot.root, [output.add] * 2, timeout
        )
        return Ran(exit_code, "", "", snapshot.root, {}, {}, time.monotonic() - began)

    async def on_the_draft() -> Ran:
        exposed = await asyncio.to_thread(named_paths, permission.exposed, snapshot.root)
        access = Access(path_scope, permission.network, tuple(exposed))
        if install:
            return await run_install(install, context, access, timeout, output)
        return await context.sandbox.run(
            snapshot, permission.command, workdir="shell", timeout=timeout, access=access, output=output
        )

    if install and install.where:
        where = install.where
    elif is_real:
        where = "real files, without your draft"
    else:
        where = "" if is_confined else "unsandboxed"
    work = on_the_real_tree() if is_real else on_the_draft()
    is_offline = is_confined and not permission.network
    return context.jobs.start(context.call_id, work, output, snapshot, where, is_offline=is_offline)


async def _report_on(job: Job, context: Context) -> ToolOutcome:
    ran = None
    if is_over := job.task.done():
        context.jobs.forget(job)
        context.snapshot.tree.expect_change()  # it may have run on the real files
        ran = None if job.task.cancelled() else job.task.result()
    if ran is None:
        state = "stopped" if is_over else "running"
    else:
        state = "timed out" if ran.exit_code is None else f"exit {ran.exit_code}"
    printed = job.output.take()
    return await asyncio.to_thread(_outcome, job, ran, state, printed, context)


def _outcome(job: Job, ran: Ran | None, state: str, printed: str, context: Context) -> ToolOutcome:
    whole = context.masks.hide(plain(printed))  # before it is cut, which could cut a secret in two
    if ran and ran.root != context.snapshot.root:
        whole = whole.replace(str(ran.root), str(context.snapshot.root))
    shown = trimmed(without_passes(whole), min(_SHOWN_CHARACTERS, context.characters))
    lines = [labelled("output", shown, state=state, **({"on": job.where} if job.where else {}))]
    if ran:
        lines.append(f"It took {ran.seconds:,.1f} s.")
    if job.is_offline and NO_NETWORK.search(whole):
        lines.append("The command had no network. If it needs one, set network.")
    writes = (
        take_writes(ran, job.snapshot, context.snapshot, context.path_scope) if ran else Writes((), {}, {})
    )
    taken = [f"{'Deleted' if text is None else 'Wrote'} {path}" for path, text in writes.taken.items()]
    discarded = [f"Discarded its change to {path}: {why}" for path, why in writes.left_out.items()]
    if listed := first_few(taken, _MAX_NAMED) + first_few(discarded, _MAX_NAMED):
        lines.append(labelled("output", "\n".join(listed), about="the draft"))
    return ToolOutcome("\n".join(lines), writes.changes, whole=None if shown == whole else FileText(whole))


SHELL = Tool(
    name="shell",
    description=(
        "Run a command in the project root, on a view that has your draft; files it writes join the "
        "draft. For tests, builds and generators, not to read, search or edit. Give command, or job to "
        "poll one."
    ),
    properties={
        "command": {"type": "string"},
        "timeout": {"type": "integer", "description": "Seconds"},
        "background": {"type": "boolean", "description": "Return a job id at once"},
        "job": {"type": "string"},
        "stop": {"type": "boolean", "description": "End the job"},
        "network": {
            "type": "boolean",
            "description": "Needs the network; asks the user. Not for an edited manifest, which we install",
        },
        "expose": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Hidden paths it must read; asks the user",
        },
        "real_tree": {
            "type": "boolean",
            "description": "Act on the user's real files (commit); asks the user",
        },
    },
    arguments=ShellArguments,
    run=shell,
    acts_outside=True,
)
