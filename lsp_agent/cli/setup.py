"""`trust`."""

import argparse
from pathlib import Path

from lsp_agent.app.trust import described, grant, load_settings, revoke
from lsp_agent.cli.terminal import Terminal
from lsp_agent.config.home import Home
from lsp_agent.project.root import member_folders
from lsp_agent.workspace.tree import Tree


async def trust(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    home = Home.locate()
    if arguments.revoke:
        revoke(home, Tree(root))
        terminal.print_text(f"{root} is not trusted, and the commands that you allowed here are forgotten.")
        return 0
    wanted = load_settings(home, Tree(root), {}, {}, member_folders(root, [Path.cwd()])).needs_trust
    grant(home, root, wanted)
    if wanted:
        terminal.print_text(f"{root} is trusted. That allows:")
        terminal.print_text("\n".join(f"  {line}" for line in described(wanted)))
    else:
        terminal.print_text(f"{root} is trusted. Its settings run no program and name no provider.")
    terminal.print_text("If that changes, you will have to trust the project again.")
    return 0
