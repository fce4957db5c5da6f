"""Seeded fuzzing of the parsers. A long run: `python -m tests.support.fuzzing patch 100000`."""

import sys
import time
from random import Random

from lsp_agent.core.errors import ToolError
from lsp_agent.extensions.workflows import parse_workflow
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.tools.apply_patch import read_patch
from lsp_agent.tools.patches.placing import apply_hunks

FILE = "class A:\n    def f(self):\n\t\treturn 'é'  \n\n    def g(self):\n\t\treturn 'é'  \n"
BODY = "     def f(self):\n-\t\treturn 'é'\n+\t\treturn 2\n \n"
PATCHES = (
    f"--- a/a.py\n+++ b/a.py\n@@ -2,3 +2,3 @@ class A:\n{BODY}@@ -6,0 +7 @@\n+x\n\\ No newline\n",
    "--- a\n+++ a\n@@ -40 +40 @@\n-\t\treturn 'é'\n+\t\treturn 2\n",
    f'diff --git "a/\\303" "b/b"\nrename from "\\303"\nrename to b\n--- "a/\\303"\n+++ b/b\n@@\n{BODY}',
    "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+n\n",
    f"*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ class A:\n@@ def f\n{BODY}*** End of File\n"
    "*** Add File: c\n+c\n*** Delete File: d\n*** End Patch",
    "*** Update File: a\n@@\n 2|    def f(self):\n-3|        return ‘é’\n+3|        # ... the rest ...\n",
)
FRONT_MATTERS = (
    "---\nname: x\ndescription: Use when: asked\nargument-hint: [a] [b]\n---\nBody\n",
    "---\na: &a [x, y]\nb: &b [*a, *a]\ndescription: *b\n<<: {c: !!python/name:os.sep ''}\n? [k]\n: v\n...\n",
    '---\ndescription: >-\n  Two\n  lines\nname: "\\x41\\u00e9\\U0001F600"\npaths:\n  - "*.{a,b}"\n---\n',
    '---\ndescription: "\\ud83d\\ude00"\na: ' + "[" * 30 + "]" * 30 + "\n---\n",
    "---\ndescription: d\nsteps:\n  - id: a\n    task: t\n  - {id: b, test: true, when: {a: 'x{2}'}}\n---\n",
)
PIECES = (
    *"\n\n\r\t \f\0\u2028\x85\ufeff😀“‹٣²+-@\\\"'|:#&*!?%[]{}(),>09a",
    *("\r\n", "---\n", "@@", "1|", "```", "\\ud800", "\\UFFFFFFFF", "%YAML ", "*a", "&a ", "!!", "9" * 30),
)


def mutated(text, others, random):
    for _ in range(random.randint(0, 6)):
        start = random.randint(0, len(text))
        end = start + random.choice((0, 0, 1, 3, 20))
        donor = random.choice(others)
        cut = random.randrange(len(donor))
        piece = random.choice(("", random.choice(PIECES), random.choice(PIECES), donor[cut : cut + 25]))
        text = text[:start] + piece * random.choice((1,) * 60 + (2, 2, 2, 40, 5000)) + text[end:]
    return text


def patch(random):
    """Gives what came of it. Anything but a refusal is raised."""
    text = random.choice((FILE, mutated(FILE, [FILE], random)))
    try:
        for file in read_patch(mutated(random.choice(PATCHES), PATCHES, random)):
            text = apply_hunks(file.path, text, hunks=file.hunks)
    except ToolError as refusal:
        return refusal.error_type
    return "applied"


def markdown(random):
    text = mutated(random.choice(FRONT_MATTERS), FRONT_MATTERS, random)
    try:
        document = front_matter.parse(text)
    except Unusable:
        return "refused"
    for name in document.fields:
        assert b"\n" not in document.text(name).encode()
    return "warned" if document.warning else "read"


def workflow(random):
    try:
        parse_workflow(mutated(FRONT_MATTERS[-1].strip("-\n"), FRONT_MATTERS, random))
    except Unusable:
        return "refused"
    return "read"


if __name__ == "__main__":
    case, slowest = {"patch": patch, "markdown": markdown, "workflow": workflow}[sys.argv[1]], (0.0, 0)
    for seed in range(int(sys.argv[2])):
        began = time.process_time()
        try:
            case(Random(seed))
        except Exception as error:
            print(f"seed {seed}: {error!r:.200}")
        slowest = max(slowest, (time.process_time() - began, seed))
    print(f"The slowest took {slowest[0]:.2f} s, with seed {slowest[1]}.")
