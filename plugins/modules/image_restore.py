#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: image_restore
short_description: Push an export's images to a registry
version_added: 0.1.0
description:
  - Pushes the images of an export with all their platforms, referrers and tags, and with their digests unchanged.
  - If the registry refuses an index for a part that the export lacks, it gets one without that part, with a warning.
  - Skips what the registry has. A blob is uploaded once, and mounted into the other repositories that need it.
  - An image that cannot be pushed fails the task once all the others are.
  - It only reads the store. To load images into nodes, see M(boatyard.kube.image_load).
author: The boatyard.kube maintainers
requirements:
  - urllib3 1.26 or newer
  - boto3, for S3 and ECR
extends_documentation_fragment:
  - boatyard.kube._images.export
  - boatyard.kube._images.aws
  - boatyard.kube._images.store
  - boatyard.kube._images.registry
  - boatyard.kube._images.transfer
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: Asks the registry what it lacks, confirms that the store has that, and pushes nothing.
    support: full
  diff_mode:
    description: RV(images[].state) tells what changes.
    support: none
options:
  registry:
    description:
      - The target, as C([https://]host[:port][/prefix]). Its TLS settings and login come from O(registries).
    type: str
    required: true
  layout:
    description:
      - How the images are named in the target.
      - With V(path), C(quay.io/team/app) becomes C(PREFIX/team/app). If two source registries would give one tag
        different images, nothing is pushed.
      - With V(host), it becomes C(PREFIX/quay.io/team/app). A colon in the host becomes an underscore.
    type: str
    default: path
    choices: [path, host]
  max_concurrent_jobs:
    description: How many images are pushed at once, from 1 to 100. Each adds three parallel uploads, up to 100.
    type: int
    default: 5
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
      - Restore only these platforms, each as C(os/architecture[/variant]). The default is all.
      - In a registry, an index that has others too gets a new digest, unless workloads name it by digest.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Refill a registry from the newest good export
  boatyard.kube.image_restore:
    base_path: /srv/backups/images
    name: shop
    registry: registry.example.com
    registries:
      - host: registry.example.com
        ca_cert: /etc/ssl/example-ca.pem
        username: restore
        password: "{{ registry_password }}"

- name: Push from S3, with a folder for each source registry
  boatyard.kube.image_restore:
    base_path: /images
    storage:
      target: S3
      s3: {bucket: backups, region: eu-west-1}
    name: release
    registry: registry.example.com/rescue
    layout: host
"""

RETURN = r"""
export:
  description: The C(id), C(name), C(progress) and C(completed_at) of the export that was restored.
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
      sample: docker.io/library/nginx:1.27
    target:
      description: Its name in the registry, with its tag or, if it holds none, its digest.
      type: str
      sample: registry.example.com/library/nginx:1.27
    digest:
      description: The digest of its manifest or index.
      type: str
    source_digest:
      description: The digest that it was saved with, if the restore had to rewrite its index, else null.
      type: str
    state:
      description: V(pushed) if the registry lacked any of it, V(present) or V(failed).
      type: str
    error:
      description: Why it failed, else null.
      type: str
total_images:
  description: The number of images that the export saved and the filters chose.
  returned: with RV(export)
  type: int
restored_images:
  description: The number of images that the registry now has.
  returned: with RV(export)
  type: int
bytes_transferred:
  description: The bytes that were uploaded. Check mode expects the registry to mount blobs.
  returned: with RV(export)
  type: int
table:
  description: The images as lines of text. For people; its columns may change.
  returned: with RV(export)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._images.options import KUBERNETES_OPTIONS, REGISTRY_OPTIONS
from ..module_utils._images.restore.naming import LAYOUTS
from ..module_utils._images.restore.part import PART_OPTIONS
from ..module_utils._images.restore.source import EXPORT_OPTIONS
from ..module_utils._images.restore.to_registry import restore_to_registry
from ..module_utils._store.options import STORE_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {
    "registry": {"type": "str", "required": True},
    "layout": {"type": "str", "default": "path", "choices": list(LAYOUTS)},
    "max_concurrent_jobs": {"type": "int", "default": 5},
    "docker_config": {"type": "raw", "no_log": True},
    "progress_file": {"type": "path"},
    **EXPORT_OPTIONS,
    **PART_OPTIONS,
    **STORE_OPTIONS,
    **REGISTRY_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def restore(call: ModuleCall) -> dict[str, Any]:
    return restore_to_registry(unwrap_secrets(call.params, ARGUMENT_SPEC), call.check_mode, call.warn)


if __name__ == "__main__":
    run_module(restore, ARGUMENT_SPEC)
