"""Finds and parses AGENTS.md files and skills. A bad file is a warning, and nothing here is run.

These calls read the disk.
"""
