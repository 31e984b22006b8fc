#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: containerd_export
short_description: Write some of containerd's images to an archive
version_added: 0.2.0
description:
  - The part of M(boatyard.kube.image_export) that runs on a node. Its options may change in any release.
author: The boatyard.kube maintainers
attributes:
  check_mode:
    description: It writes the archive too, which is a temporary file.
    support: full
  diff_mode:
    description: It changes nothing.
    support: none
options:
  address:
    description: containerd's socket.
    type: str
    required: true
  question:
    description: The images to look for, as JSON.
    type: str
    required: true
  dest:
    description: The archive to write.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Save an imported image
  boatyard.kube.internal.containerd_export:
    address: /run/containerd/containerd.sock
    question: "{{ {'missing': [{'reference': 'docker.io/library/app:1'}], 'known': []} | to_json }}"
    dest: /tmp/images.tar
"""

RETURN = r"""
answer:
  description: The images that were found and the blobs of the archive, as JSON.
  returned: success
  type: str
"""

from typing import Any

from ...module_utils._adapter import run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._images.archives.node import NodeImages
from ...module_utils._images.archives.node_messages import NodeQuestion

ARGUMENT_SPEC: dict[str, Any] = {
    "address": {"type": "str", "required": True},
    "question": {"type": "str", "required": True},
    "dest": {"type": "path", "required": True},
}


def save(call: ModuleCall) -> dict[str, Any]:
    question = codec.loads(NodeQuestion, call.params["question"])
    answer = NodeImages(call.params["address"]).save(question.missing, set(question.known), call.params["dest"])
    return {"changed": False, "answer": codec.dumps(answer)}


if __name__ == "__main__":
    run_module(save, ARGUMENT_SPEC)
