"""What the index answers with."""

from dataclasses import dataclass

from lsp_agent.symbols.records import Entry


@dataclass(frozen=True)
class Symbol:
    path: str
    name: str
    qualified_name: str
    kind: str
    line: int  # of the name, from zero
    signature: str


@dataclass(frozen=True)
class RankedFile:
    path: str
    symbols: tuple[Symbol, ...]  # best first


def symbol(path: str, name: str, entry: Entry) -> Symbol:
    return Symbol(path, name, entry.qualified_name, entry.kind, entry.line, entry.signature)
