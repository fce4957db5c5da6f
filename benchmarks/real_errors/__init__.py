"""Measures the first request on errors from real commits and real upgrades."""
