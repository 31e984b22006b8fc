from __future__ import annotations

DOCUMENTATION = """
module: image_export_reconcile
short_description: Run a cluster's ClusterImageExport objects
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Installs the CRD where it is absent, runs the objects that have not finished, and writes their status.
  - Then removes the objects that have expired by their own retention or TTL, with their data.
  - An object is a tenant's input. It may use only the Secrets of its own namespace, and what the options allow.
requirements:
  - kubernetes and urllib3, and boto3 for S3, on the host that runs the task
extends_documentation_fragment:
  - boatyard.kube._images.registry
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: Reports what would be run and removed.
    support: full
  diff_mode:
    description: RV(objects) tells what changes.
    support: none
options:
  destinations:
    description: Where objects may store images. An object that names any other place fails.
    type: list
    elements: dict
    required: true
    suboptions:
      base_path:
        description:
          - The folder, or the prefix in the bucket, that an object's C(basePath) must be or lie under.
          - C({namespace}) stands for the object's namespace.
        type: str
        required: true
      bucket:
        description: The bucket. Without it, the destination is a folder on the host that runs the task.
        type: str
      endpoint:
        description: The endpoint that the object must name. Without it, the object must name none.
        type: str
      ca_cert:
        description: The endpoint's CA, as PEM text or a path.
        type: str
      server_side_encryption:
        version_added: 0.2.0
        description: How S3 encrypts what is written there. One of V(AES256), V(aws:kms) and V(aws:kms:dsse).
        type: str
      kms_key_id:
        version_added: 0.2.0
        description: The KMS key for that. Alone, it means V(aws:kms).
        type: str
      use_role:
        description: Lets objects with C(useRole) use the AWS identity that the task runs with.
        type: bool
        default: false
      role_arns:
        description: The roles that objects may name in C(roleARN).
        type: list
        elements: str
        default: []
      tenants:
        description: The namespaces whose objects may use it. By default all.
        type: list
        elements: str
        default: []
  reach:
    description: By namespace, the other namespaces whose images its objects may export. V(*) is all.
    type: dict
    default: {}
  namespaces:
    description: The namespaces whose objects are run. By default all.
    type: list
    elements: str
    default: []
  referrers:
    description: Save signatures, attestations and other referrers too.
    type: bool
    default: true
  remove_newest_good:
    description: Lets retention and TTL remove the newest good object and export of a name too.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Give each namespace a prefix of its own, and let one export the whole cluster
  boatyard.kube.image_export_reconcile:
    destinations:
      - bucket: backups
        base_path: /tenants/{namespace}
    reach:
      platform: "*"
"""

RETURN = """
crd_installed:
  description: Whether the CRD was absent.
  returned: once the cluster was reached
  type: bool
objects:
  description: What happened, in order.
  returned: once the cluster was reached
  type: list
  elements: dict
  contains:
    object:
      description: C(namespace/name), or a namespace and its store.
      type: str
    outcome:
      description:
        - V(COMPLETED) or V(FAILED) for one that was run, and V(removed) for one that expired.
        - V(released) for the export of one that someone deleted.
        - V(error) if a status or a store could not be written.
      type: str
    export:
      description: The export's id in its store, or null.
      type: str
    message:
      description: The cause, or what was saved.
      type: str
table:
  description: The objects as lines of text, for people.
  returned: with RV(objects)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._images.custom_resource.reconcile import Reconciler
from ..module_utils._images.options import KUBERNETES_OPTIONS, REGISTRY_OPTIONS

_NAMES = {"type": "list", "elements": "str", "default": []}
_DESTINATION = {
    "base_path": {"type": "str", "required": True},
    "bucket": {"type": "str"},
    "endpoint": {"type": "str"},
    "ca_cert": {"type": "str"},
    "server_side_encryption": {"type": "str"},
    "kms_key_id": {"type": "str"},
    "use_role": {"type": "bool", "default": False},
    "role_arns": _NAMES,
    "tenants": _NAMES,
}
ARGUMENT_SPEC: dict[str, Any] = {
    "destinations": {"type": "list", "elements": "dict", "required": True, "options": _DESTINATION},
    "reach": {"type": "dict", "default": {}},
    "namespaces": _NAMES,
    "referrers": {"type": "bool", "default": True},
    "remove_newest_good": {"type": "bool", "default": False},
    **REGISTRY_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def reconcile(call: ModuleCall) -> dict[str, Any]:
    return Reconciler(unwrap_secrets(call.params, ARGUMENT_SPEC), call.check_mode, call.warn).run()


if __name__ == "__main__":
    run_module(reconcile, ARGUMENT_SPEC)
