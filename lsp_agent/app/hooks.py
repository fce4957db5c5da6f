"""Runs a session's hooks: on the real files, or, once the model has edited, on the draft in the sandbox."""

import asyncio
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from lsp_agent import process
from lsp_agent.app.approvals import Approvals
from lsp_agent.app.context import TaskContext
from lsp_agent.config.claude_rules import Untranslatable, translated
from lsp_agent.core.draft import FileChange
from lsp_agent.core.entries import Drafted
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Json, ToolCall
from lsp_agent.core.questions import DENY, ONCE, PermissionRequest, Question
from lsp_agent.core.tasks import Attachment
from lsp_agent.core.terminal_output import trimmed
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.extensions.hooks import ON_THE_DRAFT, Hook, HookEvent, Said, read_answer
from lsp_agent.permissions import matches
from lsp_agent.permissions.rules import may_run, patterns
from lsp_agent.sandbox import Access, Output
from lsp_agent.tools import Tools
from lsp_agent.tools.hook_names import Use, file_use, uses_of
from lsp_agent.tools.toolbox import unwrapped
from lsp_agent.tools.writes import take_writes
from lsp_agent.workspace.snapshot import Snapshot

_MAX_SAID = 10_000  # characters
_KEPT_BYTES = 2**20


@dataclass(frozen=True)
class Hooks:
    task: TaskContext

    def has(self, *events: HookEvent) -> bool:
        return any(hook.event in events for hook in self.task.project.extensions.hooks)

    async def on_prompt(self, prompt: str, start: str | None = None) -> tuple[Attachment, ...]:
        """Runs the prompt hooks, and returns what they add. A hook that blocks raises `ToolError`.

        `start` says how the session has begun, if it just has.
        """
        starting = (await self.fire("SessionStart", {"source": start}, [start]))[0] if start else []
        said, _ = await self.fire("UserPromptSubmit", {"prompt": prompt})
        if block := _blocks(said):
            raise ToolError("blocked", f"A hook blocked the message: {block}")
        return tuple(
            Attachment("hook", trimmed(s.context, _MAX_SAID)) for s in (*starting, *said) if s.context
        )

    async def before_compaction(self, focus: str | None) -> tuple[str, str]:
        trigger = "auto" if focus is None else "manual"
        said, _ = await self.fire(
            "PreCompact", {"trigger": trigger, "custom_instructions": focus or ""}, [trigger]
        )
        return _blocks(said), _contexts(said)

    async def on_stop(self, summary: str, *, again: bool) -> str:
        if self.task.parent:
            return ""
        said, changes = await self.fire(
            "Stop", {"stop_hook_active": again, "last_assistant_message": summary}
        )
        if changes:
            self.task.journal.record(
                Drafted(changes, f"A hook changed {', '.join(c.path for c in changes[:10])}.")
            )
        return _blocks(said)

    async def after_accept(self, paths: Sequence[str]) -> None:
        said, _ = await self.fire(
            "AfterAccept", {"files": [str(self.task.project.root / path) for path in paths]}
        )
        if block := _blocks(said):
            self.task.project.warn(f"After the accept, a hook said: {block}")

    async def fire(
        self, event: HookEvent, fields: Json, names: Collection[str] = (), snapshot: Snapshot | None = None
    ) -> tuple[list[Said], tuple[FileChange, ...]]:
        """Runs an event's hooks in order, so that each sees what the last wrote."""
        project = self.task.project
        snapshot = snapshot or self.task.view()
        said: list[Said] = []
        earlier = snapshot.draft
        for hook in project.extensions.hooks:
            is_matched = hook.event == event and hook.matches(names)
            if not (is_matched and _meets_its_condition(hook, fields, project.root)):
                continue
            try:
                answer, written = await self._run(hook, fields, snapshot)
            except (ToolError, OSError) as error:
                answer = Said(warning=f"The hook {hook} was not run: {error}")
                written = ()
            if answer.warning:
                project.warn(answer.warning)
            said.append(answer)
            snapshot = snapshot.after(written)
        return said, snapshot.draft.changes_since(earlier)

    async def _run(self, hook: Hook, fields: Json, snapshot: Snapshot) -> tuple[Said, tuple[FileChange, ...]]:
        project, session = self.task.project, (self.task.parent or self.task).id
        log = project.store.folder / f"{self.task.id}.jsonl"
        folder = hook.member or project.root
        below = folder.relative_to(project.root)
        payload = {
            "session_id": session,
            "transcript_path": str(log),
            "cwd": str(folder),
            "hook_event_name": hook.event,
            **fields,
        }
        plugin = {"CLAUDE_PLUGIN_ROOT": str(hook.plugin)} if hook.plugin else {}

        def given(root: Path) -> tuple[bytes, dict[str, str]]:
            text = json.dumps(payload).replace(json.dumps(str(project.root))[:-1], json.dumps(str(root))[:-1])
            return text.encode(), {"CLAUDE_PROJECT_DIR": str(root / below), **plugin}

        if hook.event not in ON_THE_DRAFT:
            stdin, variables = given(project.root)
            streams = (Output(_KEPT_BYTES), Output(_KEPT_BYTES))
            sinks = [stream.add for stream in streams]
            code = await process.run_as_the_user(hook.command, folder, sinks, hook.timeout, stdin, variables)
            project.tree.expect_change()
            return read_answer(hook, code, *(stream.take() for stream in streams)), ()
        if not await project.sandbox.is_confined():  # it may run what the model wrote
            await Approvals(project, session).permit(
                PermissionRequest(hook.command, confined=False), what="this hook"
            )
        own = hook.plugin or hook.file.with_name("hooks")  # where its scripts are
        path_scope = self.task.transcript.task.path_scope
        exposed = () if own.is_relative_to(project.root) else (own,)
        access = Access(path_scope, exposed=exposed, folder=below.as_posix())
        ran = await project.sandbox.run(
            snapshot, hook.command, workdir="hooks", timeout=hook.timeout, access=access, given=given
        )
        writes = await asyncio.to_thread(take_writes, ran, snapshot, snapshot, path_scope)
        return read_answer(hook, ran.exit_code, ran.output, ran.errors), writes.changes


@dataclass(frozen=True)
class HookedTools:
    tools: Tools
    hooks: Hooks

    def only_reads(self, call: ToolCall) -> bool:
        return self.tools.only_reads(call)

    async def run(self, call: ToolCall, context: ToolContext[Snapshot]) -> ToolOutcome:
        if not self.hooks.has("PreToolUse", "PostToolUse"):
            return await self.tools.run(call, context)
        snapshot = context.snapshot
        added = list[str]()
        call = unwrapped(call)
        uses = await asyncio.to_thread(uses_of, call, snapshot.root)
        for use in uses:
            call = await self._before(call, use, added)
        outcome = await self.tools.run(call, context)
        if call.name == "rename":  # which files it edits is known only now
            uses = [
                await asyncio.to_thread(file_use, snapshot.root, c.path, c.base or "", c.text or "")
                for c in outcome.changes
            ]
            for use in uses:
                await self._before(call, use, added)
        drafted = snapshot.after(outcome.changes)
        done = outcome.done
        for use in {json.dumps(use.input.get("file_path")): use for use in uses}.values():
            fields = use.payload | {"tool_response": use.response(outcome.text)}
            said, written = await self.hooks.fire("PostToolUse", fields, use.names, drafted)
            drafted = drafted.after(written)
            added += _blocks(said), _contexts(said), *(f"A hook changed {change.path}." for change in written)
            done = None if _blocks(said) else done  # its complaint is for the model to answer
        told = "\n".join(filter(None, added))
        text = outcome.text + ("\n" + labelled("output", told, source="hooks") if told else "")
        return replace(outcome, text=text, changes=drafted.draft.changes_since(snapshot.draft), done=done)

    async def _before(self, call: ToolCall, use: Use, added: list[str]) -> ToolCall:
        said, _ = await self.hooks.fire("PreToolUse", use.payload, use.names)
        if block := _blocks(said):
            raise ToolError(
                "blocked",
                f"One of the user's hooks blocked this call: {block}",
                "Do not try to get around it.",
            )
        for reason in (each.ask for each in said if each.ask is not None):
            question = Question(
                "approval",
                f"A hook asks before {call.name}. {reason}",
                (ONCE, DENY),
                json.dumps(use.input, indent=2),
            )
            if await self.tools.tool_deps.user.ask(question) != ONCE:
                raise ToolError("not_permitted", f"A hook asked for approval, and none was given. {reason}")
        added.append(_contexts(said))
        if call.name == "shell" and (commands := [each.new_command for each in said if each.new_command]):
            return replace(call, arguments=json.dumps(use.input | {"command": commands[-1]}))
        return call


def _meets_its_condition(hook: Hook, fields: Json, root: Path) -> bool:
    """A condition that cannot be read holds, since the hook may be a guard."""
    if not hook.condition or "tool_name" not in fields:
        return True
    tool, given = hook.condition.partition("(")[0].strip(), fields["tool_input"]
    try:
        rules = translated(hook.condition, root, hook.member or root)
    except Untranslatable:
        return True
    if fields["tool_name"] == "Bash":
        return may_run(patterns(rules, "shell"), str(given.get("command", "")))
    if file := given.get("file_path"):
        globs = patterns(rules, "read" if fields["tool_name"] == "Read" else "edit")
        return Path(file).is_relative_to(root) and matches(globs, Path(file).relative_to(root).as_posix())
    return fnmatchcase(fields["tool_name"], f"{tool}*")


def _blocks(said: Sequence[Said]) -> str:
    return trimmed("\n".join(each.block for each in said if each.block), _MAX_SAID)


def _contexts(said: Sequence[Said]) -> str:
    return trimmed("\n".join(each.context for each in said if each.context), _MAX_SAID)
