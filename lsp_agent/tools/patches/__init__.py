"""Patches as models write them, in either format: reading them, and placing their hunks."""
