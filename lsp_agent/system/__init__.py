"""All that differs between Linux, macOS and Windows. Other packages ask here, and never test the platform.

It knows nothing of projects, drafts or settings.
"""
