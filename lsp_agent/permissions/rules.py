"""The user's rules, applied to a command and to a task's path scope. Deny beats ask; ask beats allow."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from lsp_agent.config.settings import PermissionSettings
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions.scripts import Invocation, Script, parse_script


@dataclass(frozen=True)
class Ruling:
    action: Literal["allow", "ask", "deny"]
    reasons: tuple[str, ...] = ()  # each ends a sentence that starts with "It"


def patterns(rules: Sequence[str], kind: str) -> tuple[str, ...]:
    """What stands in the brackets of `kind(...)`. A bare `kind` is all of it."""
    named = (rule.partition("(") for rule in rules)
    return tuple(rest.removesuffix(")").strip() or "*" for name, _, rest in named if name == kind)


def under_rules(path_scope: PathScope, rules: PermissionSettings) -> PathScope:
    return replace(
        path_scope,
        unreadable=(*patterns(rules.deny, "read"), *patterns(rules.ask, "read")),
        uneditable=patterns(rules.deny, "edit"),
        unlocked=patterns(rules.allow, "read"),
        within=path_scope.within and under_rules(path_scope.within, rules),
    )


def rule_on(
    permission: PermissionRequest, rules: PermissionSettings, remembered: Collection[PermissionRequest]
) -> Ruling:
    if permission.kind != "shell":
        return _rule_by_name(permission, rules, remembered)
    script = parse_script(permission.command)
    kinds = ("shell", "network") if permission.network or not permission.confined else ("shell",)
    denied, asked = ([(k, p) for k in kinds for p in patterns(each, k)] for each in (rules.deny, rules.ask))
    everything = (*script.written, *script.hidden)
    for kind, pattern in denied:
        if any(_runs(pattern, each) for each in everything):
            return Ruling("deny", (f"falls under the rule deny {kind}({pattern})",))
    if permission.real_tree:
        return Ruling("ask", ("acts on your real files, unsandboxed",))
    if permission in remembered:
        return Ruling("allow")
    reasons = [*_needs(permission, script, rules)]
    for kind, pattern in (*asked, *denied):
        if any(_runs(pattern, each) for each in everything):
            reasons.append(f"falls under the rule ask {kind}({pattern})")
        elif script.is_opaque or any(
            None in each.words and _runs(pattern.split()[0], each) for each in everything
        ):
            reasons.append("may run something that your rules restrict")
    return Ruling("ask", tuple(dict.fromkeys(reasons))) if reasons else Ruling("allow")


def may_run(named: Sequence[str], command: str) -> bool:
    """Whether a command runs, or may hide, something that one of these patterns names."""
    script = parse_script(command)
    found = (*script.written, *script.hidden)
    is_unclear = script.is_opaque or any(None in each.words for each in found)
    return any(is_unclear or any(_runs(pattern, each) for each in found) for pattern in named)


def _rule_by_name(
    permission: PermissionRequest, rules: PermissionSettings, remembered: Collection[PermissionRequest]
) -> Ruling:
    """For `mcp(server)`, `mcp(server.tool)` and `web(host)`, in which `*` stands for anything."""

    def naming(listed: Sequence[str]) -> str | None:
        names = [permission.command.lower()]
        if permission.kind == "mcp":  # a rule may name the whole server
            names.append(permission.command.partition(".")[0].lower())
        return next(
            (p for p in patterns(listed, permission.kind) if any(fnmatchcase(n, p.lower()) for n in names)),
            None,
        )

    if pattern := naming(rules.deny):
        return Ruling("deny", (f"falls under the rule deny {permission.kind}({pattern})",))
    if permission.real_tree:
        return Ruling("ask", ("may change something, though this task is read-only",))
    if permission in remembered or (naming(rules.allow) and not naming(rules.ask)):
        return Ruling("allow")
    return Ruling("ask", ("acts outside the draft" if permission.kind == "mcp" else "sends this to the web",))


def _needs(permission: PermissionRequest, script: Script, rules: PermissionSettings) -> Iterator[str]:
    if not permission.confined and not _is_allowed(script, patterns(rules.allow, "shell")):
        yield "is unsandboxed, and can do all that you can"
    if (
        permission.confined
        and permission.network
        and not _is_allowed(script, patterns(rules.allow, "network"))
    ):
        yield "uses the network"
    if permission.exposed:
        yield f"reads {', '.join(permission.exposed)}"


def _is_allowed(script: Script, allowed: Sequence[str]) -> bool:
    is_named = all(any(_covers(pattern, each) for pattern in allowed) for each in script.written)
    return "*" in allowed or (script.is_plain and bool(script.written) and is_named)


def _covers(pattern: str, invocation: Invocation) -> bool:
    """Word for word. A last `*` stands for any further words, but not for a further command."""
    wanted = pattern.split()
    words = invocation.words
    if wanted[-1] == "*":
        wanted.pop()
        if invocation.runs_more and len(wanted) < 2:
            return False
        words = words[: len(wanted)]
    return len(words) == len(wanted) and all(map(_is_like, words, wanted))


def _runs(pattern: str, invocation: Invocation) -> bool:
    """Generously: the program from any folder, and the other words in order among any others.

    A pattern also matches the command as a whole, as `*--force*` is meant to.
    """
    if fnmatchcase(" ".join(word or "" for word in invocation.words), pattern):
        return True
    program, *wanted = pattern.split()
    rest = iter(invocation.words[1:])
    is_program = fnmatchcase(invocation.program, program.rpartition("/")[2].lower())
    return is_program and all(any(_is_like(word, each) for word in rest) for each in wanted if each != "*")


def _is_like(word: str | None, pattern: str) -> bool:
    return word is not None and fnmatchcase(word, pattern)
