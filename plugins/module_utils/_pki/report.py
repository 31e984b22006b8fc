"""The table and the warnings that the playbook `certificates` prints for a host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._base import paths
from .._base.formatting import aligned
from .locations import AUTHORITY, Folders

Entry = Mapping[str, Any]

OPTIONS = {"found": {"type": "dict", "required": True}, "reasons": {"type": "dict", "default": {}}}
_BUILDERS = {
    "boatyard": "Built by boatyard.kube.",
    "kubeadm": "Built by kubeadm.",
    "nobody": "Built by neither boatyard.kube nor kubeadm, so it is left alone.",
}


def by_path(reasons: Mapping[str, str]) -> dict[str, str]:
    """Keys the reasons by full path. The role pki gives only a certificate's stem in the PKI folder."""
    return {name if name.startswith("/") else paths.certificate(name): why for name, why in reasons.items()}


def table(builder: str, entries: Sequence[Entry], reasons: Mapping[str, str], check_mode: bool) -> list[str]:
    verb = "would be renewed" if check_mode else "renewed"
    leaves = [entry for entry in entries if not entry["damaged"] and not entry["authority"]]
    # A copy in a kubeconfig is renewed with its original, so reasons are looked up by fingerprint.
    copies = {entry["fingerprint"]: reasons[entry["path"]] for entry in leaves if entry["path"] in reasons}
    in_files = {entry.get("fingerprint") for entry in entries if not entry["field"]}
    rows = []
    for entry in entries:
        if entry["damaged"]:
            reason = reasons.get(entry["path"])
            rows.append([label(entry), "", "", "", f"{verb}: {reason}" if reason else "DAMAGED"])
        elif entry["field"] != AUTHORITY or entry["fingerprint"] not in in_files:
            reason = copies.get(entry["fingerprint"])
            note = f"{verb}: {reason}" if reason else _state(entry)
            issuer = entry["issuer"].removeprefix("CN=")
            rows.append([label(entry), issuer, entry["not_after"][:10], str(entry["days_left"]), note])
    absent = sorted(reasons.keys() - {entry["path"] for entry in entries})
    rows += [[_relative(path), "", "", "", f"{verb}: {reasons[path]}"] for path in absent]
    header = ["CERTIFICATE", "ISSUER", "EXPIRES", "DAYS LEFT", "NOTE"]
    return [_BUILDERS[builder], *(aligned([header, *rows]) if rows else ["It has no certificates."])]


def warnings(builder: str, entries: Sequence[Entry]) -> list[str]:
    """The warnings name no host, so that Ansible prints each only once for the whole cluster."""
    remedy = "replace it with the playbook boatyard.kube.rotate_ca"
    if builder != "boatyard":
        remedy = "replace it by hand, as boatyard.kube.rotate_ca serves only clusters that boatyard.kube built"
    in_files = (entry for entry in entries if entry.get("authority") and entry["path"].startswith(f"{paths.PKI}/"))
    aged = {entry["fingerprint"]: entry for entry in in_files if entry["last_third"]}
    return [
        f"the CA {entry['subject']} in {entry['path']} is in the last third of its life, which ends on "
        f"{entry['not_after'][:10]}, and no certificate outlives it; {remedy}"
        for entry in aged.values()
    ]


def is_kubelets_own(entry: Entry) -> bool:
    return bool(entry["path"].startswith(f"{Folders().kubelet_directory}/"))


def _state(entry: Entry) -> str:
    if entry["days_left"] < 0:
        return "EXPIRED"
    if is_kubelets_own(entry):
        return "the kubelet's own"
    if entry["authority"]:
        return "CA, in its last third" if entry["last_third"] else "CA"
    return "in its last third" if entry["last_third"] else ""


def label(entry: Entry) -> str:
    position = f" #{entry['index'] + 1}" if entry["index"] else ""
    return _relative(entry["path"]) + (" (CA)" if entry["field"] == AUTHORITY else "") + position


def _relative(path: str) -> str:
    return path.removeprefix(f"{paths.KUBERNETES}/")
