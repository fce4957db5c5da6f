"""The `map` command. It goes round the app, whose imports take longer than a warm index does."""

import argparse
import sys
from pathlib import Path

from lsp_agent.cli.terminal import Terminal
from lsp_agent.config.home import Home
from lsp_agent.core.errors import UserError
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.rendering import map_text
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

_TOKENS_PER_FILE = 100


async def symbol_map(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    if arguments.limit < 1:
        raise UserError("--limit must be at least 1.")
    query = (
        sys.stdin.buffer.read().decode("utf-8-sig", "replace") if arguments.query == "-" else arguments.query
    )
    index = SymbolIndex(root, Home.locate().cache)
    snapshot = Snapshot(Tree(root))
    try:
        await index.refresh(
            snapshot, lambda done, total: terminal.show_status(f"Indexing: {done:,} of {total:,} files")
        )
    finally:
        terminal.clear_status()
        await index.close()
    if index.trouble:
        terminal.say(index.trouble, "yellow")
    ranked = index.rank(snapshot, query, limit=arguments.limit)
    if arguments.json:
        files = [{"path": file.path, "symbols": [s.qualified_name for s in file.symbols]} for file in ranked]
        terminal.print_json({"files": files})
    elif ranked:
        terminal.print_text(map_text(ranked, arguments.limit * _TOKENS_PER_FILE))
    else:
        terminal.say("No source files were found here.")
    return 0
