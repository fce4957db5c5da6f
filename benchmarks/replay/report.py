"""Words the results: each odd case in detail, and the tables."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from benchmarks.replay.cases import MERGED, Case

_VERDICTS = ("verified", "failing", "suppressed", "unchecked", "crashed")
_MAX_DETAILS = 5


def is_odd(case: Case) -> bool:
    if case.oracle.answer == "unknown":
        return True
    if case.outcome == "unchecked":
        return case.covered or case.oracle.answer == "broken"
    return case.outcome in ("false verified", "false failing", "suppressed", "crashed")


def describe(case: Case, rerun: str) -> str:
    lines = [f"{case.outcome.upper()}: {case.repository} {case.commit[:10]} {case.subject}"]
    lines.append(f"  draft: {case.seeded or MERGED}")
    if not case.covered:
        lines.append("  The commit changes nothing that the repository type-checks.")
    lines.append(f"  oracle: {case.oracle.answer}")
    lines += _first(case.oracle.details)
    if case.ours:
        lines.append(f"  ours: {case.ours.verdict}, by {', '.join(case.ours.checkers) or 'no checker'}")
        if case.ours.verdict == "suppressed":
            lines += (f"    {line}" for line in (*case.ours.details, *case.named_lines))
        else:
            lines += _first(case.ours.details)
    lines.append(f"  rerun: {rerun} --only {case.commit[:10]}")
    return "\n".join(lines)


def tables(cases: Sequence[Case]) -> Iterator[str]:
    """Held-out repositories never share a figure with those that the product was tuned on."""
    for title, held_out in (("Tuning", False), ("Held out", True)):
        chosen = [case for case in cases if case.held_out == held_out]
        if not chosen:
            continue
        groups = _grouped(chosen, lambda case: case.repository) | _grouped(chosen, lambda case: case.kind)
        rows = {name: _row(group) for name, group in (groups | {"all": chosen}).items()}
        yield ""
        yield f"| {title} | {' | '.join(rows['all'])} |"
        yield "|---" * (len(rows["all"]) + 1) + "|"
        for name, row in rows.items():
            yield f"| {name} | {' | '.join(row.values())} |"


def _grouped(cases: Sequence[Case], key: Callable[[Case], str]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(key(case), []).append(case)
    return groups


def _row(cases: Sequence[Case]) -> dict[str, str]:
    rulings = Counter(case.oracle.answer for case in cases)
    row = {
        "Commits": str(len({case.commit for case in cases})),
        "Drafts": str(len(cases)),
        "Oracle clean/broken/unknown": f"{rulings['clean']}/{rulings['broken']}/{rulings['unknown']}",
        "Oracle median": f"{statistics.median(case.oracle.seconds for case in cases):.1f} s",
    }
    answers = [case.ours for case in cases if case.ours]
    if not answers:
        return row
    verdicts = Counter(answer.verdict for answer in answers)
    outcomes = Counter(case.outcome for case in cases)
    # Where the repository's own command cannot run, `unchecked` is the right verdict.
    covered = [case.outcome for case in cases if case.covered and case.oracle.answer != "unknown"]
    return row | {
        "Our median": f"{statistics.median(answer.seconds for answer in answers):.1f} s",
        **{verdict.capitalize(): str(verdicts[verdict]) for verdict in _VERDICTS},
        "False verified, of broken": _share(outcomes["false verified"], rulings["broken"]),
        "False failing, of clean": _share(outcomes["false failing"], rulings["clean"]),
        "Unchecked, of covered": _share(covered.count("unchecked"), len(covered)),
    }


def _share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.1%})" if total else "0/0"


def _first(details: Sequence[str]) -> list[str]:
    lines = [f"    {detail}" for detail in details[:_MAX_DETAILS]]
    if len(details) > _MAX_DETAILS:
        lines.append(f"    and {len(details) - _MAX_DETAILS} more")
    return lines
