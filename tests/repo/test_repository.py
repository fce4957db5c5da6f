import re
import subprocess
import sys

import pytest

from scripts.generate import generated_files
from tests.support.environment import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]


def test_generated_files_are_fresh():
    stale = [
        name for name, text in generated_files().items() if (REPOSITORY / name).read_text("utf-8") != text
    ]

    assert not stale, "run `make generated`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))

    def leads_somewhere(name, heading):
        file = page.parent / name if name else page
        return file.exists() and (not heading or heading in headings_of(file))

    assert [link for link in links if not leads_somewhere(*link)] == []


def headings_of(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def loaded_by(module):
    code = f"import sys, {module}; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == ""
    return set(done.stderr.split())


def test_the_server_answers_initialize_before_it_loads_the_app():
    assert not loaded_by("lsp_agent.lsp.stdio") & {"lsp_agent.app", "pydantic", "tree_sitter"}


def test_no_sdk_is_loaded_until_a_model_is_needed():
    assert not loaded_by("lsp_agent.lsp.bridge, lsp_agent.cli.main") & {"anthropic", "openai", "genai_prices"}
