"""Reads a release's revisions from the Secrets in which Helm keeps them. That needs neither Helm nor the chart."""

from __future__ import annotations

import base64
import gzip
import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._base.errors import Failure
from ..._k8s.client import Client, Object
from ..._k8s.kinds import name_of
from .model import Key

DEPLOYED, FAILED, UNINSTALLING, UNINSTALLED = "deployed", "failed", "uninstalling", "uninstalled"
# Helm copies a revision's labels to the next, whoever makes that one. So the last of these tells ours from others.
INSTALLED_LABEL, CHART_LABEL, REVISION_LABEL = (f"boatyard.kube/{name}" for name in ("installed", "chart", "revision"))
# A label's value has at most 63 characters.
CHART_LABEL_LENGTH = 40


@dataclass(frozen=True)
class Revision:
    secret: Object

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.secret["metadata"]["labels"])

    @property
    def number(self) -> int:
        return int(self.labels["version"])

    @property
    def status(self) -> str:
        return self.labels["status"]

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending")

    @cached_property
    def content(self) -> Object:
        try:
            return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(self.secret["data"]["release"])))))
        except (KeyError, ValueError, TypeError, OSError, EOFError, zlib.error):
            raise Failure(f"the Secret {name_of(self.secret)} is damaged, so Helm cannot read it") from None

    @property
    def chart(self) -> tuple[str, str]:
        metadata = self.content["chart"]["metadata"]
        return metadata["name"], metadata["version"]

    @property
    def values(self) -> dict[str, Any]:
        return self.content.get("config") or {}

    @property
    def manifest(self) -> str:
        return self.content.get("manifest") or ""


class History:
    def __init__(self, client: Client, key: Key) -> None:
        self._client, self.key = client, key
        self._folder = f"/api/v1/namespaces/{key[0]}/secrets"
        found = client.items(self._folder, {"labelSelector": f"owner=helm,name={key[1]}"})
        self.revisions = sorted(map(Revision, found), key=lambda revision: revision.number)

    @property
    def last(self) -> Revision | None:
        """Returns None if the release is not installed, also where an uninstall has kept its history."""
        return self.revisions[-1] if self.revisions and self.revisions[-1].status != UNINSTALLED else None

    @property
    def deployed(self) -> Revision | None:
        return next((found for found in reversed(self.revisions) if found.status == DEPLOYED), None)

    @property
    def needs_install(self) -> bool:
        """A release that has never been deployed is installed again, so that its chart's install hooks run."""
        return self.last is None or all(found.status == FAILED or found.is_pending for found in self.revisions)

    @property
    def is_installed_by_us(self) -> bool:
        return self.last is not None and INSTALLED_LABEL in self.last.labels

    @property
    def is_last_ours(self) -> bool:
        """A rollback has the labels of its target, so it counts as ours if it follows a failure of ours."""
        for found in reversed(self.revisions):
            if found.labels.get(REVISION_LABEL) == str(found.number):
                return found is self.revisions[-1] or found.status == FAILED
            if found.status != FAILED and not (found is self.revisions[-1] and found.status == "pending-rollback"):
                break
        return False

    @property
    def next_number(self) -> int:
        return self.revisions[-1].number + 1 if self.revisions else 1

    def mark_as_failed(self) -> None:
        """Ends a pending revision as Helm does when it is interrupted. Helm has no command for this."""
        last = self.revisions[-1]
        info = {**last.content["info"], "status": FAILED, "description": "The run that made it was cut off"}
        packed = gzip.compress(json.dumps({**last.content, "info": info}, ensure_ascii=False).encode())
        patch = {
            "metadata": {"resourceVersion": last.secret["metadata"]["resourceVersion"], "labels": {"status": FAILED}},
            "data": {"release": base64.b64encode(base64.b64encode(packed)).decode()},
        }
        path = f"{self._folder}/{last.secret['metadata']['name']}"
        self.revisions[-1] = Revision(self._client.patch(path, "merge-patch+json", patch))
