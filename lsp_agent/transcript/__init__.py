"""The log, folded into the next request and the draft.

Pure: between resets, each request extends the last.
"""

from lsp_agent.transcript.fold import Transcript

__all__ = ["Transcript"]
