"""The result of the playbook `defragment`: as data, and as text."""

from __future__ import annotations

from typing import Any

from ..._base.formatting import aligned, readable_size
from ..._etcd import space
from ..status.report import grouped
from .stages import Run


def summary(run: Run) -> dict[str, Any]:
    return {
        "members": {name: _member(name, run) for name in run.members},
        "freed": sum(max(run.before[name].size - run.after[name].size, 0) for name in run.done if name in run.after),
        "alarm_lifted": run.alarm_lifted,
        "full": bool(run.why_full),
    }


def lines(run: Run, check_mode: bool) -> list[str]:
    rows = [["MEMBER", "BEFORE", "AFTER", "QUOTA", "RESULT"]]
    for name, member in summary(run)["members"].items():
        sizes = (readable_size(member[key]) if member[key] else "-" for key in ("size_before", "size_after", "quota"))
        rows.append([name, *sizes, member["result"]])
    if check_mode:
        outcome = "etcd would still be full." if run.why_full else "The alarm would be lifted." * run.alarm_lifted
        return [*aligned(rows), f"Nothing was done, and the sizes after are estimates. {outcome}".strip()]
    outcome = "The alarm NOSPACE is lifted, and etcd takes writes." if run.alarm_lifted else "etcd takes writes."
    return [*aligned(rows), "etcd is still full." if run.why_full else outcome]


def warnings(run: Run) -> list[str]:
    found = ((name, space.warning(usage)) for name, usage in sorted(run.after.items()))
    return [] if run.why_full else grouped((name, text) for name, text in found if text)


def _member(name: str, run: Run) -> dict[str, Any]:
    if name not in run.before or name not in run.after:
        return {"result": "not healthy", "size_before": None, "size_after": None, "quota": None}
    result = "defragmented" if name in run.done else "not in the run" if name in run.left_out else "little to gain"
    after = run.after[name]
    return {"result": result, "size_before": run.before[name].size, "size_after": after.size, "quota": after.quota}
