"""An SDK that is imported on demand has the names of one that is imported whole."""

import subprocess
import sys

SCRIPT = """
import sys
from lsp_agent.providers.lazy_sdk import import_sdk

sdk = import_sdk("anthropic")
assert sdk.AsyncAnthropic.__name__ == "AsyncAnthropic" and "anthropic.resources" not in sys.modules
assert sdk.types.Message.__name__ == "Message" and not hasattr(sdk.types, "NoSuchModel")
assert import_sdk("openai").AsyncOpenAI and "openai.types.beta" not in sys.modules
"""


def test_only_what_is_asked_for_is_loaded():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
