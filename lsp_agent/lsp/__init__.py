"""The language server. It translates between LSP and the app's commands and events, and decides nothing."""
