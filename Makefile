PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed

.PHONY: install demo test quick lint generated constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# With no model set, so that it never spends anything.
demo: install
	cd examples/shop && ANTHROPIC_API_KEY= OPENAI_API_KEY= LSP_AGENT_MODEL= \
		LSP_AGENT_HOME="$(CURDIR)/.venv/demo-home" ../../$(BIN)/lsp-agent fix

test: install
	$(BIN)/pytest --numprocesses auto

quick: install
	$(BIN)/pytest --numprocesses auto --quiet -m 'not slow' tests/unit tests/repo tests/scenarios/test_fixing.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

generated: install
	$(BIN)/python -m scripts.generate

constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
