"""The flags. This module loads nothing heavy, so that `--help` and `serve` start at once."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from lsp_agent import __version__

SETTING_FLAGS = ("model", "effort", "max_steps", "max_cost", "context_tokens")
_PLUGIN_ACTIONS = {
    "add": "show what a plugin holds and would run, and install it",
    "list": "list the plugins, with their commits",
    "update": "fetch a plugin again, show it, and install it",
    "remove": "remove a plugin",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lsp-agent: {message}. See `{self.prog} --help`.\n")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="lsp-agent",
        description="A coding agent whose edits are checked before you see them.",
        allow_abbrev=False,  # a shortened flag would stop working when another is added
    )
    parser.add_argument("--version", action="version", version=f"lsp-agent {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    serve = command("serve", "run the language server, for an editor")
    serve.add_argument("--stdio", action="store_true", help="speak on standard I/O (the default)")
    serve.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # some clients add it unasked

    command("acp", "speak the Agent Client Protocol on standard I/O, for Zed and JetBrains")

    fix = command("fix", "fix errors and lint findings, and print the diff")
    fix.add_argument("places", nargs="*", metavar="PATH[:LINE]", help="default: the whole project")
    fix.add_argument("--since", metavar="REF", help="fix only what `check --since REF` reports")
    _add_task_flags(fix)

    run = command("run", "work on an objective, and print the diff or the answer")
    run.add_argument(
        "objective", nargs="?", metavar="OBJECTIVE", help="or /compact, /rewind, /approve and so on"
    )
    run.add_argument("--read", action="append", metavar="GLOB", help="read only these and the editable paths")
    run.add_argument("--edit", action="append", metavar="GLOB", help="edit only these paths")
    run.add_argument(
        "--attach", action="append", metavar="FILE", help="attach a log or an image; - is standard input"
    )
    run.add_argument("--plan", action="store_true", help="draft a plan to approve, and edit nothing")
    run.add_argument("--resume", metavar="ID|last", help="continue a session and its draft")
    _add_task_flags(run)

    check = command("check", "check your changes for new errors and failing tests, with no model")
    judged = check.add_mutually_exclusive_group()
    judged.add_argument("--since", metavar="REF", help="changes since branching from REF (default: HEAD)")
    judged.add_argument("--staged", action="store_true", help="only what is staged")
    judged.add_argument("--patch", metavar="FILE", help="a patch to the working tree; - is standard input")
    check.add_argument("--no-tests", action="store_true", help="run only the checkers")
    output = check.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the result as JSON")
    output.add_argument("--format", choices=("sarif", "github"), help="print SARIF or GitHub's annotations")

    hook = command("hook", "check another agent's work, as a hook of Claude Code or Codex")
    hook.add_argument("--install", choices=("claude", "codex"), help="add it to that agent's user settings")
    hook.add_argument("--no-tests", action="store_true", help="run only the checkers")

    init = command("init", "draft an AGENTS.md from what the project uses, and print the diff")
    init.add_argument("--apply", action="store_true", help="write it")

    undo = command("undo", "undo a session's latest accepted edit; repeat it to undo earlier ones")
    undo.add_argument("session", nargs="?", default="last", metavar="ID|last")
    undo.add_argument("--turn", type=int, metavar="N", help="undo all edits accepted in this turn, from 1")

    ranked = command("map", "list the files and symbols that matter most")
    ranked.add_argument(
        "--query", default="", metavar="TEXT", help="rank for this task; - reads standard input"
    )
    ranked.add_argument("--limit", type=int, default=50, metavar="N", help="how many files (default: 50)")
    skills = command("skills", "list the skills that can be used here")
    sessions = command("sessions", "list this project's sessions, with their cost")
    sessions.add_argument("--prune", type=int, metavar="DAYS", help="first delete those unused for this long")
    show = command("show", "print a session's requests, or the full text of one")
    show.add_argument("session", nargs="?", default="last", metavar="ID|last")
    shown = show.add_mutually_exclusive_group()
    shown.add_argument("--request", type=int, metavar="N", help="print this request, counting from 1")
    shown.add_argument("--report", action="store_true", help="print the text for a pull request, in Markdown")
    for listing in (init, ranked, skills, sessions, show):
        listing.add_argument("--json", action="store_true", help="print JSON")

    plugin = command("plugin", "add, list, update or remove plugins")
    actions = plugin.add_subparsers(dest="action", metavar="ACTION", required=True)
    add, listed, update, remove = (
        actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _PLUGIN_ACTIONS.items()
    )
    add.add_argument("source", metavar="FOLDER|URL")
    add.add_argument("--name", default="", help="which one, where the source is a marketplace")
    listed.add_argument("--json", action="store_true", help="print JSON")
    for action in (update, remove):
        action.add_argument("name", metavar="NAME")
    for action in (add, update):
        action.add_argument("--ref", default="", help="a branch, tag or commit")
        action.add_argument("--yes", action="store_true", help="install it without asking")

    trust = command("trust", "trust this project's settings, and print what that allows")
    trust.add_argument(
        "--revoke", action="store_true", help="stop trusting it, and forget the commands allowed here"
    )
    doctor = command("doctor", "show the packages, checkers, settings and model in use here")
    doctor.add_argument("--json", action="store_true", help="print JSON")
    doctor.add_argument("--no-tests", action="store_true", help="list the test commands, and do not run them")
    doctor.add_argument("--try-model", action="store_true", help="send one tiny request, to test the key")

    arguments, unknown = parser.parse_known_args(words)
    # argparse stops collecting paths at the first flag.
    if arguments.command == "fix" and not any(word.startswith("-") for word in unknown):
        arguments.places += unknown
    elif unknown:
        commands.choices.get(arguments.command, parser).error(f"unrecognized arguments: {' '.join(unknown)}")
    if arguments.command == "fix" and arguments.since is not None and arguments.places:
        fix.error("--since takes no paths")
    if arguments.command == "show" and arguments.report and arguments.json:
        show.error("--report is Markdown, and takes no --json")
    if arguments.command == "run" and arguments.objective is None and not arguments.resume:
        run.error("the following arguments are required: OBJECTIVE")
    if arguments.command is None:
        parser.error(f"give a command: {', '.join(commands.choices)}")
    return arguments


def _add_task_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="for example anthropic:claude-sonnet-5-6")
    parser.add_argument("--effort", metavar="LEVEL", help="how hard the model reasons, from none to max")
    parser.add_argument("--apply", action="store_true", help="write the edit, unless it or its tests fail")
    parser.add_argument("--commit", action="store_true", help="like --apply, then commit only this edit")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--max-steps", type=int, metavar="N", help="stop after this many replies")
    parser.add_argument("--max-cost", type=float, metavar="USD", help="stop once this much is spent")
    parser.add_argument("--context-tokens", type=int, metavar="N", help="the largest request to send")
