"""The result of `check` for a code host: as SARIF 2.1.0, or as the workflow commands of GitHub Actions."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from lsp_agent import __version__
from lsp_agent.app.changes import SOURCE, Judged, remark_at
from lsp_agent.core.checks import Diagnostic, without_twins
from lsp_agent.core.messages import Json
from lsp_agent.core.text import printable, well_formed


def sarif(judged: Judged, folder: str) -> Json:
    """`folder` is the project's, from the top of the repository."""
    found = _annotations(judged, folder)
    # Code scanning refuses a result that has no place, so one about the whole change stands at its start.
    first = next((file.path for file in judged.review.files if file.action != "delete"), ".")
    results = [
        {
            "ruleId": _rule(each),
            "level": each.severity,
            "message": {"text": _sarif_text(each.message)},
            "locations": [_sarif_location(each.path or posixpath.normpath(f"{folder}/{first}"), each)],
        }
        for each in found
    ]
    rules = [{"id": rule} for rule in sorted({*map(_rule, found)})]
    report = judged.review.report
    run = {
        "tool": {"driver": {"name": SOURCE, "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"verdict": report.verdict if report else None, "tests": judged.review.tests.status},
    }
    return {"version": "2.1.0", "runs": [run]}


def workflow_commands(judged: Judged, folder: str) -> Iterator[str]:
    for each in _annotations(judged, folder):
        properties = {"title": _rule(each)}
        if each.path:
            lines = each.range.lines
            properties |= {"file": each.path, "line": str(lines.start + 1), "endLine": str(lines.stop)}
        listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
        yield f"::{each.severity} {listed}::{_escaped(printable(each.message))}"
    review = judged.review
    said = [review.report.headline, review.tests.headline] if review.report else ["Nothing has changed."]
    yield f"::notice title={SOURCE}::{_escaped(printable(' '.join([*said, *review.tests.evidence])))}"


def _annotations(judged: Judged, folder: str) -> list[Diagnostic]:
    report, tests = judged.review.report, judged.review.tests
    found = [*without_twins(report.new if report else ()), *judged.remarks]
    paths = {file.path for file in judged.review.files}
    for name in tests.failures:
        path = re.split("::| > ", name)[0]
        found.append(remark_at(path if path in paths else "", 1, "error", "failed-test", f"{name} fails."))
    if tests.status == "failed" and tests.output:
        found.append(remark_at("", 1, "error", "tests", f"{tests.headline}\n{tests.output}"))
    if not judged.passes and not any(each.severity == "error" for each in found):
        found.append(remark_at("", 1, "error", "tests", tests.headline))
    for line in tests.missed_lines:
        found.append(remark_at(line.path, line.line, "warning", "untested", "No test ran this changed line."))
    for test in tests.new_tests:
        if test.without_draft == "passed":
            message = f"{test.name} is new, and passes without the change too."
            found.append(remark_at("", 1, "warning", "new-test-passes", message))
    return [replace(each, path=each.path and posixpath.normpath(f"{folder}/{each.path}")) for each in found]


def _rule(found: Diagnostic) -> str:
    return "/".join(filter(None, (found.source, found.code)))


def _sarif_location(path: str, found: Diagnostic) -> Json:
    start, end = found.range.start, found.range.end
    region = {"startLine": start.line + 1}
    if start != end:
        region |= {"startColumn": start.column + 1, "endLine": end.line + 1, "endColumn": end.column + 1}
    return {"physicalLocation": {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": region}}


def _sarif_text(message: str) -> str:
    """In SARIF, braces make a placeholder and square brackets a link."""
    text = well_formed(message).replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\[\]]", r"\\\g<0>", text) if "](" in text else text


def _escaped(text: str, also: str = "") -> str:
    """The runner decodes only these. Any other control character is spelled out."""
    encoded = re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", text)
    return printable(encoded)
