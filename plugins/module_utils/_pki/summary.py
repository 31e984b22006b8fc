"""The lines about all hosts with which the report of the playbook `certificates` begins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._base.errors import some
from .report import Entry, is_kubelets_own, label

# This is a certificate with a host that has it.
Held = tuple[str, Entry]


def lines(reports: Mapping[str, Mapping[str, Any]], unread: Sequence[str], renews: bool, check_mode: bool) -> list[str]:
    """`reports` has pki_report's `summary` by host. `renews` is false if the run was only to list."""
    held = [(host, entry) for host, report in sorted(reports.items()) for entry in report["certificates"]]
    damaged = [item for item in held if item[1]["damaged"]]
    # A certificate counts once, however many hosts and kubeconfigs have it. Its own file comes before a kubeconfig.
    distinct: dict[str, Held] = {}
    for item in sorted(held, key=lambda item: bool(item[1]["field"])):
        if not item[1]["damaged"]:
            distinct.setdefault(item[1]["fingerprint"], item)
    whole = list(distinct.values())
    expired = [item for item in whole if item[1]["days_left"] < 0]
    due = [item for item in whole if _is_due(item[1])]
    renewed = sum(len(report["renewed"]) for report in reports.values())
    found = [
        f"{_count(len(whole) + len(damaged), 'certificate')} on {_count(len(reports), 'host')}: "
        f"{len(expired)} expired, {len(due)} due for renewal, {len(damaged)} damaged."
    ]
    if renewed:
        found.append(f"This run {'would renew' if check_mode else 'renewed'} {_count(renewed, 'file')}.")
    if whole:
        host, first = min(whole, key=lambda item: item[1]["not_after"])
        days = first["days_left"]
        when = "it has expired" if days < 0 else f"in {_count(days, 'day')}"
        found.append(f"The first to expire is {label(first)} on {host}, on {first['not_after'][:10]} ({when}).")
    advice = list(_advice([*expired, *due, *damaged], reports, renews and not check_mode))
    if unread:
        advice.append(f"{some(unread)} could not be read; see the error above, and run this again.")
    return [*found, *(advice or ["There is nothing to do."])]


def _is_due(entry: Entry) -> bool:
    # The kubelet replaces its own certificates, late in their last third.
    return entry["days_left"] >= 0 and entry["last_third"] and not is_kubelets_own(entry)


def _advice(unsound: Sequence[Held], reports: Mapping[str, Mapping[str, Any]], has_renewed: bool) -> Iterator[str]:
    hosts_with: dict[str, set[str]] = {}
    for host, entry in unsound:
        builder = reports[host]["builder"]
        if builder == "nobody":
            step = "Renew those on {} with the tool that made them."
        elif entry.get("authority"):
            tool = "with the playbook boatyard.kube.rotate_ca" if builder == "boatyard" else "by hand"
            step = f"A CA on {{}} needs to be replaced; do that {tool}."
        elif has_renewed:
            step = "This run did not renew all those on {}; their tables below mark what is left."
        else:
            step = "To renew those on {}, run this with certificates_renew=due and without --check."
        hosts_with.setdefault(step, set()).add(host)
    return (step.format(some(sorted(hosts))) for step, hosts in hosts_with.items())


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
