#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: image_load
short_description: Load an export's images into a node's containerd
version_added: 0.1.0
description:
  - Gives the task's host the images of an export, for its platform, so that the kubelet finds them under their
    original tags and digests. They are pinned, so that its garbage collection keeps them.
  - The store is read on O(store_host), and only what the node lacks is sent, over Ansible's own connections.
  - An image that cannot be loaded fails the task once all the others are.
author: The boatyard.kube maintainers
requirements:
  - containerd 1.7 or newer, with C(ctr), on the node
  - boto3 on O(store_host), for S3
extends_documentation_fragment:
  - boatyard.kube._images.export
  - boatyard.kube._images.aws
  - boatyard.kube._images.store
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: Asks containerd what it lacks, confirms that the store has that, and sends nothing.
    support: full
  diff_mode:
    description: RV(images[].state) tells what changes.
    support: none
options:
  store_host:
    description:
      - The inventory host that reads the store. Paths and environment variables of the store's options are its own.
      - It is reached with its own inventory variables; those of the play and the task do not apply to it.
    type: str
    default: localhost
  store_become:
    description: Read the store with privilege escalation to root.
    type: bool
    default: false
  address:
    description: The path of containerd's socket on the node.
    type: str
    default: /run/containerd/containerd.sock
  snapshotter:
    description: The snapshotter that the kubelet's containers use, if it is not containerd's default.
    type: str
  parcel_mib:
    description: How many MiB are sent in one batch. A batch is larger only if the node lacks more of a single image.
    type: int
    default: 512
  includes:
    version_added: 0.2.0
    description:
      - Restore only the images that match one of these texts. No other image's tag is touched.
      - A text matches every image whose name, with its host, contains it.
      - With a tag or a digest, as in V(shop/web:1), it matches only that image. A digest alone sets no tag.
    type: list
    elements: str
    default: []
  excludes:
    version_added: 0.2.0
    description: Leave out the images that match one of these texts, even if they match O(includes).
    type: list
    elements: str
    default: []
  platforms:
    version_added: 0.2.0
    description:
      - Load only these platforms, each as C(os/architecture[/variant]). The default is all.
      - A node gets no platform but its own. An image that it would run as one that is not listed is skipped.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Load the newest good export from a folder on the controller
  boatyard.kube.image_load:
    base_path: ~/backups/images
  become: true

- name: Load from a folder on another host
  boatyard.kube.image_load:
    base_path: /srv/backups/images
    store_host: backup1
    name: shop
  become: true
"""

RETURN = r"""
export:
  description: The C(id), C(name), C(progress) and C(completed_at) of the export that was loaded.
  returned: success, or when single images failed
  type: dict
images:
  description: The images, in the order of the export's record.
  returned: with RV(export)
  type: list
  elements: dict
  contains:
    reference:
      description: Its original name.
      type: str
    target:
      description: Its name in containerd, with its tag or, if it holds none, its digest.
      type: str
    digest:
      description: The digest of its manifest or index.
      type: str
    source_digest:
      description: The digest that it was saved with, if the restore had to rewrite its index, else null.
      type: str
    state:
      description: V(loaded), also if it was only pinned; V(present); V(skipped) if the node cannot run it; V(failed).
      type: str
    error:
      description: Why it was skipped or failed, else null.
      type: str
total_images:
  description: The number of images that the export saved and the filters chose.
  returned: with RV(export)
  type: int
restored_images:
  description: The number of them that the node now has.
  returned: with RV(export)
  type: int
bytes_transferred:
  description: The bytes that were sent to the node.
  returned: with RV(export)
  type: int
table:
  description: The images as lines of text. For people; its columns may change.
  returned: with RV(export)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._images.options import KUBERNETES_OPTIONS
from ..module_utils._images.restore.part import PART_OPTIONS
from ..module_utils._images.restore.source import EXPORT_OPTIONS
from ..module_utils._store.options import STORE_OPTIONS

# The action plugin of this name does the work. It passes the other options on to image_pack.
OWN_OPTIONS: dict[str, Any] = {
    "store_host": {"type": "str", "default": "localhost"},
    "store_become": {"type": "bool", "default": False},
    "address": {"type": "str", "default": "/run/containerd/containerd.sock"},
    "snapshotter": {"type": "str"},
    "parcel_mib": {"type": "int", "default": 512},
}
ARGUMENT_SPEC: dict[str, Any] = {**OWN_OPTIONS, **EXPORT_OPTIONS, **PART_OPTIONS, **STORE_OPTIONS, **KUBERNETES_OPTIONS}
