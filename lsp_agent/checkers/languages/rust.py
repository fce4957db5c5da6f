"""Rust."""

import json
import platform
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from tree_sitter import Node

from lsp_agent.checkers.command import CommandSpec, Invocation
from lsp_agent.checkers.languages.language import BlindSpot, Language, Silencer, Source
from lsp_agent.checkers.languages.syntax import nodes_at
from lsp_agent.checkers.lsp.connection import Connection
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.outputs import Printed, lsp_item
from lsp_agent.checkers.spec import Checker, FormatterSpec, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.messages import Json
from lsp_agent.project import Check, FileSet, Package, Workspace
from lsp_agent.project.files import ProjectFiles, folder_of, parse_toml, strings, table, upwards
from lsp_agent.sandbox import Ran
from lsp_agent.symbols.syntax import parse, text_of
from lsp_agent.system import host
from lsp_agent.workspace.snapshot import Snapshot

_CARGO_FILES = ("Cargo.toml", "Cargo.lock", "rust-toolchain*")
_NEEDS_NIGHTLY = "E0554"
_CFG = re.compile(r"#!?\[\s*cfg\s*\((.*)\)\s*\]", re.DOTALL)
_PLATFORM_MACRO = re.compile(r"cfg_(if|not)|windows|wasi|wasm|macos|linux|unix")
_MAX_FEATURES = 6  # in one line's conditions; each choice among them is tried
_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(host.PLATFORM, host.PLATFORM)
_FAMILY = "windows" if host.IS_WINDOWS else "unix"
_PROCESSOR = {"amd64": "x86_64", "arm64": "aarch64"}.get(platform.machine().lower(), platform.machine())
_HOST = {
    *(_FAMILY, "true", "debug_assertions", f'target_family="{_FAMILY}"', f'target_os="{_SYSTEM}"'),
    *(f'target_arch="{_PROCESSOR}"', 'target_pointer_width="64"', f'target_endian="{sys.byteorder}"'),
}


class Cargo(CommandSpec):
    name = "cargo"
    command = ("cargo",)
    extensions = (".rs",)
    variables = {"RUSTUP_AUTO_INSTALL": "0"}
    install = "rustup default stable"
    least_version = "1.74"
    settings_files = _CARGO_FILES
    probe = '\n\ncompile_error!("probe");\n'
    complete_exits = (0,)
    shared_build = "cargo"
    subcommand = "check"

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        """Build scripts and macros."""
        return files.above(package.path, "Cargo.toml") or files.named("Cargo.toml")

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        return True

    def may_be_loosened_by(self, change: Change) -> bool:
        before, after = (parse_toml(text or "") for text in (change.base, change.text))
        keys = (("lints",), ("workspace", "lints"))
        return change.path.endswith("Cargo.toml") and any(table(before, *k) != table(after, *k) for k in keys)

    def command_lines(self, invocation: Invocation) -> Iterator[list[str]]:
        """Ours go before any `--`, after which the words are for the compiler."""
        flags = invocation.flags()
        end = flags.index("--") if "--" in flags else len(flags)
        own = [word for word in flags[:end] if not self.command[1:] or word != "--all-targets"]
        fixed = ("--target-dir", "target/lsp-agent", "--offline", "--keep-going", "--message-format", "json")
        yield [*(self.command[1:] or [self.subcommand]), *own, *fixed, *flags[end:]]

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        events = (json.loads(line) for line in ran.output.split("\n") if line.startswith("{"))
        for event in (event for event in events if event.get("reason") == "compiler-message"):
            said = event["message"]
            code = (said["code"] or {}).get("code")
            if code == _NEEDS_NIGHTLY and event["target"]["kind"] == ["bench"]:
                continue  # `#[bench]` does. The compiler still checks the rest, and nothing depends on it.
            if span := next((span for span in said["spans"] if span["is_primary"]), None):
                label = span["label"]
                while span["expansion"]:  # the macro's own text may be in a library
                    span = span["expansion"]["span"]
                notes = "\n".join(f"{child['level']}: {child['message']}" for child in said["children"])
                parts = {
                    "line": span["line_start"],
                    "column": span["column_start"],
                    "end_line": span["line_end"],
                    "end_column": span["column_end"] - 1,
                    "severity": said["level"],
                    "code": code,
                    "message": f"{': '.join(filter(None, (said['message'], label)))}\n\n{notes}",
                }
                yield span["file_name"], lsp_item(parts)

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        failures = re.findall(r"(?m)^error\b.*", ran.errors)
        only_benchmarks = all(re.match(r'error: could not compile \S+ \(bench "', line) for line in failures)
        is_excused = failures and only_benchmarks and not Result(tuple(diagnostics)).errors
        return super().result(invocation, replace(ran, exit_code=0) if is_excused else ran, diagnostics)

    def advice(self, ran: Ran) -> str:
        if "--offline" in ran.errors:
            return " (run `cargo fetch` first)"
        causes = re.findall(r"(?m)^Caused by:\s+(.*\S)", ran.errors)
        return f" ({causes[-1][:200]})" if causes else ""


class Clippy(Cargo):
    name = "clippy"
    install = "rustup component add clippy"
    role = "lint"
    repeats = ("cargo",)
    subcommand = "clippy"


class RustAnalyzer(ServerSpec):
    name = "rust-analyzer"
    command = ("rust-analyzer",)
    extensions = (".rs",)
    variables = {"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"}
    install = "rustup component add rust-analyzer"
    least_version = "1.74"
    role = "navigation"
    settings_files = _CARGO_FILES
    hears_of_changes = True

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        cargo_settings = (path for path in files.named("config*") if folder_of(path).endswith(".cargo"))
        return [
            *_toolchains_by_path(files),
            *cargo_settings,
            *files.named("*rust-analyzer.toml", "*rust-project.json"),
        ]

    def folder(self, checker: Checker) -> str:
        return checker.check.folder

    def initialization_options(self, checker: Checker) -> Json:
        no_builds = {
            "checkOnSave": False,
            "cargo": {"buildScripts": {"enable": False}},
            "procMacro": {"enable": False},
            "cachePriming": {"enable": False},
        }
        return no_builds if self.options is None else self.options

    async def wait_until_ready(self, connection: Connection) -> None:
        await connection.reach_status(lambda status: bool(status.get("quiescent")))

    def needs_checkout(self, snapshot: Snapshot) -> bool:
        """It writes a Cargo.lock."""
        return True


class Rustfmt(FormatterSpec):
    """It takes no file name with its input, and looks for its settings from where it runs."""

    name = "rustfmt"
    command = ("rustfmt",)
    extensions = (".rs",)
    variables = {"RUSTUP_AUTO_INSTALL": "0"}

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        return _toolchains_by_path(files)

    def arguments(self, files: ProjectFiles, path: str) -> list[str]:
        manifests = "\n".join(map(files.text, files.above(folder_of(path), "Cargo.toml")))
        return ["--edition", next(iter(re.findall(r'(?m)^edition\s*=\s*"(\d+)"', manifests)), "2015")]

    def folder(self, files: ProjectFiles, package: Package, path: str) -> Path:
        return files.root / next(filter(files.exists, upwards(folder_of(path))))


class Rust(Language):
    checkers = (Cargo, Clippy, RustAnalyzer)
    formatters = (Rustfmt,)
    silencers = (
        Silencer("a placeholder", r"\b(todo|unimplemented)!", "code", "in new code"),
        Silencer("unsafe code", r"\bunsafe\s*\{|\btransmute\b", "code", "anywhere"),
        Silencer("a build constraint", r"#!?\[cfg\((?!test\))", "code", "anywhere"),
        Silencer("a switch that turns code off", r"#!?\[cfg\((any\(\)|false)\)"),
    )

    def navigation(self, workspace: Workspace, package: Package) -> Iterator[Check]:
        if own := _cargo_check(package):
            yield Check("rust-analyzer", own.folder, FileSet((package.path, ".")))

    def uncovered(self, source: Source, checkers: Sequence[Checker]) -> BlindSpot | None:
        """A whole module may stand behind a feature."""
        own = _cargo_check(source.package)
        if not (own and _features(own)):
            return None
        return BlindSpot(source.path, check=replace(own, arguments=(*own.arguments, "--all-features")))

    def blind_spots(
        self, source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
    ) -> Iterator[BlindSpot]:
        own = _cargo_check(source.package)
        syntax = parse(source.path, source.text) if own and "cfg" in source.text else None
        if not (own and syntax):
            return
        for line in source.lines:
            nodes = nodes_at(syntax, line)
            if macro := _conditional_macro(nodes):
                is_for_a_feature = _features(own) and not _PLATFORM_MACRO.search(macro)
                check = (
                    replace(own, arguments=(*own.arguments, "--all-features")) if is_for_a_feature else None
                )
                yield BlindSpot(source.path, line, f"{macro}! may exclude it from the build", check)
            conditions = [*_conditions(nodes)]
            if _all_hold(conditions, _default_features(own)):
                continue
            reason = f"it is compiled only under cfg({', '.join(conditions)})"
            chosen = _features_for(conditions, own)
            flags = ("--no-default-features", f"--features={','.join(chosen or ())}")
            check = None if chosen is None else replace(own, arguments=(*own.arguments, *flags))
            yield BlindSpot(source.path, line, reason, check)


def _toolchains_by_path(files: ProjectFiles) -> list[str]:
    return [path for path in files.named("rust-toolchain*") if re.search(r"[/\\]|path", files.text(path))]


def _cargo_check(package: Package) -> Check | None:
    return next((check for check in package.checks if check.checker == "cargo"), None)


def _features(check: Check) -> Json:
    """Each with those that it turns on. An optional dependency is a feature too."""
    dependencies = table(check.options, "dependencies")
    optional: Json = {name: [] for name in dependencies if table(dependencies, name).get("optional")}
    return optional | table(check.options, "features")


def _default_features(check: Check) -> set[str]:
    return _with_implied(["default"], check)


def _with_implied(features: Collection[str], check: Check) -> set[str]:
    reached = set(features)
    implied = _features(check)
    while more := {name for feature in reached for name in strings(implied.get(feature))} - reached:
        reached |= more
    return reached


def _features_for(conditions: Sequence[str], check: Check) -> tuple[str, ...] | None:
    """The fewest features under which all the conditions hold here, with the default ones if it can."""
    named = set(re.findall(r'feature\s*=\s*"([^"]+)"', " ".join(conditions))) & _features(check).keys()
    candidates = sorted(named)[:_MAX_FEATURES]
    for base in (("default",), ()) if "default" in _features(check) else ((),):
        for size in range(len(candidates) + 1):
            for chosen in combinations(candidates, size):
                if _all_hold(conditions, _with_implied((*base, *chosen), check)):
                    return (*base, *chosen)
    return None


def _conditional_macro(nodes: Sequence[Node]) -> str | None:
    """A macro such as `cfg_if!`, which puts `cfg` attributes on the items in it."""
    names = (text_of(node.child_by_field_name("macro")) for node in nodes if node.type == "macro_invocation")
    return next((name for name in names if "cfg_" in name), None)


def _conditions(nodes: Sequence[Node]) -> Iterator[str]:
    """The predicates of the `cfg` attributes that apply to these nodes."""
    if any(node.type in ("attribute_item", "inner_attribute_item") for node in nodes):
        return
    for node in nodes:
        attributes = [child for child in node.named_children if child.type == "inner_attribute_item"]
        if node.type in ("match_arm", "field_initializer", "shorthand_field_initializer"):
            attributes += (child for child in node.named_children if child.type == "attribute_item")
        earlier = node.prev_named_sibling
        while earlier and (earlier.type == "attribute_item" or "comment" in earlier.type):
            attributes.append(earlier)
            earlier = earlier.prev_named_sibling
        for attribute in attributes:
            if found := _CFG.fullmatch(text_of(attribute)):
                yield " ".join(found[1].split())


def _all_hold(conditions: Sequence[str], features: Collection[str]) -> bool:
    """Each target is compiled both with and without `test`."""
    facts = _HOST | {f'feature="{name}"' for name in features}
    return any(all(_holds(each, facts | more) for each in conditions) for more in (set(), {"test"}))


def _holds(predicate: str, facts: Collection[str]) -> bool:
    open_groups: list[tuple[str, list[bool]]] = [("all", [])]
    for token in re.findall(r'\w+\(|\)|\w+(?:="[^"]*")?', predicate.replace(" ", "")):
        if token.endswith("("):
            open_groups.append((token[:-1], []))
        elif token != ")":
            open_groups[-1][1].append(token in facts)
        elif len(open_groups) > 1:
            operator, parts = open_groups.pop()
            open_groups[-1][1].append({"all": all(parts), "any": any(parts)}.get(operator, not any(parts)))
    return all(open_groups[0][1])
