import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.app.linked_rules import through_links
from lsp_agent.config.settings import PermissionSettings
from lsp_agent.core.errors import ToolError
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.permissions import may_edit, may_read
from lsp_agent.permissions.key_files import secrets_in
from lsp_agent.permissions.masks import MASK, Masks
from lsp_agent.permissions.paths import require_editable
from lsp_agent.permissions.rules import rule_on, under_rules
from tests.support.files import write

TOKEN = "ghp_" + "aB3" * 12


def ruling(command, remembered=(), confined=True, network=False, **rules):
    permission = PermissionRequest(command, network=network, confined=confined)
    return rule_on(permission, PermissionSettings(**rules), remembered).action


@pytest.mark.parametrize(
    "command",
    [
        "echo x",
        "echo 'a > b; $(c)'",
        "ls && echo x | ls -l",
        "ls *.py 2>&1",
        "ls >/dev/null",
        "uv run pytest -q",
    ],
)
def test_a_rule_allows_plain_uses_of_its_command(command):
    allow = ("shell(echo *)", "shell(ls *)", "shell(uv run pytest *)")
    assert ruling(command, confined=False, allow=allow) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("echo x > ../sibling/f", "echo x >> f", "> f echo x", "echo x >/dev/null > f", "echo x >&f"),
        *(
            "ls && touch f",
            "ls; touch f",
            "ls\ntouch f",
            "ls & touch f",
            "ls | sh",
            "(touch f)",
            "ls() { touch f; }",
        ),
        *("echo $(touch f)", "echo `touch f`", 'echo "$(touch f)"', "ls <(touch f)", "echo ${x:=1}"),
        *("PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "env ls", "./ls", "lsof", "ls '", "", "# ls"),
        *("find . -exec touch f ;", "python3 -c 'open(1)'", "echo <<E\n$(touch f)\nE"),
    ],
)
def test_nothing_borrows_an_allowed_prefix(command):
    allow = ("shell(echo *)", "shell(ls *)", "shell(find *)", "shell(python3 *)")
    assert ruling(command, confined=False, allow=allow) == "ask"
    assert ruling(command, network=True, allow=[rule.replace("shell", "network") for rule in allow]) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *("touch f", "CI=1 touch f", "env touch f", "env -i A=1 nice -n 5 touch f", "/usr/bin/touch f"),
        *(
            "ls && touch f",
            "echo $(touch f)",
            "if true; then touch f; fi",
            "sh -c 'ls; touch f'",
            "t'ou'ch f",
        ),
        *("\\touch f", "tou\\\nch f", "ls | xargs touch", "find . -exec touch {} +", "eval 'touch f'"),
        *("git push", "git -C . push origin", "git >log push", "cat <<E\n$(touch f)\nE", "x=$(touch f)"),
    ],
)
def test_a_restriction_holds_however_the_command_is_dressed(command):
    rules = ("shell(touch *)", "shell(git push *)")
    assert ruling(command, deny=rules, allow=("shell",)) == "deny"
    assert ruling(command, ask=rules, allow=("shell",)) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *(
            "python3 -c 'import os'",
            "node -e 1",
            "echo dG91Y2g= | base64 -d | sh",
            "$X f",
            "{touch,f}",
            "tou?h f",
        ),
        *(
            "git $WHAT",
            "env $X",
            "$'touch' f",
            "python3 - <<E\npass\nE",
            "x" * 30_000,
            "python3 -W ignore -c pass",
        ),
    ],
    ids=lambda command: command[:30],
)
def test_what_cannot_be_read_is_asked_about_only_where_there_are_restrictions(command):
    assert ruling(command, deny=("shell(touch *)", "shell(git push *)")) == "ask"
    assert ruling(command) == "allow"


@pytest.mark.parametrize("command", ["git status", "python3 -m pytest -c x.ini", "echo touch", "ls $HOME"])
def test_restrictions_leave_other_commands_alone(command):
    assert ruling(command, deny=("shell(touch *)", "shell(git push *)")) == "allow"


def test_what_is_remembered_is_that_command_with_those_needs_and_never_beats_a_denial():
    remembered = [PermissionRequest("npm test", network=True)]
    assert ruling("npm test", remembered, network=True) == "allow"
    assert ruling("npm test; x", remembered, network=True) == "ask"
    assert ruling("npm test", remembered, confined=False) == "ask"
    assert ruling("npm test", remembered, network=True, deny=("network",)) == "deny"


def test_the_real_tree_is_always_asked_for():
    permission = PermissionRequest("git commit", real_tree=True, confined=False)
    assert rule_on(permission, PermissionSettings(allow=("shell",)), [permission]).action == "ask"


@given(st.text(alphabet=st.sampled_from([*"ls \n;&|()<>$`'\"\\{}*#=é"]), max_size=30))
def test_any_text_gets_a_ruling(command):
    assert ruling(command, confined=False, allow=("shell(git *)",), deny=("shell(rm *)",)) == "ask"


def test_rules_and_narrowing_only_take_away():
    rules = PermissionSettings(
        deny=("read(private/)", "edit(*.lock)"), allow=("read(.env.test)", "read(.git/*)")
    )
    path_scope = under_rules(PathScope(editable=("/src", "*.lock")), rules).narrowed(None, ("*",))
    paths = ("src/a.py", "b.py", "uv.lock", "Private/x", ".env", ".env.test", ".git/config")
    assert [path for path in paths if may_read(path_scope, path)] == [
        "src/a.py",
        "b.py",
        "uv.lock",
        ".env.test",
    ]
    assert [path for path in paths if may_edit(path_scope, path)] == ["src/a.py"]
    with pytest.raises(ToolError, match=r"rules deny edits to uv\.lock"):
        require_editable(path_scope, "uv.lock")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"client = Client('{TOKEN}')", TOKEN),
        ("url = 'postgres://app:s3cretpw@db/app'", "s3cretpw"),
        ('DB_PASSWORD: str = "hunter2hunter2"', "hunter2hunter2"),
        ('{"apiKey": "0123456789abcdef"}', "0123456789abcdef"),
        ("export API_KEY=0123456789abcdef", "0123456789abcdef"),
        ("-----BEGIN PRIVATE KEY-----\n" + "Ab1/" * 16 + "\n-----END PRIVATE KEY-----", "Ab1/" * 16),
        ("db:\r\n  password: S3cr3tP@ssw0rd\r\n  port: 1", "S3cr3tP@ssw0rd"),
        ("[mail]\napi_key = abc123def451  # prod", "abc123def451"),
        ("secret: Xk9f2.Lm8q#zz41", "Xk9f2.Lm8q#zz41"),
        ("password=ab1cd2ef3gh4 ; note", "ab1cd2ef3gh4"),
        ("API_KEY: abc123def451", "abc123def451"),
        ("connect('Known-Value')", "Known-Value"),
    ],
)
def test_a_secret_is_masked_and_comes_back(text, secret):
    masks = Masks()
    masks.learn(secrets_in('export DB_PASS="Known-Value"\r\nHOST=example.test\n'))
    hidden = masks.hide(text)
    assert MASK.sub(secret, hidden) == text != hidden
    assert masks.hide(hidden) == hidden
    assert masks.restore(hidden, text) == text
    assert json.loads(masks.hide(json.dumps(text))) == hidden


@pytest.mark.parametrize(
    "text",
    [
        'password = os.environ["DB_PASSWORD_2"]',
        'token = "identifier"',
        "token = sha256_of_base64_text",
        "private_key: Secp256k1PrivateKey",
        "secret = sha256v2_digest",
        "api_key = b64url2text(raw)",
        "sk-learn-is-a-library-name",
        "postgres://a:${PW}@db",
    ],
)
def test_ordinary_code_is_not_masked(text):
    assert Masks(["postgres", "/a/long/path"]).hide(text) == text


def test_long_output_keeps_its_head_its_tail_and_its_errors():
    lines = [f"line {number}" for number in range(1, 5001)]
    lines[2499] = "src/a.c:3: error: no"
    shown = trimmed("\n".join(lines), 1000)
    assert len(shown) <= 1000
    assert all(part in shown for part in ("line 1\n", "-2499 left out]\nsrc/a.c:3: error: no\n", "line 5000"))


def test_output_reads_as_it_stood_on_the_screen():
    assert plain("\x1b[31mred\x1b[0m\r\n10%\r100%\n") == "red\n100%"


@pytest.mark.parametrize(
    ("pattern", "denied"),
    [
        ("private", ["vault/a.txt", "vault/b.md"]),
        ("/private/*.txt", ["vault/a.txt"]),
        ("**/private/**", ["vault/a.txt", "vault/b.md"]),
        ("docs/**", []),
        ("loop", []),
    ],
)
def test_a_rule_that_names_a_link_holds_where_the_link_leads(root, pattern, denied):
    paths = ["vault/a.txt", "vault/b.md", "README.md"]
    write(root, dict.fromkeys([*paths, "docs/guide.md"], ""))
    links = {"private": "vault", "docs/README.md": "../README.md", "loop": "."}
    for link, target in links.items():
        (root / link).symlink_to(target)

    for kind, may in (("read", may_read), ("edit", may_edit)):
        rules = through_links(PermissionSettings(deny=(f"{kind}({pattern})",)), root, lambda: links)
        assert [path for path in paths if not may(under_rules(PathScope(), rules), path)] == denied
