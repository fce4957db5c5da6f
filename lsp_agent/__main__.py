"""Parses the arguments, then loads only the front end that they ask for."""

import gc
import sys

from lsp_agent.cli.arguments import parse_arguments
from lsp_agent.system.console import print_in_utf8


def main() -> int:
    # An SDK and an index are millions of objects that stay. A pass over them stops every thread.
    gc.set_threshold(20_000, 10, 100)
    print_in_utf8()
    arguments = parse_arguments(sys.argv[1:])
    if arguments.command == "serve":
        from lsp_agent.lsp.stdio import serve

        return serve()
    if arguments.command == "acp":
        from lsp_agent.acp import stdio

        return stdio.serve()
    from lsp_agent.cli.main import run_command

    code = run_command(arguments)
    gc.freeze()  # or they would all be visited once more on the way out
    return code


if __name__ == "__main__":
    sys.exit(main())
