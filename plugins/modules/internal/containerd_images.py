#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: containerd_images
short_description: List containerd's images, and import a batch of them
version_added: 0.1.0
description:
  - The part of M(boatyard.kube.image_load) that runs on the node. Its options may change in any release.
author: The boatyard.kube maintainers
attributes:
  check_mode:
    description: It lists the images, and imports none.
    support: partial
  diff_mode:
    description: RV(images) tells what changes.
    support: none
options:
  address:
    description: containerd's socket.
    type: str
    required: true
  snapshotter:
    description: The snapshotter to unpack into, if it is not containerd's default.
    type: str
  parcel:
    description: The images to import and pin, as JSON from M(boatyard.kube.internal.image_pack).
    type: str
  src:
    description: The file with the blobs of the images in O(parcel).
    type: path
"""

EXAMPLES = r"""
- name: Ask what containerd has
  boatyard.kube.internal.containerd_images:
    address: /run/containerd/containerd.sock
  register: node
"""

RETURN = r"""
holdings:
  description: The images and blobs that containerd has afterwards, as JSON.
  returned: success
  type: str
images:
  description: The outcome for each image of O(parcel).
  returned: success
  type: list
  elements: dict
"""

from dataclasses import asdict
from typing import Any

from ...module_utils._adapter import run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._images.load.batch import Batch
from ...module_utils._images.load.containerd import Containerd

ARGUMENT_SPEC: dict[str, Any] = {
    "address": {"type": "str", "required": True},
    "snapshotter": {"type": "str"},
    "parcel": {"type": "str"},
    "src": {"type": "path"},
}


def load(call: ModuleCall) -> dict[str, Any]:
    params, outcomes = call.params, []
    containerd = Containerd(params["address"], params["snapshotter"])
    if params["parcel"] and not call.check_mode:
        outcomes = containerd.load(codec.loads(Batch, params["parcel"]), params["src"])
    return {
        "changed": bool(params["parcel"]),
        "images": [asdict(outcome) for outcome in outcomes],
        "holdings": codec.dumps(containerd.content()),
    }


if __name__ == "__main__":
    run_module(load, ARGUMENT_SPEC)
