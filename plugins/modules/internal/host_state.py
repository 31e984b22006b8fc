from __future__ import annotations

DOCUMENTATION = """
module: host_state
short_description: Read a host and its variables for the preflight checks
description:
  - Changes nothing.
  - What it finds is kept during the run, for M(boatyard.kube.internal.preflight) and for the plans of other hosts.
options:
  optional:
    description: Whether a host that cannot be reached gives only a warning.
    type: bool
    default: false
  again:
    description: Check what an earlier task read, with the versions that have been chosen since. The host is not asked.
    type: bool
    default: false
  files:
    description: The files that flags name, as JSON. The controller computes it.
    type: str
    default: "[]"
  schedule:
    description: The schedule of etcd's snapshots, which the host's systemd checks. The controller computes it.
    type: str
    default: ""
  vip_url:
    description: The API's URL on its virtual address, which a control plane probes. The controller computes it.
    type: str
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:
"""

RETURN = """
reached:
  description: Whether the host was reached. Only an O(optional) host can return V(false).
  returned: success
  type: bool
runs:
  description: What the host runs, out of V(control_plane), V(etcd) and V(node).
  returned: when it was reached
  type: list
  elements: str
needed:
  description: The control planes and etcd members.
  returned: success
  type: list
  elements: str
left_out:
  description: The hosts of RV(needed) that are not in the play.
  returned: success
  type: list
  elements: str
"""

import json
from dataclasses import replace
from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._base import codec, paths
from ...module_utils._etcd import client as etcd
from ...module_utils._host.facts import gather
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._host.named_files import NamedFile, fault_of
from ...module_utils._k8s.client import Access
from ...module_utils._nodes import encapsulation_record, nodes, virtual_address
from ...module_utils._pki.shared_files import describe_shared_files, read_shared

ARGUMENT_SPEC = {
    **PLANNED_SPEC,
    "optional": {"type": "bool", "default": False},
    "again": {"type": "bool", "default": False},
    "files": {"type": "str", "default": "[]"},
    "schedule": {"type": "str", "default": ""},
    "vip_url": {"type": "str"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    access = codec.loads(Access, call.params["spec"])
    registered = nodes.addresses(access) if access else None
    shared_files = describe_shared_files(read_shared(paths.PKI))
    member = etcd.local()
    members = etcd.members_from([member.peer_url])
    cluster = {
        "pki": shared_files,
        "registered": registered or {},
        "lists_nodes": registered is not None,
        "encapsulation": encapsulation_record.final_choice(access) if registered is not None else "",
        "etcd": members,
        "etcd_healthy": member.is_healthy(),
        "etcd_credential_fault": etcd.credential_fault(),
    }
    if url := call.params["vip_url"]:
        cluster["vip"] = virtual_address.probe(replace(access, server=url))
    asked = (NamedFile(**file) for file in json.loads(call.params["files"]))
    files = [replace(file, fault=fault_of(file)) for file in asked]
    facts = gather(call.params["schedule"])
    return {"facts": codec.dumps(facts), "cluster": codec.dumps(cluster), "files": codec.dumps(files)}


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
