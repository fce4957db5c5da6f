"""The checkers, as data. A new one is a row here, or a table in the settings."""

from dataclasses import replace

from lsp_agent.checkers.spec import CheckerSpec, Sign

PYTHON = (".py", ".pyi")
SCRIPT = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
RUST_TOOLCHAIN = Sign("rust-toolchain*", r"[/\\]|path", nested=True)

_PYTHON = CheckerSpec(
    "", (), PYTHON, embedders=(".ipynb",), probe='\n\n_probe: int = "" if _probe_undefined else len()\n'
)
_PYRIGHT_MARKERS = (Sign("pyrightconfig.json"), Sign("pyproject.toml", r"(?m)^\[tool\.pyright\b"))
# Its server sometimes answers with no diagnostics for a file that has some.
_PYRIGHT = replace(
    _PYTHON,
    kind="command",
    rivals="pyright",
    runs_python=True,
    settings_files=("pyproject.toml", "pyrightconfig*.json", "baseline.json"),
    arguments=("--outputjson", "--pythonpath", "{python}"),
    output="pyright",
    exits=(0, 1),
)
_MYPY_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_MYPY_SECTION = r"(?ms)^\[(tool\.)?mypy\](?:(?!^\[).)*"
_TYPESCRIPT = CheckerSpec(
    "",
    (),
    SCRIPT,
    markers=(Sign("tsconfig.json", nested=True), Sign("jsconfig.json", nested=True)),
    install="npm install --save-dev typescript",
    rivals="typescript",
    settings_files=("tsconfig*.json", "jsconfig*.json"),
    inputs=(".json",),
    loads_lazily=True,
    generated=("node_modules",),
    embedders=(".vue", ".svelte", ".astro"),
    probe="\n\n;_probe_undefined;\n",
)
# Left to itself, it downloads type packages with npm.
_NO_DOWNLOADS = {"disableAutomaticTypeAcquisition": True, "disableAutomaticTypingAcquisition": True}
_TYPESCRIPT_7 = replace(
    _TYPESCRIPT,
    dialect="typescript",
    hears_of_changes=True,
    options=_NO_DOWNLOADS,
    configuration=_NO_DOWNLOADS,
)
_ESLINT_FILES = ("eslint.config.*", ".eslintrc*")
_CARGO = Sign("Cargo.toml", nested=True, loads_sources=True)
_CARGO_FILES = ("Cargo.toml", "Cargo.lock", "rust-toolchain*")
COMPILE_FLAGS = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd")
_NO_BUILDS = {
    "checkOnSave": False,
    "cargo": {"buildScripts": {"enable": False}},
    "procMacro": {"enable": False},
    "cachePriming": {"enable": False},
}

BUILT_IN = (
    replace(
        _PYTHON,
        name="ty",
        command=("ty", "server"),
        package="ty",
        markers=(Sign("ty.toml"), Sign("pyproject.toml", r"(?m)^\[+tool\.ty\b")),
        stands_in=True,
        settings_files=("pyproject.toml", "ty.toml", ".gitignore", ".ignore"),
        narrowed_by=(
            Sign("ty.toml", "(in|ex)clude"),
            Sign("pyproject.toml", r"(?ms)^\[+tool\.ty\b(?:(?!^\[).)*(in|ex)clude"),
        ),
        noise=("Searched in the following paths", "info:   ", "https://"),
        dialect="project",
        # In a workspace that it trusts, ty may run uv, which can build and run the project's code.
        options={"diagnosticMode": "workspace", "untrustedWorkspace": True, "logLevel": "warn"},
        configuration={"diagnosticMode": "workspace"},
        hears_of_changes=True,
        judges_settings=True,
        trusts_signatures=True,
        links_are_files=True,
        unreadable_code="io",
    ),
    replace(
        _PYRIGHT,
        name="pyright",
        command=("pyright",),
        markers=_PYRIGHT_MARKERS,
        install="npm install --global pyright",
    ),
    replace(
        _PYRIGHT,
        name="basedpyright",
        command=("basedpyright",),
        markers=(*_PYRIGHT_MARKERS, Sign("pyproject.toml", r"(?m)^\[tool\.basedpyright\b")),
        install="pip install basedpyright",
    ),
    replace(
        _PYTHON,
        name="mypy",
        kind="command",
        command=("mypy", "{root}"),
        markers=tuple(Sign(name, _MYPY_SECTION) for name in _MYPY_FILES),
        hooks=tuple(Sign(name, r"(?i)plugins\W? *[=:]|\\u", loads_sources=True) for name in _MYPY_FILES),
        install="pip install mypy",
        runs_python=True,
        settings_files=_MYPY_FILES,
        arguments=(
            *("--python-executable", "{python}", "--no-install-types", "--show-error-codes"),
            *("--show-error-end", "--no-pretty", "--no-error-summary", "--no-color-output"),
            *("--exclude", "^(build/lib|venv/|env/(bin|Scripts)/)"),  # copies of modules would stop it
        ),
        output="mypy",
        stale=r'Module "[\w.]+" has no attribute "(\w+)"',
        afresh=("--no-incremental",),
        names_files=tuple(Sign(n, _MYPY_SECTION + r"^(files|packages|modules)\s*[=:]") for n in _MYPY_FILES),
        exits=(0, 1),
    ),
    CheckerSpec(
        name="ruff",
        command=("ruff", "server"),
        extensions=PYTHON,
        package="ruff",
        role="lint",
        settings_files=("pyproject.toml", "ruff.toml", ".ruff.toml"),
        dialect="pull",
        options={"settings": {"logLevel": "warn"}},
        adopted_by=(
            Sign("ruff.toml", nested=True),
            Sign(".ruff.toml", nested=True),
            Sign("pyproject.toml", r"\bruff\b", nested=True),
            Sign(".pre-commit-config.yaml", r"\bruff\b"),
        ),
        # Its defaults would restyle a project that never chose them. These rules find faults.
        modest_options={"settings": {"logLevel": "warn", "lint": {"select": ["E9", "F"]}}},
        hears_of_changes=True,
    ),
    replace(_TYPESCRIPT_7, name="typescript", command=("tsc", "--lsp", "--stdio"), min_typescript=7),
    replace(
        _TYPESCRIPT,
        name="typescript-language-server",
        command=("typescript-language-server", "--stdio"),
        hooks=tuple(
            Sign(f"{folder}/typescript/lib/tsserver.js")
            for folder in ("node_modules", ".yarn/sdks", ".pnpm/sdks", ".vscode/pnpify")
        ),
        dialect="tsserver",
        options={**_NO_DOWNLOADS, "tsserver": {"useSyntaxServer": "never"}},
    ),
    replace(
        _TYPESCRIPT,
        name="tsc",
        kind="command",
        command=("tsc", "--project", "{file}"),
        halting=r"TS(1\d{3}|17\d{3}|5\d{3}|6053|2688)",  # syntax and settings come first, and alone
        arguments=("--noEmit", "--pretty", "false"),
        output="tsc",
        each=("tsconfig.json", "tsconfig.app.json", "tsconfig.node.json", "jsconfig.json"),
        exits=(0, 1, 2),
    ),
    CheckerSpec(
        name="eslint",
        kind="command",
        command=("eslint", "{files}"),
        extensions=SCRIPT,
        markers=tuple(map(Sign, _ESLINT_FILES)),
        hooks=tuple(Sign(name, nested=True, loads_sources=True) for name in _ESLINT_FILES),
        install="npm install --save-dev eslint",
        role="lint",
        settings_files=_ESLINT_FILES,
        generated=("node_modules",),
        arguments=("--format", "json"),
        output="eslint",
        exits=(0, 1),
    ),
    CheckerSpec(
        name="gopls",
        command=("gopls",),
        extensions=(".go",),
        markers=(Sign("go.mod", nested=True), Sign("go.work")),
        # go.mod can name a toolchain and modules to download.
        variables={"GOTOOLCHAIN": "local", "GOPROXY": "off", "GO_TELEMETRY_CHILD": "2"},
        install="go install golang.org/x/tools/gopls@latest",
        settings_files=("go.mod", "go.work", "go.sum"),
        probe='\n\nvar _ int = ""\n',
        halting="syntax",
        dialect="pull",
        options={"pullDiagnostics": True},
        configuration={"pullDiagnostics": True},
        disowns="no package metadata",
        skips=r"(^|/)(testdata/|vendor/|[_.])",
        hears_of_changes=True,
    ),
    CheckerSpec(
        name="cargo",
        kind="command",
        command=("cargo", "check", "--workspace", "--all-targets"),
        extensions=(".rs",),
        markers=(_CARGO,),
        hooks=(_CARGO,),
        variables={"RUSTUP_AUTO_INSTALL": "0"},
        install="rustup default stable",
        settings_files=_CARGO_FILES,
        probe='\n\ncompile_error!("probe");\n',
        arguments=(
            *("--manifest-path", "{file}", "--target-dir", "target/lsp-agent"),
            *("--offline", "--keep-going", "--message-format", "json"),
        ),
        output="cargo",
        each=("Cargo.toml",),
        outermost=True,
        exits=(0,),
    ),
    CheckerSpec(
        name="rust-analyzer",
        command=("rust-analyzer",),
        extensions=(".rs",),
        markers=(_CARGO,),
        hooks=(
            RUST_TOOLCHAIN,
            Sign(".cargo/config*", nested=True),
            Sign("*rust-analyzer.toml", nested=True),
            Sign("*rust-project.json", nested=True),
        ),
        variables={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
        install="rustup component add rust-analyzer",
        role="navigation",
        settings_files=_CARGO_FILES,
        dialect="pull",
        options=_NO_BUILDS,
        configuration=_NO_BUILDS,
        hears_of_changes=True,
        writes_in_project=True,
        announces_readiness=True,
    ),
    CheckerSpec(
        name="clangd",
        # Its index would be written into the project.
        command=("clangd", "--use-dirty-headers", "--background-index=false", "--rename-file-limit=0"),
        extensions=C_FAMILY,
        markers=tuple(map(Sign, COMPILE_FLAGS)),
        install="install clangd with your system's package manager",
        settings_files=("compile_commands.json", "compile_flags.txt", ".clangd", ".clang-tidy"),
        generated=COMPILE_FLAGS,
        probe="\n\nint probe_ = probe_undefined_;\n",
        halting="fatal_too_many_errors|pp_file_not_found",
        # Adding `static`, or dropping a header that only sets macros, compiles and breaks the program.
        guesses_at="-W.*|unused-includes",
        dialect="versioned",
        follows_includes=True,
        has_preamble=True,
        loads_lazily=True,
        hears_of_changes=True,
    ),
)
