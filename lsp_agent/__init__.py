"""A coding agent that is a language server.

The public surface is the command line, its JSON, the settings, the tool names and the LSP methods.
Of the Python package only `__version__` is public.
"""

__version__ = "0.2.0"
