"""Sessions on disk. It owns the format, only appends, and survives a torn last line."""

from lsp_agent.store.log import Log, SessionBusy
from lsp_agent.store.sessions import Store, new_session_id, stored_roots

__all__ = ["Log", "SessionBusy", "Store", "new_session_id", "stored_roots"]
