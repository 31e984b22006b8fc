#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: image_export_info
short_description: List and verify the exports in an image store
version_added: 0.1.0
description:
  - Reads the store alone, takes no lock and writes nothing, so read-only access is enough.
  - The Kubernetes options serve only O(storage.s3.secret_name).
author: The boatyard.kube maintainers
requirements:
  - boto3 1.26 or newer, for S3
  - kubernetes 29 or newer, for O(storage.s3.secret_name)
extends_documentation_fragment:
  - boatyard.kube._images.store
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: It changes nothing in any mode.
    support: full
  diff_mode:
    description: It changes nothing.
    support: none
options:
  name:
    description: List only the exports of this name.
    type: str
  verify:
    description:
      - Read and rehash every blob of the exports, and fail if one is damaged, naming the exports and images affected.
      - It also fails if a record or a pin cannot be read, or if there is no export.
    type: bool
    default: false
  max_age:
    description:
      - Fail if the last good run of a name is older than this, such as V(36h) or V(2d), or if a name never had one.
      - A run that found the same images as the one before it counts. A store without an export fails.
      - Backups and other exports of one name must each be recent. Give O(name) if the store has names that have ended.
    type: str
    version_added: 0.2.0
  include_images:
    description:
      - List the images of each export. O(verify) checks them either way.
      - Turn it off for a store with hundreds of exports, as Ansible takes seconds to pass on so large a result.
    type: bool
    default: true
    version_added: 0.2.0
  compact:
    description: Set by the action, to have each image sent to the controller only once. Never set it.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Check that every backup is whole
  boatyard.kube.image_export_info:
    base_path: production
    storage:
      target: S3
      s3: {bucket: backups, region: eu-west-1}
    verify: true
    max_age: 36h
"""

RETURN = r"""
exports:
  description: The exports, starting with the one that a run last wrote or confirmed.
  returned: if the store can be read
  type: list
  elements: dict
  contains:
    id:
      description: The id that names it to M(boatyard.kube.image_restore) and M(boatyard.kube.image_prune).
      type: str
      sample: 20260301T020000123Z-5f3a9c1e
    name:
      description: The series that it belongs to.
      type: str
    is_backup:
      description: Whether it also holds a cluster's encrypted snapshot and secrets.
      type: bool
    progress:
      description: V(COMPLETED), or V(FAILED) if an image could not be saved.
      type: str
    total_images:
      description: The number of images, saved or not.
      type: int
    completed_images:
      description: The number of saved images.
      type: int
    started_at:
      description: When it began, in UTC.
      type: str
    completed_at:
      description: When it ended, in UTC.
      type: str
    confirmed_at:
      description: When a later run last found the same images, in UTC, else null.
      type: str
    created_at:
      description: The time that was given to the export, else null.
      type: str
    job_annotations:
      description: The annotations that were given to the export.
      type: dict
    size:
      description: Its bytes, including those that it shares with other exports.
      type: int
    pinned_by:
      description: The owners whose pins keep it from being pruned.
      type: list
      elements: str
    intact:
      description: Whether all its blobs are whole. Null without O(verify).
      type: bool
    images:
      description: The C(reference), C(digest), C(size), C(referrers), C(used_by) and C(damaged_blobs) of each.
      returned: if O(include_images) is true
      type: list
      elements: dict
    failures:
      description: The C(reference), C(digest) and C(error) of each image that is not saved.
      type: list
      elements: dict
last_success:
  description: When the last good run of each name ended, in UTC. Null for a name that has only V(FAILED) exports.
  returned: with RV(exports)
  type: dict
  sample: {nightly: "2026-03-01T02:00:00Z"}
size:
  description: The bytes of these exports, with each blob counted once.
  returned: with RV(exports)
  type: int
pins:
  description: The id of the export that each owner has pinned.
  returned: with RV(exports)
  type: dict
damaged_blobs:
  description: What is wrong with each damaged blob, by digest. Empty without O(verify).
  returned: with RV(exports)
  type: dict
unreadable:
  description: A message for each record or pin that cannot be read.
  returned: with RV(exports)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base import values
from ..module_utils._base.errors import about
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._images.options import KUBERNETES_OPTIONS
from ..module_utils._store import compact_listing
from ..module_utils._store.options import STORE_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {
    "name": {"type": "str"},
    "verify": {"type": "bool", "default": False},
    "max_age": {"type": "str"},
    "include_images": {"type": "bool", "default": True},
    "compact": {"type": "bool", "default": False},
    **STORE_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def describe(call: ModuleCall) -> dict[str, Any]:
    # The action imports this file for ARGUMENT_SPEC, and Ansible compiles all its imports anew for each task.
    from ..module_utils._images.merged_options import open_store
    from ..module_utils._store.catalog import list_exports

    params = unwrap_secrets(call.params, ARGUMENT_SPEC)
    with about("max_age"):
        max_age = None if values.is_unset(params["max_age"]) else values.duration(params["max_age"])
    with_images = params["include_images"]
    result = list_exports(open_store(params), params["name"], params["verify"], call.warn, max_age, with_images)
    return compact_listing.compacted(result) if with_images and params["compact"] else result


if __name__ == "__main__":
    run_module(describe, ARGUMENT_SPEC)
