"""C and C++ projects, known by the flags that they give clangd."""

from collections.abc import Iterator, Sequence

from lsp_agent.project.command_lines import CommandLine
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.files import folder_of, join, upwards
from lsp_agent.project.model import Check, FileSet, Package

COMPILE_FLAGS = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd")
_FORMAT_SETTINGS = (".clang-format", "_clang-format")


class CFamily(Ecosystem):
    language = "c"

    def folders(self) -> set[str]:
        """clangd finds each file's flags by itself, so only the outermost folder with any counts."""
        markers = self.files.named("CMakeLists.txt", "meson.build", "compile_*", ".clangd")
        found = {folder for folder in {".", *map(folder_of, markers)} if self._flags(folder)}
        outermost = {folder for folder in found if found.isdisjoint([*upwards(folder)][1:])}
        return outermost or ({"."} if self.files.inside(".", *_FORMAT_SETTINGS) else set())

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterator[Check]:
        for path in self._flags(folder)[:1]:
            yield Check("clangd", folder, FileSet((folder,)), settings=path, source=path)

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        has_style = self.files.above(folder, *_FORMAT_SETTINGS)
        return Package(folder, self.language, formatters=("clang-format",) if has_style else ())

    def _flags(self, folder: str) -> list[str]:
        return [join(folder, name) for name in COMPILE_FLAGS if self.files.exists(join(folder, name))]
