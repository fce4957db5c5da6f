"""The names that editors depend on."""

SETTINGS_SECTION = "lspAgent"

FIX = "lspAgent.fix"
EXPLAIN = "lspAgent.explain"
EDIT = "lspAgent.edit"
GENERATE_TESTS = "lspAgent.generateTests"
DOCUMENT = "lspAgent.document"
ASK = "lspAgent.ask"
INIT = "lspAgent.init"
ACCEPT = "lspAgent.accept"
REJECT = "lspAgent.reject"
UNDO = "lspAgent.undo"
CANCEL = "lspAgent.cancel"
SHOW_DIFF = "lspAgent.showDiff"
ANSWER = "lspAgent.answer"
SHOW_QUESTION = "lspAgent.showQuestion"

COMMANDS = (
    *(FIX, EXPLAIN, EDIT, GENERATE_TESTS, DOCUMENT, ASK, INIT),
    *(ACCEPT, REJECT, UNDO, CANCEL, SHOW_DIFF, ANSWER, SHOW_QUESTION),
)
