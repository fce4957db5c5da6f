"""Every child process starts here, with no provider key in its environment, and ends with its children."""

from lsp_agent.process.as_the_user import run_as_the_user
from lsp_agent.process.children import (
    completed,
    end,
    launch,
    output_of,
    quick_output,
    run,
    spawn,
    spawn_module,
)
from lsp_agent.process.programs import bundled_program, program_on_path, shell_for
from lsp_agent.process.variables import (
    for_commands,
    is_provider_variable,
    secret_variables,
    users_credentials,
    withhold,
)

__all__ = [
    "bundled_program",
    "completed",
    "end",
    "for_commands",
    "is_provider_variable",
    "launch",
    "output_of",
    "program_on_path",
    "quick_output",
    "run",
    "run_as_the_user",
    "secret_variables",
    "shell_for",
    "spawn",
    "spawn_module",
    "users_credentials",
    "withhold",
]
