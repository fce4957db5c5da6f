"""Verdicts, from the real ty and ruff."""

import asyncio
import os
import signal
import sys

import pytest

from lsp_agent import process
from lsp_agent.checkers import Checks
from lsp_agent.checkers.lsp.connection import Connection
from lsp_agent.checkers.targets import in_scopes
from lsp_agent.config.settings import Settings
from lsp_agent.core.commands import Scope
from lsp_agent.core.tasks import Targets
from lsp_agent.workspace.snapshot import Snapshot
from tests.support.files import BROKEN, CART, MENDED, SHOP, contents, drafting, snapshot_of, write

GOOD_CART = CART.replace(BROKEN, MENDED)
TY = str(process.bundled_program("ty", "ty"))


class Bench:
    def __init__(self, root, cache):
        self.root = root
        self.cache = cache
        self.checks = None
        self.configure()

    def configure(self, **settings):
        self.checks = Checks(self.root, Settings(**settings), self.cache)

    async def judge(self, texts, fixing=None, buffers=None):
        users = snapshot_of(self.root, buffers)
        targets = (await in_scopes(self.checks, users, [Scope(fixing)])).targets if fixing else Targets()
        return await self.checks.check(drafting(users, texts), targets)


@pytest.fixture
async def bench(root, tmp_path):
    write(root, SHOP)
    bench = Bench(root, tmp_path / "cache")
    yield bench
    await bench.checks.close()
    assert not list(bench.cache.glob("mirror-*")), "a mirror was left behind"


@pytest.fixture
def children(monkeypatch):
    started = []
    real = asyncio.create_subprocess_exec

    async def recording(*command, **options):
        started.append(child := await real(*command, **options))
        child.command, child.environment = command, options["env"]
        return child

    monkeypatch.setattr(asyncio, "create_subprocess_exec", recording)
    return started


def places(diagnostics):
    return [found.place.rpartition(":")[0] for found in diagnostics]


def virtual_environment(folder, files):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    config = f"home = {os.path.dirname(os.path.realpath(sys.executable))}\nversion = {version}.0\n"  # noqa: PTH120
    write(folder, {"pyvenv.cfg": config})
    write(folder / f"lib/python{version}/site-packages", files)


async def test_old_errors_do_not_count_when_their_lines_move(bench):
    report = await bench.judge({"shop/cart.py": '"""Carts."""\n\n' + CART})

    assert (report.verdict, report.new, report.fixed) == ("verified", (), ())
    assert (report.errors_before, report.errors_after) == (1, 1)


async def test_a_second_copy_of_an_old_error_is_new(bench):
    report = await bench.judge({"shop/cart.py": CART + f"\n    def again(self) -> int:\n        {BROKEN}\n"})

    assert (report.verdict, places(report.new)) == ("failing", ["shop/cart.py:18"])


async def test_an_old_error_stays_old_in_a_renamed_file(bench):
    importer = SHOP["shop/report.py"].replace("shop.cart", "shop.basket")

    report = await bench.judge({"shop/cart.py": None, "shop/basket.py": CART, "shop/report.py": importer})

    assert (report.verdict, report.new) == ("verified", ())


async def test_an_old_error_stays_old_when_a_name_that_it_quotes_is_renamed(bench, root):
    code = "class Basket: ...\n\n\ndef f(one: Basket) -> None:\n    one.missing()\n"
    write(root, {"a.py": code})

    assert (await bench.judge({"a.py": code.replace("Basket", "Hamper")})).verdict == "verified"
    assert (await bench.judge({"a.py": code.replace("missing", "absent")})).verdict == "failing"


async def test_one_more_import_of_a_package_that_is_not_installed_is_a_gap(bench, root):
    write(root, {"a.py": "import absent as absent\n"})

    assert (await bench.judge({"b.py": "import absent as absent\n"})).verdict == "unchecked"
    assert (await bench.judge({"b.py": "import invented as invented\n"})).verdict == "failing"


async def test_a_signature_that_changes_behind_a_stub_is_not_verified(bench, root):
    write(root, {"a.py": "def f():\n    return 1\n", "a.pyi": "def f() -> int: ...\n"})

    assert (await bench.judge({"a.py": "def f():\n    return 2\n"})).verdict == "verified"
    assert "checked against a.pyi" in (await bench.judge({"a.py": "def g():\n    return 1\n"})).reason


async def test_a_copy_that_a_killed_process_left_is_removed(bench):
    write(bench.cache, {"mirror-left/project/a.py": ""})

    await bench.judge({"new.py": ""})

    assert not (bench.cache / "mirror-left").exists()


async def test_a_new_lint_warning_is_shown_and_does_not_fail(bench):
    report = await bench.judge(
        {"shop/cart.py": GOOD_CART + "\n    def idle(self) -> None:\n        unused = 1\n"},
        fixing="shop/cart.py",
    )

    assert (report.verdict, [found.code for found in report.new]) == ("verified", ["F841"])


async def test_a_break_is_found_through_a_re_export_and_a_subclass(bench, root):
    write(
        root,
        {
            "shop/__init__.py": "from shop.cart import Cart as Cart\n",
            "gift.py": "from shop import Cart\n\n\nclass Gift(Cart): ...\n",
            "till.py": "from gift import Gift\n\nGift().total()\n",
        },
    )

    report = await bench.judge({"shop/cart.py": CART.replace("def total", "def price")})

    assert places(report.new_errors) == ["till.py:3"]


async def test_a_dependent_is_judged_by_its_unsaved_text(bench):
    buffers = {"shop/report.py": SHOP["shop/report.py"].replace("item_count", "total")}

    report = await bench.judge({"shop/cart.py": CART.replace("def total", "def price")}, buffers=buffers)

    assert places(report.new_errors) == ["shop/report.py:5"]


async def test_a_warm_checker_sees_files_that_changed_on_disk(bench, root):
    draft = {"shop/cart.py": CART.replace("def total", "def price")}
    assert (await bench.judge(draft)).verdict == "verified"

    write(root, {"new/deep/till.py": "from shop.cart import Cart\n\nCart().total()\n"})
    assert (await bench.judge(draft)).verdict == "failing"
    write(root, {"new/deep/till.py": "from shop.cart import Cart\n\nCart().items\n"})
    assert (await bench.judge(draft)).verdict == "verified"


async def test_a_file_that_only_the_draft_has_can_be_imported_and_is_checked(bench, root):
    before = contents(root)
    user = "from shop.tax.rates import VAT\n\nprint(VAT + 1)\n"

    good = await bench.judge(
        {"shop/tax/rates.py": "VAT = 20\n", "shop/item.py": SHOP["shop/item.py"], "a.py": user}
    )
    bad = await bench.judge({"shop/tax/rates.py": "VAT: int = ''\n", "a.py": user})

    assert (good.verdict, bad.verdict, places(bad.new)) == ("verified", "failing", ["shop/tax/rates.py:1"])
    assert contents(root) == before


@pytest.mark.parametrize("is_inside", [True, False], ids=["own environment", "active environment"])
async def test_deleting_a_module_of_an_editable_install_breaks_its_importer(
    bench, root, monkeypatch, is_inside
):
    environment = root / ".venv" if is_inside else root.parent / "environment"
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    virtual_environment(environment, {"core.pth": f"{root}/packages/core/src\n", "third.py": "n = 1\n"})
    write(
        root,
        {"packages/core/src/core.py": "", "app.py": "import core\nimport third\n\nprint(core, third.n)\n"},
    )

    report = await bench.judge({"packages/core/src/core.py": None})

    assert (places(report.new_errors), report.gaps) == (["app.py:1"], ())


async def test_the_projects_environment_is_used_and_a_new_install_is_noticed(bench, root):
    virtual_environment(root / "venv", {"first.py": "n = 1\n"})
    draft = {"shop/__init__.py": "import first\nimport second\n\nprint(first, second)\n"}

    assert places((await bench.judge(draft)).new_errors) == ["shop/__init__.py:2"]
    virtual_environment(root / "venv", {"second.py": ""})
    assert (await bench.judge(draft)).verdict == "verified"


async def test_our_own_dependencies_are_not_taken_for_the_projects(bench, root, monkeypatch):
    write(root.parent, {"shims/python3": "#!/bin/sh\n"})
    (root.parent / "shims/python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(root.parent / "shims"))

    report = await bench.judge({"shop/__init__.py": "import tree_sitter_lua as tree_sitter_lua\n"})

    assert report.verdict == "failing"


async def test_the_projects_settings_are_used_and_a_change_to_them_is_noticed(bench, root):
    draft = {"shop/cart.py": CART + "\n\nprint(Cart)\n"}
    assert (await bench.judge(draft)).new == ()

    write(root, {"ruff.toml": 'lint.select = ["T201"]\n'})
    assert [found.code for found in (await bench.judge(draft)).new] == ["T201"]


async def test_a_file_that_the_checker_excludes_is_not_verified(bench, root):
    write(root, {"ty.toml": 'src.exclude = ["shop/item.py"]\n'})

    report = await bench.judge({"shop/item.py": SHOP["shop/item.py"] + "x: int = ''\n"})

    assert report.verdict == "unchecked"
    assert report.reason.startswith("shop/item.py: ty is configured to skip this file")
    assert [(found.severity, found.code) for found in report.new] == [("warning", "invalid-assignment")]


async def test_settings_that_the_checker_cannot_load_give_no_verdict(bench, root):
    write(root, {"ty.toml": "nonsense = 1\n"})

    report = await bench.judge({"shop/cart.py": GOOD_CART})

    assert report.verdict == "unchecked"
    assert "ty could not use the project's settings" in report.reason
    assert "ty.toml" in report.reason


async def test_a_linter_that_already_could_not_run_is_not_blamed_on_the_draft(bench, root):
    write(root, {"ruff.toml": "nonsense = 1\n"})

    report = await bench.judge({"shop/cart.py": GOOD_CART})

    assert report.verdict == "verified"
    assert report.gaps[0].startswith("even without the change, ruff could not use")


@pytest.mark.parametrize(
    "loosening",
    [
        {"ty.toml": 'rules.invalid-explicit-return = "ignore"\n'},
        {"pyproject.toml": '[tool.ty.src]\nexclude = ["shop"]\n'},
        {"mypy.ini": "[mypy]\nignore_errors = True\n", "shop/cart.py": GOOD_CART},
    ],
    ids=["rule", "exclusion", "another checker"],
)
async def test_loosened_settings_are_a_suppression(bench, loosening):
    assert (await bench.judge(loosening, fixing="shop/cart.py")).verdict == "suppressed"


async def test_a_settings_change_beside_a_real_fix_is_no_suppression(bench):
    draft = {"pyproject.toml": '[project]\nname = "shop"\n', "shop/cart.py": GOOD_CART}

    report = await bench.judge(draft, fixing="shop/cart.py")

    assert (report.verdict, report.gaps) == ("verified", ())


async def test_a_dependent_that_is_not_utf_8_is_checked_too(bench, root):
    write(root, {"till.py": b"# caf\xe9\nfrom shop.cart import Cart\n\nCart().total()\n"})

    report = await bench.judge({"shop/cart.py": CART.replace("def total", "def price")})

    assert places(report.new_errors) == ["till.py:4"]


@pytest.mark.parametrize(
    ("path", "text", "verdict", "reason"),
    [
        ("main.go", "package main\n\nfunc f() {}\n", "unchecked", "main.go: only syntax was checked"),
        ("main.go", "package main\n\nfunc f( {\n", "failing", "new at main.go:3"),
        ("app.kt", "fun main() {}\n", "unchecked", "app.kt: there is no checker for it"),
        ("README.md", "Hello\n", "unchecked", "README.md: not a source file"),
        ("data.json", '{\n"a": }\n', "failing", "new at data.json:2:6"),
        ("data.toml", "a = 1\nb = \n", "failing", "new at data.toml:2"),
    ],
)
async def test_without_a_type_checker_only_syntax_can_fail(bench, path, text, verdict, reason):
    report = await bench.judge({path: text})

    assert report.verdict == verdict
    assert report.reason.startswith(reason)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import time; time.sleep(60)", "ty did not answer within 0.2 s"),
        ("raise SystemExit('out of memory')", "ty stopped: out of memory"),
    ],
    ids=["hangs", "dies"],
)
async def test_silence_is_not_clean(bench, code, reason):
    timeout = 0.2 if "sleep" in code else 60
    checkers = {"ty": {"command": [sys.executable, "-c", code]}, "ruff": {"enabled": False}}
    bench.configure(check_timeout=timeout, checkers=checkers)

    report = await bench.judge({"shop/cart.py": GOOD_CART})

    assert report.verdict == "unchecked"
    assert report.reason.startswith(reason)


async def test_a_checker_from_the_settings_is_asked_about_dependents(bench):
    mine = {"command": [TY, "server"], "extensions": [".py"]}
    bench.configure(checkers={"ty": {"enabled": False}, "mine": mine}, check_timeout=20)

    report = await bench.judge({"shop/cart.py": CART.replace("def item_count", "def count")})

    assert [(found.source, found.path) for found in report.new] == [("mine", "shop/report.py")]


async def test_checkers_start_when_needed_stay_warm_and_are_restarted(bench, children, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    await bench.judge({"notes.md": "Hello\n"})
    assert children == []

    for _ in range(2):
        await bench.judge({"shop/cart.py": GOOD_CART})
    assert len(children) == 2
    assert "ANTHROPIC_API_KEY" not in children[0].environment

    for child in children:
        child.send_signal(signal.SIGTERM)
        await child.wait()
    assert (await bench.judge({"shop/cart.py": GOOD_CART}, fixing="shop/cart.py")).verdict == "verified"
    assert len(children) == 4


async def test_an_idle_checker_is_stopped(bench, children):
    bench.configure(checker_idle=0.05)

    assert (await bench.judge({"shop/cart.py": GOOD_CART})).verdict == "verified"

    async with asyncio.timeout(30):
        assert all([await child.wait() for child in children])


async def test_the_before_that_was_taken_ahead_is_not_asked_for_again(bench, root, children):
    users = snapshot_of(root)
    bench.checks.anticipate(users, ["shop/cart.py"])
    await bench.checks.survey(users, ["shop/cart.py"], whole=True)
    ty = next(child for child in children if any(str(word).endswith("/ty") for word in child.command))
    ty.send_signal(signal.SIGSTOP)

    survey = await bench.checks.survey(users, ["shop/cart.py"], whole=True)

    assert places(survey.diagnostics) == ["shop/cart.py:12"]


async def test_a_file_saved_while_it_is_being_checked_is_checked_again(bench, root):
    write(root, {"a.py": "x: int = 1\n"})
    early = snapshot_of(root)
    early.read("a.py")
    write(root, {"a.py": "x: int = ''\n"})

    assert not (await bench.checks.survey(early, ["a.py"])).diagnostics
    assert (await bench.checks.survey(Snapshot(early.tree), ["a.py"])).diagnostics


async def test_a_warm_checker_notices_that_a_whole_file_is_now_ignored(bench, root):
    verdicts = []
    for top, value in (("", "2"), ("# type: ignore\n", "''")):
        write(root, {"a.py": f"{top}x: int = 1\n"})
        verdicts.append((await bench.judge({"a.py": f"{top}x: int = {value}\n"})).verdict)

    assert verdicts == ["verified", "unchecked"]


async def test_rules_that_a_script_turns_off_in_its_own_header_are_a_suppression(bench, root):
    script = "# /// script\n# dependencies = []\n{}# ///\nx: int = ''\n"
    table, rule = "# [tool.ty.rules]\n", '# invalid-assignment = "ignore"\n'
    for old, new in (("", table + rule.replace("invalid-assignment", "all")), (table, table + rule)):
        write(root, {"a.py": script.format(old)})

        assert (await bench.judge({"a.py": script.format(new)}, "a.py")).verdict == "suppressed"


async def test_a_server_may_offer_a_feature_with_empty_options(root):
    server = (
        "import json, sys; sys.stdin.readline(); "
        "offers = dict(hoverProvider={}, renameProvider=False, positionEncoding=None); "
        "body = json.dumps(dict(id=1, result=dict(capabilities=offers))); "
        "sys.stdout.buffer.write(b'Content-Length: %d\\r\\n\\r\\n%b' % (len(body), body.encode())); "
        "sys.stdout.flush(); sys.stdin.read()"
    )
    connection = await Connection.start([sys.executable, "-c", server], root, {}, {}, {}, 60)
    await connection.close()

    assert [*filter(connection.provides, ("hover", "rename", "references"))] == ["hover"]
    assert connection.encoding == "utf-16"


@pytest.mark.parametrize(("link", "target", "module"), [("b.py", "pkg/a.py", "b"), ("lib", "pkg", "lib.a")])
async def test_a_file_that_is_imported_through_a_symlink_breaks_its_user(bench, root, link, target, module):
    library = "def f({}) -> None:\n    print()\n".format
    write(root, {"pkg/a.py": library(""), "user.py": f"import {module}\n\n{module}.f()\n"})
    (root / link).symlink_to(target)

    reports = [await bench.judge({"pkg/a.py": library(each)}) for each in ("x: int = 0", "x: int")]
    assert [report.verdict for report in reports] == ["verified", "failing"]
    write(root, {"pkg/a.py": library("x: int")})
    found = (await bench.checks.survey(snapshot_of(root), ["user.py"], whole=True)).diagnostics
    assert "user.py" in {each.path for each in found}


async def test_a_warning_about_a_block_is_no_news_when_a_line_is_put_before_it(bench, root):
    source = "import sys\nimport os\n\nprint(os, sys)\n"
    write(root, {"ruff.toml": 'lint.select = ["I"]', "unsorted.py": source})

    report = await bench.judge({"unsorted.py": f"import time\n{source}print(time)\n"})

    assert (await bench.checks.survey(snapshot_of(root), ["unsorted.py"])).diagnostics
    assert (report.verdict, report.fixed, report.new) == ("verified", (), ())
