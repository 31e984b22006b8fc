from __future__ import annotations

DOCUMENTATION = """
module: backup_info
short_description: Tell how old the newest backup of a store is
description:
  - The part of M(boatyard.kube.internal.status_report) that runs on the store's host. It needs no passphrase.
  - Its options may change in any release.
options:
  name:
    description: The name of the cluster's backups.
    type: str
    default: backup
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._images.aws
  - boatyard.kube._images.store
  - boatyard.kube._images.kubernetes
"""

EXAMPLES = """
- name: Find the age of the newest backup
  boatyard.kube.internal.backup_info:
    base_path: ~/backups/cluster
"""

RETURN = """
found:
  description: The backup's id, time and age, as JSON.
  returned: success
  type: str
"""

from typing import Any

from ...module_utils._adapter import run_module
from ...module_utils._base import codec
from ...module_utils._base.no_log import unwrap_secrets
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._images.merged_options import open_store
from ...module_utils._images.options import KUBERNETES_OPTIONS
from ...module_utils._images.registry.ecr import AWS_OPTIONS
from ...module_utils._operations.status import last_backup
from ...module_utils._store.options import STORE_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {
    "name": {"type": "str", "default": "backup"},
    "aws": {"type": "dict", "options": AWS_OPTIONS},
    **STORE_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def describe(call: ModuleCall) -> dict[str, Any]:
    params = unwrap_secrets(call.params, ARGUMENT_SPEC)
    return {"changed": False, "found": codec.dumps(last_backup.find(open_store(params), params["name"]))}


if __name__ == "__main__":
    run_module(describe, ARGUMENT_SPEC)
