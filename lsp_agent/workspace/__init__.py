"""The user's files as one view: draft over unsaved buffers over disk.

A stale base is merged or refused, never overwritten. Most of this package reads the disk, so it is
called from threads. It knows nothing of editors, checkers or models.
"""
