"""Cargo packages, on their own or in a workspace."""

import re
from collections.abc import Iterator, Sequence

from lsp_agent.core.messages import Json
from lsp_agent.project.command_lines import CommandLine, Flags, sort_words, values_of
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.files import join, string, strings, table, upwards
from lsp_agent.project.model import Check, Package, is_within, own_files, relative

_DEPENDENCY_KEYS = ("dependencies", "dev-dependencies", "build-dependencies")
_FLAGS = Flags(
    r"-p|--(package|features|all-targets|all-features|no-default-features|tests)",
    r"-[pj]|--(package|features|exclude|manifest-path|profile|message-format)",
)
_TEST = re.compile(r"#\[[\w:]*test\b|//[/!] *```")  # an attribute, or an example in the docs
_LINT_LEVEL = re.compile(r"(-[DWAF]|--(?:deny|warn|allow|forbid))[ =]?([\w:-]+)")


class Rust(Ecosystem):
    language = "rust"

    def folders(self) -> set[str]:
        """A workspace's own folder is no package unless it has one. A broken manifest still marks one."""
        manifests = {folder: self._manifest(folder) for folder in self.files.folders_with("Cargo.toml")}
        return {
            folder for folder, found in manifests.items() if "package" in found or "workspace" not in found
        }

    def checks_from(self, command: CommandLine) -> Iterator[Check]:
        words = [word for word in command.words if not word.startswith("+")]
        if command.program != "cargo" or words[:1] != ["clippy"] or "--target" in words:
            return
        ours, _, lints = " ".join(words).partition(" -- ")
        flags, _ = sort_words(ours.split()[1:], _FLAGS)
        named = values_of(flags, "-p", "--package")
        flags = [flag for flag in flags if not flag.startswith(("-p=", "--package="))]
        levels = [word for level in _LINT_LEVEL.findall(lints) for word in level]
        is_for_all = bool({"--workspace", "--all"} & set(words)) or command.folder not in self.folders()
        for folder in sorted(self.folders()):
            is_a_member = self._workspace_of(folder) == self._workspace_of(command.folder)
            if named:
                is_meant = is_a_member and self._name(folder) in named
            else:
                is_meant = folder == command.folder or (is_for_all and is_a_member)
            if is_meant:
                # A feature of one member is unknown to another that is checked alone.
                own = [
                    flag for flag in flags if not (is_for_all and not named and flag.startswith("--features"))
                ]
                yield self._check("clippy", folder, (*own, "--", *levels), command.source)

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterator[Check]:
        yield self._check("cargo", folder, ("--all-targets",), join(folder, "Cargo.toml"))

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        own = own_files(folder, self.files.folders_with("Cargo.toml"))
        texts = (self.files.text(path) for path in self.files.named("*.rs") if path in own)
        tests = "cargo test" if any(map(_TEST.search, texts)) else None
        return Package(folder, self.language, self._name(folder), formatters=("rustfmt",), tests=tests)

    def dependencies(self, package: Package, others: Sequence[Package]) -> Iterator[Package]:
        manifest = self._manifest(package.path)
        top = self._workspace_of(package.path)
        shared = table(self._manifest(top), "workspace", "dependencies")
        patched = table(self._manifest(top), "patch", "crates-io")
        paths = set()
        for holder in (manifest, *table(manifest, "target").values()):
            for name, wanted in (item for key in _DEPENDENCY_KEYS for item in table(holder, key).items()):
                paths |= {join(package.path, path) for path in strings(table(wanted).get("path"))}
                paths |= {join(top, path) for path in strings(table(patched | shared, name).get("path"))}
        return (other for other in others if other.path in paths)

    def _name(self, folder: str) -> str:
        return string(table(self._manifest(folder), "package").get("name"))

    def _manifest(self, folder: str) -> Json:
        return self.files.toml(join(folder, "Cargo.toml"))

    def _workspace_of(self, folder: str) -> str:
        for parent in upwards(folder):
            if "workspace" in (manifest := self._manifest(parent)):
                excluded = (
                    join(parent, path) for path in strings(table(manifest, "workspace").get("exclude"))
                )
                return folder if any(is_within(folder, path) for path in excluded) else parent
        return folder

    def _check(self, name: str, folder: str, flags: Sequence[str], source: str) -> Check:
        """It runs in the workspace's folder, from which cargo names files."""
        manifest = join(folder, "Cargo.toml")
        top = self._workspace_of(folder)
        workflows = map(self.files.text, self.files.inside(".github/workflows", "*.y*ml"))
        return Check(
            name,
            top,
            own_files(folder, self.files.folders_with("Cargo.toml")),
            (f"--manifest-path={relative(manifest, top)}", *flags),
            settings=manifest,
            source=source,
            warnings_fail=any(re.search(r"\bRUSTFLAGS\b.*-D ?warnings", text) for text in workflows),
            options=self._manifest(folder),
        )
