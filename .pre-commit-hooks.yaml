# These run the lsp-agent that is installed. In an environment of pre-commit's making, it would take that
# environment for the project's.
- id: lsp-agent-check
  name: lsp-agent check
  description: Refuse a commit that brings new errors or silences a checker.
  entry: lsp-agent check --staged
  args: [--no-tests]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
