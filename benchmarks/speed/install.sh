#!/usr/bin/env bash
# The peers, at the measured versions, into .tools/peers. About 1.7 GB. Needs Node 20 or later, and micromamba.
set -euo pipefail
mkdir -p "$(dirname "$0")/../../.tools/peers" && cd "$(dirname "$0")/../../.tools/peers"

from_npm() { [ -d "$1/node_modules/.bin" ] || npm install --silent --prefix "$1" "$2"; }
from_pip() { [ -x "$1/venv/bin/$1" ] || { python3 -m venv "$1/venv" && "$1/venv/bin/pip" install --quiet "$2"; }; }

# pi needs Node 22.
[ -x node/bin/node ] || micromamba create --quiet --yes -p "$PWD/node" -c conda-forge nodejs=24
export PATH="$PWD/node/bin:$PATH"
from_npm opencode opencode-ai@1.19.5
from_npm codex @openai/codex@0.177.4
from_npm pi @earendil-works/pi-coding-agent@1.11.0
from_pip aider aider-chat==0.86.2
from_pip mypy mypy==2.5.0
mkdir -p path && ln -sf "$(command -v node)" ../mypy/venv/bin/mypy path/
