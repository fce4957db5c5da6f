"""Parses the arguments, then loads only the front end that they ask for."""

import sys

from lsp_agent.cli.arguments import parse_arguments


def main() -> int:
    arguments = parse_arguments(sys.argv[1:])
    if arguments.command == "serve":
        from lsp_agent.lsp.stdio import serve

        return serve()
    from lsp_agent.cli.main import run_command

    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
