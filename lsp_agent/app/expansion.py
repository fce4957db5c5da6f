"""Fills in a message: a command's text, an MCP prompt, and the resources that it mentions."""

import asyncio
import re
from dataclasses import replace

from lsp_agent.app.approvals import Approvals
from lsp_agent.app.context import TaskContext
from lsp_agent.app.project import Project
from lsp_agent.context.mentions import mentioned_images
from lsp_agent.core.commands import Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import Attachment, PathScope
from lsp_agent.extensions.commands import split_words
from lsp_agent.guidance.skills import find_skills
from lsp_agent.mcp_client.hub import Server
from lsp_agent.permissions import require_readable
from lsp_agent.permissions.rules import under_rules
from lsp_agent.sandbox import Access, Output
from lsp_agent.workspace.images import image_at

_NAMED = re.compile(r"\s*/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_RESOURCE = re.compile(r"(?<!\S)@([\w-]+):([a-zA-Z][\w+.-]*:\S*[^\s.,;:!?)])")
_COMMAND_SECONDS = 60


async def extension_named(project: Project, command: Run) -> tuple[str, str] | None:
    """The command, workflow or prompt that a message starts with, and its words. A skill comes first."""
    if not (found := _NAMED.fullmatch(command.objective)):
        return None
    name = re.sub(r"^mcp__(.+?)__", r"\1:", found[1])
    extensions = project.extensions
    if name.lower() in extensions.commands or name.lower() in extensions.workflows:
        name = name.lower()
    elif not (":" in name and name.partition(":")[0] in extensions.servers):
        return None
    skills = await asyncio.to_thread(find_skills, project.root, project.home.settings, project.members)
    return None if skills.named(found[1]) else (name, (found[2] or "").strip())


async def expanded(context: TaskContext, command: Run, path_scope: PathScope) -> Run:
    project, text, attached = context.project, command.objective, [*command.attachments]
    if (named := await extension_named(project, command)) and named[0] not in project.extensions.workflows:
        name, words = named
        if name in project.extensions.commands:
            text, scripts = project.extensions.commands[name].expand(words)
            attached += [await _output_of(script, context, path_scope) for script in scripts]
        else:
            text = await _prompt(project.mcp.servers[name.partition(":")[0]], name.partition(":")[2], words)
    for server, uri in dict.fromkeys(_RESOURCE.findall(command.objective)):
        if server in project.mcp.servers:
            attached.append(await _resource(project.mcp.servers[server], uri))
    mentioned = await asyncio.to_thread(_images, command.objective, context, path_scope)
    held = {each.image.id for each in attached if each.image}  # an edited message keeps its images
    attached += (each for each in mentioned if each.image and each.image.id not in held)
    return replace(command, objective=text, attachments=tuple(attached))


def _images(words: str, context: TaskContext, path_scope: PathScope) -> list[Attachment]:
    snapshot, project = context.view(), context.project
    attached = []
    for path in dict.fromkeys(mentioned_images(words, snapshot, project.typed_from)):
        require_readable(under_rules(path_scope, project.settings.permissions), path)
        attached.append(Attachment(path, "", image_at(snapshot, path)))
    return attached


async def _output_of(script: str, context: TaskContext, path_scope: PathScope) -> Attachment:
    project = context.project
    output = Output(2**20)
    await Approvals(project, context.id).permit(
        PermissionRequest(script, confined=await project.sandbox.is_confined())
    )
    access = Access(under_rules(path_scope, project.settings.permissions))
    await project.sandbox.run(
        context.view(), script, workdir="shell", timeout=_COMMAND_SECONDS, access=access, output=output
    )
    return Attachment(script, output.take())


async def _resource(server: Server, uri: str) -> Attachment:
    return Attachment(f"{server.name}:{uri}", await server.ask(lambda connection: connection.resource(uri)))


async def _prompt(server: Server, name: str, words: str) -> str:
    """Words are its arguments in order, or `name=value`. Any that are left over join the last."""
    prompts = {prompt.name: prompt for prompt in (await server.ready()).prompts}
    if name not in prompts:
        raise UserError(f"The MCP server {server.name} {server.trouble or 'has no prompt ' + name}.")
    wanted = prompts[name].arguments
    given: dict[str, str] = {}
    rest: list[str] = []
    for word in split_words(words):
        key, sign, value = word.partition("=")
        if sign and key in wanted:
            given[key] = value
        else:
            rest.append(word)
    free = [argument for argument in wanted if argument not in given]
    if free:
        *first, last = free
        given.update(zip(first, rest, strict=False))
        if remainder := " ".join(rest[len(first) :]):
            given[last] = remainder
    missing = [argument for argument, is_required in wanted.items() if is_required and argument not in given]
    if missing:
        raise UserError(f"/{server.name}:{name} needs {', '.join(missing)}.")
    text = await server.ask(lambda connection: connection.prompt(name, given))
    if rest and not free:
        return text + "\n\n" + " ".join(rest)
    return text
