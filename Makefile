PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed

NODE_MODULES := vscode-extension/node_modules/.package-lock.json

.PHONY: install demo test quick evaluate lint lint-clients vsix bench generated constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# With no model set, so that it never spends anything. It runs on a copy and without an activated .venv, which
# offers the example's modules under a second name: a choice between two imports needs a model.
demo: install
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R examples/shop "$$copy" && cd "$$copy/shop" && \
		ANTHROPIC_API_KEY= OPENAI_API_KEY= LSP_AGENT_MODEL= VIRTUAL_ENV= PATH="$(subst $(CURDIR)/$(BIN):,,$(PATH))" \
		LSP_AGENT_HOME="$$copy/home" "$(CURDIR)/$(BIN)/lsp-agent" fix

# make test PARTS='unit checkers' runs those folders of tests/. VS Code and its browser get the machine to themselves.
PARTS ?= $(patsubst tests/%/,%,$(sort $(dir $(wildcard tests/*/test_*.py))))
IN_PARALLEL = $(addprefix tests/,$(filter-out vscode,$(PARTS)))
# These take the run past its 45 minutes. They run with ALL=1, and whenever PARTS is given.
LONG_TESTS := tests/evaluation tests/testing/test_as_in_a_terminal.py tests/checkers/test_oldest_versions.py \
	tests/checkers/test_ordinary_projects.py tests/scenarios/test_crashes.py::test_a_kill_after_any_entry \
	tests/e2e/test_real_things.py::test_the_second_request
LEFT_OUT = $(if $(ALL)$(filter-out file,$(origin PARTS)),,$(addprefix --deselect ,$(LONG_TESTS)))
test: install
	$(if $(IN_PARALLEL),$(BIN)/pytest --numprocesses auto --durations 10 $(LEFT_OUT) $(IN_PARALLEL))
	$(if $(filter vscode,$(PARTS)),$(BIN)/pytest tests/vscode)

quick: install
	$(BIN)/pytest --numprocesses auto --quiet -m 'not slow' tests/unit tests/repo

# make evaluate MODEL=anthropic:NAME MAX_COST=5 FLAGS='--cases 20'
evaluate: install
	$(BIN)/python -m benchmarks.evaluation --model '$(MODEL)' --max-cost '$(MAX_COST)' $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd lsp_agent/testing/hooks && $(CURDIR)/$(BIN)/mypy --strict --no-namespace-packages --config-file= --cache-dir=$(CURDIR)/.mypy_cache/hooks *.py
	$(BIN)/lint-imports --no-logo

# Needs what .ci/install fetches.
lint-clients: $(NODE_MODULES)
	cd vscode-extension && npm run --silent lint
	cd vscode-extension && npx prettier --print-width 110 --check ../lsp_agent/testing/hooks/*.cjs
	cd vscode-extension && npx tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --module nodenext \
		--typeRoots node_modules/@types --types node ../lsp_agent/testing/hooks/*.cjs
	.tools/lua/bin/stylua --check lua plugin
	VIMRUNTIME="$(CURDIR)/.tools/nvim/share/nvim/runtime" .tools/lua/bin/lua-language-server --check . \
		--checklevel Warning --logpath .tools/lua/log --metapath .tools/lua/meta

vsix: $(NODE_MODULES)
	cd vscode-extension && npm run package

$(NODE_MODULES): vscode-extension/package-lock.json
	cd vscode-extension && npm ci --no-audit --no-fund

# Linux only. It needs Node, `ip`, and what .ci/install fetches. CLONES are those of benchmarks/replay, installed.
bench: install
	bash benchmarks/speed/install.sh
	$(BIN)/python -m benchmarks.speed --chart docs/performance.svg
	$(if $(CLONES),$(BIN)/python -m benchmarks.replay --speed --cache .tools/replay $(CLONES))

generated: install
	$(BIN)/python -m scripts.generate

constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
