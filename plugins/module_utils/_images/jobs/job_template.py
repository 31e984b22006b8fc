"""A worker's Job and its Secret."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from typing import Any

from ..._store.record import Workload
from .assignment import FILE, FOLDER, RELEASE
from .settings import JobSettings

RUN_LABEL = "boatyard.kube/export-run"
STORE_LABEL = "boatyard.kube/export-store"
CONTAINER = "worker"
WORKER_MODULE = "ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.worker"
RETRIES = 3
# A finished Job stays for this many seconds if no controller removes it.
_TTL = 300
_NAME = re.compile(r"image-export-[0-9a-f]{12}-[0-9]+")


def job_name(run: str, number: int) -> str:
    return f"image-export-{run[-12:]}-{number}"


def is_worker(workload: Workload) -> bool:
    return workload.kind == "Job" and _NAME.fullmatch(workload.name) is not None


def job(name: str, settings: JobSettings, labels: Mapping[str, str], annotations: Mapping[str, str]) -> dict[str, Any]:
    """The Job meets the Pod Security level `restricted`. It sets no user, so that a cluster may assign its own."""
    metadata = {
        "labels": {"app.kubernetes.io/name": "image-export", **settings.labels, **labels},
        "annotations": dict(annotations),
    }
    container = {
        "name": CONTAINER,
        "image": settings.image,
        "command": ["python3", "-m", WORKER_MODULE, RELEASE],
        "resources": settings.resources,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": FILE, "mountPath": FOLDER, "readOnly": True}, {"name": "tmp", "mountPath": "/tmp"}],
        **_if_set(imagePullPolicy=settings.image_pull_policy),
    }
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 10,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": FILE, "secret": {"secretName": name}}, {"name": "tmp", "emptyDir": {}}],
        "nodeSelector": {"kubernetes.io/os": "linux", **settings.node_selector},
        # The workers are spread, because those on one node would share its bandwidth.
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": dict(labels)},
            }
        ],
        **_if_set(
            serviceAccountName=settings.service_account,
            imagePullSecrets=[{"name": secret} for secret in settings.image_pull_secrets],
            tolerations=list(settings.tolerations),
            priorityClassName=settings.priority_class,
        ),
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, **metadata},
        "spec": {
            "backoffLimit": RETRIES,
            "activeDeadlineSeconds": settings.timeout,
            "ttlSecondsAfterFinished": _TTL,
            "template": {"metadata": metadata, "spec": pod},
        },
    }


def secret(created_job: Mapping[str, Any], packed: bytes) -> dict[str, Any]:
    """The Job owns the Secret from its creation, so that the Secret cannot outlive the Job."""
    owner = created_job["metadata"]
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": owner["name"],
            "labels": owner["labels"],
            "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": owner["name"], "uid": owner["uid"]}],
        },
        "immutable": True,
        "data": {FILE: base64.b64encode(packed).decode()},
    }


def _if_set(**optional: Any) -> dict[str, Any]:
    return {name: value for name, value in optional.items() if value}
