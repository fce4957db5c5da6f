"""Our LSP client: it starts a language server, keeps it in step with a snapshot, and asks it questions."""
