"""The lines with which the playbook `backup` ends."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base.errors import some
from ..._base.formatting import aligned, readable_size
from .envelope import Contents
from .volumes import Volume


def location(options: Mapping[str, Any], host: str) -> str:
    """Names the store that the export's options describe. `host` is empty for the controller."""
    path, s3 = options["base_path"].strip(), (options.get("storage") or {}).get("s3") or {}
    if s3.get("bucket"):
        return f"s3://{s3['bucket']}/{path.strip('/')}".rstrip("/")
    return f"{path} on {host}" if host else f"{os.path.abspath(os.path.expanduser(path))} on the controller"


def lines(
    export: Mapping[str, Any],
    store: str,
    contents: Contents,
    member: str,
    volumes: Sequence[Volume] | None,
    gaps: Sequence[str],
    secret_kind: str,
) -> list[str]:
    """`volumes` is None if no API server listed them. `gaps` names whatever else the backup lacks."""
    backup_id, snapshot = export["id"], contents.snapshot
    failed = [image["reference"] for image in export["images"] if image["error"]]
    taken = f"{readable_size(snapshot.size)} of etcd at revision {snapshot.revision}, taken on {member}"
    images = f"{export['completed_images']} of {export['total_images']}"
    files = len(contents.files) + len(contents.inventory_files)
    rows = [
        ("Store:", f"{store}, under the name {export['name']}"),
        ("Snapshot:", taken if backup_id else f"it would be taken on {member}"),
        ("Keys:", "the CAs and the cluster's shared keys" + (f", with {files} of your files" if files else "")),
        ("Images:", f"{images}, with {readable_size(export['bytes_transferred'])} new to the store"),
        *_under("Not covered:", _uncovered(failed, volumes, gaps, secret_kind)),
        *_under("To restore:", _how_to_restore(backup_id, contents) if backup_id else []),
    ]
    if not backup_id:
        return ["No backup is made in check mode. A run would save this:", *aligned(rows)]
    lacking = ", but it lacks images" if failed else ""
    return [f"Backup {backup_id} is saved{lacking}.", *aligned(rows)]


def _uncovered(failed: Sequence[str], volumes: Sequence[Volume] | None, gaps: Sequence[str], kind: str) -> list[str]:
    if volumes:
        data = f"the data of the PersistentVolumes {some([volume.title for volume in volumes])}"
    else:
        data = f"the data of PersistentVolumes ({'they could not be listed' if volumes is None else 'there are none'})"
    return [
        *([f"the images {some(failed)}"] if failed else []),
        *gaps,
        data,
        "what pods keep on their nodes (hostPath, emptyDir), and the hosts' own systems",
        f"your inventory and backup_{kind}: a restore needs both, so keep them elsewhere",
    ]


def _how_to_restore(backup_id: str, contents: Contents) -> list[str]:
    command = f"ansible-playbook -i INVENTORY boatyard.kube.restore -e restore_backup={backup_id}"
    if contents.kubeadm:
        return [command, "on empty hosts, with the variables that boatyard.kube.adopt writes to adopt_output"]
    return [command, "on empty hosts; on the cluster's own, stop etcd there and add -e restore_in_place=true"]


def _under(title: str, entries: Sequence[str]) -> list[tuple[str, str]]:
    return [("" if index else title, entry) for index, entry in enumerate(entries)]
