from __future__ import annotations

DOCUMENTATION = """
module: backup_fetch
short_description: Read a backup from a store
description:
  - The part of M(boatyard.kube.internal.restore_plan) that runs on the store's host.
  - Its options may change in any release.
options:
  dest:
    description: The file to write the encrypted snapshot to, also in check mode.
    type: path
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._images.export
  - boatyard.kube._images.aws
  - boatyard.kube._images.store
  - boatyard.kube._images.kubernetes
"""

EXAMPLES = """
- name: Find the newest backup
  boatyard.kube.internal.backup_fetch:
    base_path: ~/backups/cluster
"""

RETURN = """
found:
  description: The backup's id and encrypted envelope, as JSON.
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
from ...module_utils._images.restore.source import EXPORT_OPTIONS
from ...module_utils._operations.backup import snapshot_file
from ...module_utils._operations.restore import catalog
from ...module_utils._store.options import STORE_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {"dest": {"type": "path"}, **EXPORT_OPTIONS, **STORE_OPTIONS, **KUBERNETES_OPTIONS}


def fetch(call: ModuleCall) -> dict[str, Any]:
    params = unwrap_secrets(call.params, ARGUMENT_SPEC)
    store = open_store(params)
    found = catalog.find(store, params["export"] or "", params["name"] or "")
    if params["dest"]:
        snapshot_file.write(params["dest"], catalog.snapshot_of(store, found))
    return {"found": codec.dumps(found)}


if __name__ == "__main__":
    run_module(fetch, ARGUMENT_SPEC)
