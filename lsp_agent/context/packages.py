"""What the model is told about a project with several packages. This reads the disk."""

from collections.abc import Collection, Sequence

from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions import may_read
from lsp_agent.project import Package, Workspace
from lsp_agent.project.model import is_within
from lsp_agent.symbols.paths import is_secondary

MAX_PACKAGES = 8
_MAX_USED = 4


def packages_text(
    workspace: Workspace,
    paths: Sequence[str],
    path_scope: PathScope,
    members: Sequence[str],
    at_hand: Collection[str],
) -> str:
    """A line for each package with readable code. Nothing, if the root is the only one.

    Those that hold `members` or the files `at_hand` come first. Other examples and fixtures are left out.
    """
    readable = [path for path in paths if may_read(path_scope, path)]
    with_code = {workspace.package_of(path) for path in readable}
    in_use = [package for package in workspace.packages if package in with_code]
    near = {each for each in in_use if any(is_within(path, each.path) for path in (*members, *at_hand))}
    packages = [each for each in in_use if each in near or not is_secondary(f"{each.path}/any")]
    packages.sort(key=lambda package: (package not in near, package.path.count("/")))
    lines = []
    if folders := [folder for folder in members if any(is_within(path, folder) for path in readable)]:
        lines.append(
            f"The user works in {', '.join(folders[:MAX_PACKAGES])}. Tools take paths from the root."
        )
    if all(package.path == "." for package in packages):
        return "\n".join(lines)

    for package in packages[:MAX_PACKAGES]:
        used = [other for other in workspace.dependencies[package] if other in with_code]
        lines.append(_described(package, used))
    if len(packages) > MAX_PACKAGES:
        lines.append(f"and {len(packages) - MAX_PACKAGES} more")
    return "\n".join(lines)


def _described(package: Package, used: Sequence[Package]) -> str:
    facts: list[str] = [package.language]
    if checkers := dict.fromkeys(check.checker for check in package.checks if check.source):
        facts.append(f"checked by {', '.join(checkers)}")
    if package.tests:
        facts.append(f"tests, in its folder: {package.tests}")
    if used:
        rest = f" and {len(used) - _MAX_USED} more" if len(used) > _MAX_USED else ""
        facts.append(f"uses {', '.join(other.path for other in used[:_MAX_USED])}{rest}")
    return f"{package.path}: {'; '.join(facts)}"
