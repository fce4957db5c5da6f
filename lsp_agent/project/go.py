"""Go modules, on their own or in a go.work."""

import re
from collections.abc import Iterator, Sequence

from lsp_agent.project.command_lines import CommandLine, Flags, sort_words
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.files import join, upwards
from lsp_agent.project.model import Check, FileSet, Package, own_files

_FLAGS = Flags(r"-tags", r"-tags")


class Go(Ecosystem):
    language = "go"

    def folders(self) -> set[str]:
        return {folder for folder in self.files.folders_with("go.mod") if "testdata" not in folder.split("/")}

    def checks_from(self, command: CommandLine) -> Iterator[Check]:
        if command.program == "go" and command.words[:1] == ("vet",):
            tags, _ = sort_words(command.words[1:], _FLAGS)
            for folder in sorted(self.folders() & set(upwards(command.folder)))[-1:]:
                yield Check("go-vet", folder, self._files(folder), tuple(tags), source=command.source)

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterator[Check]:
        """gopls sees the files for other platforms too. The compiler finds what gopls lets pass."""
        manifest = join(folder, "go.mod")
        own = self._files(folder)
        for name in ("gopls", "go"):
            yield Check(name, folder, own, settings=manifest, source=manifest)
        is_vetted = any(check.checker == "go-vet" and check.folder == folder for check in commanded)
        if not is_vetted and any(path in own for path in self.files.named("*_test.go")):
            yield Check("vet of go test", folder, own, source=manifest)

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        names = re.findall(r'(?m)^module\s+"?([^\s"]+)', self.files.text(join(folder, "go.mod")))
        has_tests = any(path in self._files(folder) for path in self.files.named("*_test.go"))
        tests = "go test ./..." if has_tests else None
        return Package(folder, self.language, "".join(names[:1]), formatters=("gofmt",), tests=tests)

    def dependencies(self, package: Package, others: Sequence[Package]) -> Iterator[Package]:
        """A module that only requires another gets a released version of it, which no draft changes."""
        replaced = re.findall(r'=>\s*"?(\.[^\s"]*)', self.files.text(join(package.path, "go.mod")))
        local = {join(package.path, path) for path in replaced}
        for work in self.files.above(package.path, "go.work")[:1]:
            used = re.findall(r'(?m)^\s*(?:use\s+)?"?(\.[^\s"]*)', self.files.text(work))
            members = {join(work.removesuffix("go.work") or ".", path) for path in used}
            if package.path in members:
                imported = self._headers(package)
                local |= {o.path for o in others if o.path in members and f'"{o.name}' in imported}
        return (other for other in others if other.path in local)

    def _files(self, folder: str) -> FileSet:
        """The go command passes over nested modules and these folders."""
        own = own_files(folder, self.files.folders_with("go.mod"))
        skipped = (join(folder, name) for name in ("**/testdata", "vendor", "**/_*", "**/.*"))
        return FileSet(own.include, (*own.exclude, *skipped))

    def _headers(self, package: Package) -> str:
        """In a go.work, a module can import another without requiring it."""
        own = self._files(package.path)
        texts = (self.files.text(path) for path in self.files.named("*.go") if path in own)
        return "".join(text.partition("\nfunc ")[0] for text in texts)
