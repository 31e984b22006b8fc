from __future__ import annotations

DOCUMENTATION = """
module: pki_info
short_description: List a host's certificates
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Describes each certificate in the C(.crt) and C(.pem) files below O(directory), in the kubeconfigs, and in the
    kubelet's current files. Changes nothing, and returns no key.
extends_documentation_fragment:
  - boatyard.kube.pki
  - boatyard.kube.pki.folders
"""

EXAMPLES = """
- name: List the certificates
  boatyard.kube.pki_info:
  register: found
"""

RETURN = """
builder:
  description: The tool that made this host part of a cluster.
  returned: success
  type: str
  choices: [boatyard, kubeadm, nobody]
certificates:
  description: One entry for each certificate. A damaged one has only C(path), C(field), C(index) and C(damaged).
  returned: success
  type: list
  elements: dict
  contains:
    path: {description: The file that holds the certificate., type: str}
    field: {description: The kubeconfig's field that holds it; empty in a PEM file., type: str}
    index: {description: Its position in a chain or bundle; the first is 0., type: int}
    damaged: {description: Whether it cannot be read., type: bool}
    subject: {description: The subject's name in the form of RFC 4514., type: str}
    issuer: {description: The issuer's name in the form of RFC 4514., type: str}
    sans: {description: Its subject alternative names., type: list, elements: str}
    authority: {description: Whether it is a CA., type: bool}
    fingerprint: {description: Its SHA-256 in hexadecimal., type: str}
    not_before: {description: When it becomes valid as an RFC 3339 timestamp., type: str}
    not_after: {description: When it expires as an RFC 3339 timestamp., type: str}
    days_left: {description: The whole days until it expires; negative once it has expired., type: int}
    last_third: {description: Whether at most a third of its life is left., type: bool}
expired_kubelet:
  description: On a node that kubeadm built, the kubelet's expired client certificates as PEM, by path.
  returned: success
  type: dict
"""

from typing import Any

from ..module_utils._adapter import prefer_python_with, run_module
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._pki import info
from ..module_utils._pki.locations import FOLDER_OPTIONS, Folders

ARGUMENT_SPEC = FOLDER_OPTIONS


def work(call: ModuleCall) -> dict[str, Any]:
    folders, expired = Folders(**call.params), {}
    builder, certificates = info.builder(folders), info.describe_all(folders)
    if builder == "kubeadm" and certificates:
        from ..module_utils._kubeadm import kubelet_certificate

        expired = kubelet_certificate.expired(folders)
    return {"changed": False, "builder": builder, "certificates": certificates, "expired_kubelet": expired}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
