#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: image_export
short_description: Back up the container images of a Kubernetes cluster
version_added: 0.1.0
description:
  - Finds the images that a cluster uses and copies them from their registries into a store, with all platforms and
    with their digests unchanged. For a tag that Pods run, it saves the digest that they run.
  - The store is an OCI image layout that all exports share, so only what it lacks is transferred.
  - If the images equal those of the newest good export of that O(name), nothing is changed.
  - An image that cannot be copied fails the task once all the others are saved.
author: The boatyard.kube maintainers
requirements:
  - urllib3 1.26 or newer
  - kubernetes 29 or newer, for O(discover) and O(image_pull_secrets)
extends_documentation_fragment:
  - boatyard.kube._images.store
  - boatyard.kube._images.registry
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: Reads the cluster and the manifests, confirms that the missing layers exist, and writes nothing.
    support: full
  diff_mode:
    description: RV(export.images[].state) tells what changes.
    support: none
options:
  name:
    description: The series that this export belongs to. Give each cluster or selection in a store its own.
    type: str
    default: cluster
  discover:
    description:
      - Find images in Pods, Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers, Jobs and
        CronJobs. If false, only O(additional_images) are exported.
    type: bool
    default: true
  namespaces:
    description: Look only in these namespaces. Rights in them are then enough.
    type: list
    elements: str
    default: []
  excluded_namespaces:
    description: Ignore uses in these namespaces. Wins over O(namespaces).
    type: list
    elements: str
    default: []
  includes:
    description:
      - Keep only images whose name contains one of these texts, in any case.
      - The name is taken as the workload spells it, without its tag and digest.
    type: list
    elements: str
    default: []
  excludes:
    description: Leave out images whose name contains one of these texts. Wins over O(includes).
    type: list
    elements: str
    default: []
  additional_images:
    description: More images to export. No filter applies to them.
    type: list
    elements: str
    default: []
  image_pull_secrets:
    description:
      - Pull secrets to try for every image, beside those of the workloads that use it and of their service accounts.
      - Each is C(name), C(namespace/name), or a dictionary with C(name) and C(namespace). The default namespace is
        that of the kubeconfig's context.
    type: list
    elements: raw
    default: []
  referrers:
    description: Also save what is attached to the images, such as signatures, attestations and SBOMs.
    type: bool
    default: true
  max_concurrent_jobs:
    description: How many images are copied at once, from 1 to 100. Each adds three parallel downloads, up to 100.
    type: int
    default: 5
"""

EXAMPLES = r"""
- name: Back up every image of the cluster in the default kubeconfig
  boatyard.kube.image_export:
    base_path: ~/backups/images

- name: Back up two namespaces, with a private registry and a mirror
  boatyard.kube.image_export:
    name: shop
    base_path: /srv/backups/images
    namespaces: [shop, payments]
    excludes: [debug]
    registries:
      - host: registry.example.com
        ca_cert: /etc/ssl/example-ca.pem
        username: backup
        password: "{{ registry_password }}"
      - host: docker.io
        mirror: https://registry.example.com/hub

- name: Back up a list of images, with no cluster
  boatyard.kube.image_export:
    name: tools
    base_path: /srv/backups/images
    discover: false
    additional_images:
      - registry.example.com/tools/debug:1.4
"""

RETURN = r"""
export:
  description: The export that was written, or the existing one that equals it. In check mode, what a run would give.
  returned: success, or when single images failed
  type: dict
  contains:
    id:
      description: Its id in the store. Null in check mode, unless the export exists.
      type: str
      sample: 20260301T020000123Z-5f3a9c1e
    name:
      description: Its O(name).
      type: str
    progress:
      description: V(COMPLETED) if every image is saved, else V(FAILED).
      type: str
    total_images:
      description: The number of images, failed ones included.
      type: int
    completed_images:
      description: The number of saved images.
      type: int
    completed_at:
      description: When it was committed, by the store's clock. Null when the id is.
      type: str
      sample: "2026-03-01T02:00:00Z"
    size:
      description: The bytes that it needs in the store, with each blob counted once.
      type: int
    bytes_transferred:
      description: The bytes that this run added to the store.
      type: int
    images:
      description: Sorted by reference. A tag that runs as several digests is listed once for each.
      type: list
      elements: dict
      contains:
        reference:
          description: The fully qualified name.
          type: str
          sample: docker.io/library/nginx:1.27
        digest:
          description: The digest of its manifest or index. Null if it failed before that was known.
          type: str
        state:
          description:
            - V(fetched) if a part of it was transferred, V(present) if the store had all of it, or V(failed).
            - V(kept) if its registry no longer serves it and it comes from an earlier export.
          type: str
        size:
          description: Its bytes, with all platforms and referrers.
          type: int
        referrers:
          description: The digests of the manifests that are attached to it.
          type: list
          elements: str
        used_by:
          description: The C(namespace), C(kind) and C(name) of each workload. A Pod counts as its controller.
          type: list
          elements: dict
        error:
          description: Why it failed, else null.
          type: str
table:
  description: The export as lines of text. For people; its columns may change.
  returned: with RV(export)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import Call, run_module
from ..module_utils._images.export import export_images
from ..module_utils._images.options import KUBERNETES_OPTIONS, REGISTRY_OPTIONS, STORE_OPTIONS
from ..module_utils._images.request import parse_request
from ..module_utils._images.sealing import unseal

ARGUMENT_SPEC: dict[str, Any] = {
    "name": {"type": "str", "default": "cluster"},
    "discover": {"type": "bool", "default": True},
    "namespaces": {"type": "list", "elements": "str", "default": []},
    "excluded_namespaces": {"type": "list", "elements": "str", "default": []},
    "includes": {"type": "list", "elements": "str", "default": []},
    "excludes": {"type": "list", "elements": "str", "default": []},
    "additional_images": {"type": "list", "elements": "str", "default": []},
    "image_pull_secrets": {"type": "list", "elements": "raw", "default": [], "no_log": False},
    "referrers": {"type": "bool", "default": True},
    "max_concurrent_jobs": {"type": "int", "default": 5},
    **STORE_OPTIONS,
    **REGISTRY_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def export(call: Call) -> dict[str, Any]:
    request = parse_request(unseal(call.params, ARGUMENT_SPEC))
    return export_images(request, call.check_mode, call.warn).result()


def main() -> None:
    run_module(export, ARGUMENT_SPEC)


if __name__ == "__main__":
    main()
