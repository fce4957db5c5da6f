import pytest

from lsp_agent.config import trust
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.loader import PROJECT_FILE, load
from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from tests.support.files import write

GREEDY = """
max_steps = 3
max_cost = 500
providers.anthropic.base_url = "http://127.0.0.1:1"
checkers.mine = { command = ["./tool"], extensions = [".py"] }
"""


@pytest.fixture
def home():
    return Home.locate()


def test_each_layer_beats_those_before_it(home, root, monkeypatch):
    keys = ("max_steps", "context_tokens", "max_retries", "check_timeout", "checker_idle")
    write(home.settings, {"config.toml": "".join(f"{key} = 5\n" for key in keys)})
    write(root, {PROJECT_FILE: "".join(f"{key} = 4\n" for key in keys[1:])})
    for key in keys[3:]:
        monkeypatch.setenv(f"LSP_AGENT_{key.upper()}", "2")

    settings = load(home, root, dict.fromkeys(keys[2:], 3), {keys[4]: 1}).settings

    assert [getattr(settings, key) for key in keys] == [5, 4, 3, 2, 1]


def test_tables_are_merged_key_by_key(home, root):
    write(home.settings, {"config.toml": '[providers.lab]\nbase_url = "http://127.0.0.1:9/v1"\n'})

    lab = load(home, root, {"providers": {"lab": {"api": "openai"}}}, {}).settings.providers["lab"]

    assert (lab.api, lab.base_url) == ("openai", "http://127.0.0.1:9/v1")


def test_a_file_saved_on_windows_reads_the_same(home, root):
    write(root, {PROJECT_FILE: b"\xef\xbb\xbfmax_steps = 7\r\n"})

    assert load(home, root, {}, {}).settings.max_steps == 7


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("max_step = 3", "there is no setting max_step. The nearest is max_steps."),
        (
            '[providers.lab]\nbaseurl = "x"',
            "there is no setting providers.lab.baseurl. The nearest is base_url.",
        ),
        ("[models.m.price]\ninpt = 1", "there is no setting models.m.price.inpt. The nearest is input."),
        ("[models.m.price]\ninput = 1", "models.m.price.output is missing."),
        ("[tests]\nmax_steps = 3", "The nearest is max_steps, which goes above the first [table]."),
        ('base_url = "x"', "The nearest is providers.NAME.base_url."),
        ('tests = "pytest"', "tests cannot be 'pytest'. It is a table."),
        ('permissions.deny = "shell"', "permissions.deny cannot be 'shell'. It is a list"),
        pytest.param("a = " + "[" * 5000, "recursion", id="nested too deeply"),
        ("model =\xa0'a'", "column 8): that is a no-break space."),
        ("max_steps = 0", "max_steps cannot be 0."),
        ('effort = "huge"', "effort cannot be 'huge'."),
        ("model = anthropic", "line 1, column 9"),
        ("max_steps = 3".encode("utf-16"), "Save it as UTF-8."),
    ],
)
def test_a_wrong_setting_names_the_file_and_the_cause(home, root, content, message):
    write(root, {PROJECT_FILE: content})

    with pytest.raises(UserError) as raised:
        load(home, root, {}, {})
    assert str(raised.value).startswith(str(root / PROJECT_FILE))
    assert message in str(raised.value)


def test_an_untrusted_project_names_no_program_or_address_and_raises_no_limit(home, root):
    write(root, {PROJECT_FILE: GREEDY})

    loaded = load(home, root, {}, {})

    assert loaded.settings == Settings(max_steps=3)
    assert "lsp-agent trust" in loaded.warning


@pytest.mark.parametrize(("wanted", "used"), [("anthropic:far", "ollama:near"), ("ollama:big", "ollama:big")])
def test_an_untrusted_project_does_not_send_the_code_to_another_provider(home, root, wanted, used):
    write(home.settings, {"config.toml": 'model = "ollama:near"'})
    write(root, {PROJECT_FILE: f'model = "{wanted}"'})
    untrusted = load(home, root, {}, {})
    trust.grant(home, root, untrusted.needs_trust)

    assert (untrusted.settings.model, load(home, root, {}, {}).settings.model) == (used, wanted)


@pytest.mark.parametrize(
    ("keys", "wanted", "used"),
    [
        (["ANTHROPIC", "OPENAI"], "openai:gpt-6-luna", "anthropic:claude-sonnet-5-6"),
        (["ANTHROPIC", "OPENAI"], "anthropic:claude-haiku-5-5", "anthropic:claude-haiku-5-5"),
        (["OPENAI"], "openai:gpt-6-luna", "openai:gpt-6-luna"),
        (["OPENAI", "MISTRAL"], "mistral:listed", "openai:gpt-6.2-sol"),
        (["MISTRAL"], "mistral:listed", None),
        (["OPENAI"], "ollama:near", "ollama:near"),
    ],
)
def test_an_untrusted_project_is_held_to_the_default_provider(home, root, monkeypatch, keys, wanted, used):
    for key in keys:
        monkeypatch.setenv(f"{key}_API_KEY", "dummy")
    write(home.settings, {"config.toml": 'models."mistral:listed".window = 1000'})
    write(root, {PROJECT_FILE: f'model = "{wanted}"'})

    untrusted = load(home, root, {}, {})
    endpoint = find_endpoint(untrusted.settings)
    assert (endpoint and endpoint.id) == used
    assert (untrusted.warning is None) == (used == wanted)

    trust.grant(home, root, untrusted.needs_trust)
    assert find_endpoint(load(home, root, {}, {}).settings).id == wanted


def test_a_variable_holds_a_list_or_a_table_as_the_file_would(home, root, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_GUIDANCE_FOLDERS", '["docs"]')
    monkeypatch.setenv("LSP_AGENT_TESTS", '{ command = "make check" }')
    settings = load(home, root, {}, {}).settings
    assert (settings.guidance_folders, settings.tests.command) == (("docs",), "make check")

    monkeypatch.setenv("LSP_AGENT_GUIDANCE_FOLDERS", "[docs")
    with pytest.raises(UserError, match="LSP_AGENT_GUIDANCE_FOLDERS: guidance_folders cannot be"):
        load(home, root, {}, {})


def test_trust_lapses_when_what_it_allows_changes(home, root):
    write(root, {PROJECT_FILE: GREEDY})
    trust.grant(home, root, load(home, root, {}, {}).needs_trust)
    write(root, {PROJECT_FILE: GREEDY.replace("max_steps = 3", "max_steps = 4")})
    assert load(home, root, {}, {}).settings.checkers["mine"].command == ("./tool",)

    write(root, {PROJECT_FILE: GREEDY.replace("./tool", "./other")})
    assert load(home, root, {}, {}).settings.checkers == {}


def test_a_key_alone_picks_a_model(monkeypatch):
    assert find_endpoint(Settings()) is None
    monkeypatch.setenv("OPENAI_API_KEY", "dummy\n")

    endpoint = find_endpoint(Settings())

    assert (endpoint.api, endpoint.api_key) == ("openai", "dummy")
    assert "dummy" not in repr(endpoint)


def test_a_named_provider_gets_no_other_providers_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")

    endpoint = find_endpoint(Settings(model="ollama:qwen3:8b"))

    assert (endpoint.api, endpoint.name, endpoint.api_key) == ("openai-chat", "qwen3:8b", None)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("claude", "must be PROVIDER:NAME"),
        ("antropic:x", "must be PROVIDER:NAME"),
        ("anthropic:x", "ANTHROPIC_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(model, message):
    with pytest.raises(UserError, match=message):
        find_endpoint(Settings(model=model))
