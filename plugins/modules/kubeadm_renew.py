from __future__ import annotations

DOCUMENTATION = """
module: kubeadm_renew
short_description: Renew the certificates that kubeadm made on a host
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Signs kubeadm's leaf certificates again, also those in kubeconfigs, with the CA keys on this host. Each keeps its
    key, subject, SANs, usages, file mode and owner. Run M(boatyard.kube.kubeadm_restart) afterwards.
  - If some cannot be renewed, it renews the others and then fails.
options:
  renew:
    description:
      - Which certificates to renew. V(all) renews every one.
      - V(due) renews those that have expired, are not valid yet, have less than a third of their life left, have
        another issuer, or have another lifetime than O(days).
    type: str
    choices: [due, all]
    default: due
  days:
    description: The lifetime that the certificates must have, from 1 to 36500 days. By default each keeps its own.
    type: int
  kubelet:
    description:
      - The kubelet's new client certificates, as M(boatyard.kube.kubeadm_sign) returns them in C(signed).
      - They replace the expired ones, and the kubelet is restarted.
    type: dict
    default: {}
  admin_copy:
    description: A kubeconfig that gets the new certificate of C(admin.conf), if it holds the same key.
    type: path
    default: /root/.kube/config
extends_documentation_fragment:
  - boatyard.kube.pki
  - boatyard.kube.pki.folders
"""

EXAMPLES = """
- name: Renew what is due
  boatyard.kube.kubeadm_renew:
"""

RETURN = """
paths:
  description: The files that were written.
  returned: always
  type: list
  elements: str
reasons:
  description: Why each certificate was renewed, by path.
  returned: always
  type: dict
"""

from typing import Any

from ..module_utils._adapter import prefer_python_with, run_module
from ..module_utils._base import libraries
from ..module_utils._base.errors import Failure, InvalidInput, Problems
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._pki.locations import FOLDER_OPTIONS, Folders

ARGUMENT_SPEC = {
    **FOLDER_OPTIONS,
    "renew": {"type": "str", "choices": ["due", "all"], "default": "due"},
    "days": {"type": "int"},
    "kubelet": {"type": "dict", "default": {}},
    "admin_copy": {"type": "path", "default": "/root/.kube/config"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    libraries.require_cryptography()
    from ..module_utils._kubeadm import kubelet_certificate, renewal

    params, changes, problems = call.params, call.changes, Problems()
    if params["days"] is not None and not 1 <= params["days"] <= 36500:
        raise InvalidInput(f"days (pki_certificate_days): {params['days']} is not from 1 to 36500")
    folders = Folders(**{name: params[name] for name in FOLDER_OPTIONS})
    with changes.locking(folders.kubeconfig_directory):
        reasons = renewal.renew(folders, params["renew"] == "all", params["days"], changes, problems)
        renewal.update_admin_copy(folders, params["admin_copy"], changes)
        reasons.update(kubelet_certificate.install(folders, params["kubelet"], changes, problems))
    if problems.found:
        raise Failure("\n".join(problems.found), **changes.result(reasons=reasons))
    return changes.result(reasons=reasons)


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
