"""Counts tokens with tiktoken, in a process of its own."""
