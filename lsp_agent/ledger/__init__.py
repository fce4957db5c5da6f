"""The log, folded into tokens and money. Pure: it counts every request that was billed, failed ones too."""

from lsp_agent.ledger.fold import Ledger

__all__ = ["Ledger"]
