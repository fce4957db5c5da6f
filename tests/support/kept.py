"""What an earlier version stored, as `scripts/keep_formats.py` kept it."""

import json
from dataclasses import asdict

from lsp_agent.app.history import History
from lsp_agent.app.trust import load_settings
from lsp_agent.config import grants
from lsp_agent.config.home import Home, project_key
from lsp_agent.core.json_names import ENTRY_KINDS
from lsp_agent.core.text import digest
from lsp_agent.extensions import find_extensions
from lsp_agent.guidance import memory, plans
from lsp_agent.transcript import Transcript
from tests.support.files import contents, snapshot_of, write

PROJECT = "PROJECT"  # stands for the name that a project has in the home folder
ENTRY_NAMES = {
    kind: name.title().replace("_", "") for name, kind in ENTRY_KINDS.items()
}  # as in observed.json


def observed(kept, root):
    """Lays it out, and gives what a user would notice if it were read differently."""
    home = Home.locate()
    write(root, contents(kept / "project"))
    write(
        home.data,
        {p.replace(PROJECT, project_key(root)): data for p, data in contents(kept / "home").items()},
    )
    snapshot, history = snapshot_of(root), History(root)
    loaded = load_settings(home, snapshot.tree, {}, {})
    extensions = find_extensions(root, home.settings, loaded.settings, loaded.programs)
    facts = {
        "settings": loaded.settings.model_dump(mode="json", exclude_unset=True),
        "trusted": loaded.trusted,
        "approved": [permission.command for permission in grants.remembered(home, root)],
        "hooks": [hook.command for hook in extensions.hooks],
        "workflow": "check" in extensions.workflows,
        "notes": memory.index(snapshot, home.settings, bool),
        "plans": [asdict(plans.parse_plan(file.read_text())) for file in (root / plans.FOLDER).iterdir()],
        "sessions": {
            log.stem: _session(history, log.stem) for log in sorted(home.data.rglob("sessions/*/*.jsonl"))
        },
    }
    return json.loads(json.dumps(facts))


def _session(history, name):
    transcript, records, past = Transcript(), history.records(name), history.session(name)
    for record in records:
        transcript.add(record.entry)
    request = transcript.request()
    return {
        "title": past.title,
        "state": past.state,
        "cost": past.bill.cost,
        "entries": [ENTRY_NAMES[type(record.entry)] for record in records],
        "draft": transcript.draft.texts,
        "model": request.model,
        "prefix": digest(request.system, *(tool.description for tool in request.tools)),
        "messages": [digest(message.text) for message in request.messages],
    }
