"""The command line. It translates, and uses the same commands and events as an editor does."""
