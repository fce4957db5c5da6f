"""The project's formatter touches the lines that the draft changed, and no others."""

import pytest

from tests.checkers.projects import CPP, GO, MYPY, RUST, TYPESCRIPT
from tests.support.files import contents, write

pytestmark = pytest.mark.slow

RUFF = {"pyproject.toml": "[tool.ruff.format]\n"}


async def formatted(bench, path, text, *, trusted=True):
    changes = await bench.start(trusted=trusted).formatted(bench.view({path: text}))
    return changes.get(path)


@pytest.mark.parametrize(
    ("tools", "settings", "path", "old", "new", "tidy"),
    [
        ((), RUFF, "a.py", "a=1\n", "b=[1,2]\n", "b = [1, 2]\n"),
        ((), RUFF, "a.py", "a=1\r\n", "b=2\r\n", "b = 2\r\n"),
        (MYPY.tools, {"pyproject.toml": "[tool.black]\n"}, "a.py", "a=1\n", "b='x'\n", 'b = "x"\n'),
        (TYPESCRIPT.tools, {".prettierrc": '{"semi": false}'}, "a.ts", "a=1;\n", "b=2;\n", "b = 2\n"),
        (TYPESCRIPT.tools, {"biome.json": "{}"}, "a.ts", "a=1\n", "b=2\n", "b = 2;\n"),
        (GO.tools, {"go.mod": ""}, "a.go", "package a\n\nvar a=1\n", "var b=2\n", "var b = 2\n"),
        (
            RUST.tools,
            {"Cargo.toml": 'edition = "2021"'},
            "src/a.rs",
            "fn  a() {}\n",
            "async  fn b() {}\n",
            "async fn b() {}\n",
        ),
        (
            CPP.tools,
            {".clang-format": "BasedOnStyle: LLVM"},
            "a.c",
            "int a=1;\n",
            "int b=2;\n",
            "int b = 2;\n",
        ),
    ],
    ids=["ruff", "CRLF", "black", "prettier", "biome", "gofmt", "rustfmt", "clang-format"],
)
async def test_only_the_new_line_is_formatted(bench, root, tools, settings, path, old, new, tidy):
    bench.put_on_path(*tools)
    write(root, settings | {path: old.encode()})
    before = contents(root)

    assert await formatted(bench, path, old + new) == old + tidy
    assert contents(root) == before


async def test_a_new_file_is_formatted_whole(bench, root):
    write(root, RUFF)

    assert await formatted(bench, "new/a.py", "a=1\ndef f(): pass") == "a = 1\n\n\ndef f():\n    pass\n"


@pytest.mark.parametrize(
    ("settings", "old", "new"),
    [
        ({"pyproject.toml": "[tool.ruff.lint]\n"}, "", "b=2\n"),
        (RUFF, "", "b=(\n"),
        (RUFF, "a=1\n", "b = 2\n"),
        (RUFF, "if a:\n  b()\n", "  c()\n"),
        ({"ruff.toml": 'exclude = ["a.py"]\n[format]\n'}, "", "b=2\n"),
    ],
    ids=["no formatter", "it fails", "tidy already", "half would break it", "excluded"],
)
async def test_nothing_is_changed(bench, root, settings, old, new):
    write(root, settings | {"a.py": old})

    assert await formatted(bench, "a.py", old + new) is None


async def test_prettiers_settings_run_only_when_trusted_and_never_as_the_draft_has_them(bench, root):
    bench.put_on_path(*TYPESCRIPT.tools)
    write(root, {"prettier.config.mjs": "export default { semi: false };\n"})
    draft = bench.view({"a.ts": "a=1\n", "prettier.config.mjs": "export default { semi: true }\n"})

    assert await bench.start().formatted(draft) == {}
    assert await bench.start(trusted=True).formatted(draft) == {"a.ts": "a = 1\n"}
