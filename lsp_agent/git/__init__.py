"""Reads versions of the project from git, and commits. It knows nothing of verdicts or sessions."""
