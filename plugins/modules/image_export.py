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
  - O(retention) and O(ttl_days_after_finished) are applied afterwards, also if nothing changed or images failed.
  - A task that takes more than a few seconds prints its progress.
author: The boatyard.kube maintainers
requirements:
  - urllib3 1.26 or newer
  - kubernetes 29 or newer, for O(discover), O(image_pull_secrets) and O(jobs)
  - boto3, for S3 and ECR
  - PyYAML, for O(manifests), O(charts) and a O(definition) given as text
  - Helm, for O(charts); kustomize or kubectl, for a Kustomization in O(manifests)
extends_documentation_fragment:
  - boatyard.kube._images.store
  - boatyard.kube._images.retention
  - boatyard.kube._images.registry
  - boatyard.kube._images.transfer
  - boatyard.kube._images.aws
  - boatyard.kube._images.kubernetes
attributes:
  check_mode:
    description: Confirms that the missing layers exist, lists what would be fetched and removed, and writes nothing.
    support: full
  diff_mode:
    description: RV(export.images[].state) tells what changes.
    support: none
options:
  definition:
    description:
      - A ClusterImageExport, as a dictionary or as YAML text, in place of the options that its C(spec) has.
      - Options beside it add to it. One that contradicts it is an error.
      - Without it, O(base_path) is required.
    type: raw
  base_path:
    description:
      - The folder of the store on the task's host, or its prefix in the bucket.
      - On the controller, a relative path starts at the folder in which Ansible was started.
    type: str
    required: false
  name:
    description:
      - The series that this export belongs to. Give each cluster or selection in a store its own.
      - The default is V(cluster), unless O(definition) gives a name.
    type: str
  created_at:
    description: An RFC 3339 time to note in the record. Retention and TTL do not use it.
    type: str
  job_annotations:
    description:
      - Texts to note in the record. A change in them alone makes no new export.
      - With O(jobs), they are also the annotations of the Jobs and their pods.
    type: dict
  discover:
    description:
      - Find images in Pods, Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers, Jobs and
        CronJobs. If false, only O(manifests), O(charts), O(archives) and O(additional_images) are exported.
    type: bool
    default: true
  referenced_images:
    description:
      - What to do with names that only custom resources, ConfigMaps, arguments or environment variables have.
      - V(fields) saves those in a field called C(image), and lists the less certain ones in a warning. V(all) saves
        both kinds. V(none) looks for neither.
      - Such a name that turns out to be no image gives a warning, as does a resource that may not be listed.
    type: str
    choices: [fields, all, none]
    default: fields
    version_added: 0.2.0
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
      - An empty entry matches every image.
    type: list
    elements: str
    default: []
  excludes:
    description:
      - Leave out images whose name contains one of these texts. Wins over O(includes).
      - An empty entry beside others is an error.
    type: list
    elements: str
    default: []
  additional_images:
    description:
      - More images to export. No filter applies to them.
      - An entry may be the text of a whole list, with blank lines and comments after C(#).
    type: list
    elements: str
    default: []
  archives:
    description:
      - Archives of C(docker save) and OCI archives or layouts on the task's host, whose images are exported too. No
        filter applies to them, and no registry is asked for them.
      - Each is a path, or a dictionary with C(path) and the C(name) for an image that has none in the archive.
    type: list
    elements: raw
    default: []
    version_added: 0.2.0
  use_nodes:
    description:
      - Take an image from the containerd of the O(nodes) if no registry, archive or earlier export has it.
      - They are contacted only then, one after another. A task with C(async) does not use them.
    type: bool
    default: true
    version_added: 0.2.0
  nodes:
    description: Inventory hosts. By default those of the groups C(kube_node) and C(kube_control_plane).
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  nodes_become:
    description: Become root on the O(nodes).
    type: bool
    default: true
    version_added: 0.2.0
  containerd_address:
    description: containerd's socket on the O(nodes).
    type: str
    default: /run/containerd/containerd.sock
    version_added: 0.2.0
  from_nodes:
    description: Set by the action for O(nodes). Never set it; its form is private.
    type: str
    version_added: 0.2.0
  manifests:
    description:
      - YAML or JSON files on the task's host, or folders of them, whose workloads' images are exported too.
      - The filters apply. An object that names no namespace counts as in C(default).
      - A folder with a Kustomization is rendered, unless another one that is found includes it. A Helm chart is
        refused; name it in O(charts).
    type: list
    elements: str
    default: []
  kustomize:
    description: The path of kustomize or of kubectl on the task's host. By default either is taken from E(PATH).
    type: str
    version_added: 0.2.0
  charts:
    description:
      - Helm charts whose images are exported too, as C(helm template) renders them, with hooks and without tests.
      - The filters apply.
    type: list
    elements: dict
    default: []
    version_added: 0.2.0
    suboptions:
      chart:
        description: A folder or an archive on the task's host, an C(oci://) reference, or a name in O(charts[].repo).
        type: str
        required: true
      name:
        description: The name of the release. The default is V(release).
        type: str
      repo:
        description: The URL of a chart repository, or an C(oci://) prefix.
        type: str
      version:
        description: The version to take from a repository or registry. By default the newest.
        type: str
      namespace:
        description: The namespace of the release.
        type: str
        default: default
      values:
        description: A dictionary or YAML text, laid over O(charts[].values_files).
        type: raw
      values_files:
        description: Files of values on the task's host. A later one wins.
        type: list
        elements: str
        default: []
      kube_version:
        description: The version of Kubernetes to render for. By default the one that Helm was built with.
        type: str
      username:
        description: The login at the repository or registry.
        type: str
      password:
        description: The password of O(charts[].username).
        type: str
      ca_cert:
        description: Its CA, as PEM text or a path on the task's host.
        type: str
      validate_certs:
        description: Verify its certificate.
        type: bool
        default: true
      plain_http:
        description: Reach an OCI registry with http.
        type: bool
        default: false
  helm:
    description: The path of Helm on the task's host. By default it is taken from E(PATH).
    type: str
    version_added: 0.2.0
  platforms:
    description:
      - Save only these platforms, each C(os/architecture[/variant]). By default all are saved.
      - An index that loses entries gets B(a new digest), to which the signatures of the old one do not apply. Each
        platform's own manifest keeps its digest and its signatures.
      - An image that is named by digest is saved whole, since nothing could pull it otherwise.
    type: list
    elements: str
    default: []
  verify:
    description: Rehash every blob in the store first, and fetch again the damaged ones that this export needs.
    type: bool
    default: false
  backup:
    description: Set by M(boatyard.kube.internal.backup). Never set it; its form is private.
    type: str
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
    description:
      - How many images are copied at once, from 1 to 100. Each adds three parallel downloads, up to 100.
      - With O(jobs), how many Jobs run at once. Each copies five images at once.
      - The default is V(5), unless O(definition) gives a number.
    type: int
  jobs:
    description:
      - Have Kubernetes Jobs do the copying, in place of the task's host. The store must be in S3.
      - The task still finds the images, holds the store's lock and writes the one record. It removes the Jobs and
        their Secrets when it ends.
      - Check mode makes no Job, and asks the registries from the task's host.
    type: dict
    suboptions:
      image:
        description: An image built from C(roles/export_images/files/Containerfile) of this very release.
        type: str
        required: true
      namespace:
        description: Where the Jobs run. It must exist. The default is that of the kubeconfig's context.
        type: str
      service_account:
        description: The pods' service account, which needs no rights in the cluster. By default, the namespace's.
        type: str
      image_pull_secrets:
        description: Secrets in O(jobs.namespace) with which nodes pull O(jobs.image).
        type: list
        elements: str
      image_pull_policy:
        description: When nodes pull O(jobs.image). The default is that of Kubernetes.
        type: str
        choices: [Always, IfNotPresent, Never]
      resources:
        description: The container's C(requests) and C(limits). By default it requests 100m of CPU and 256Mi.
        type: dict
      node_selector:
        description: Labels that the pods' nodes must have.
        type: dict
      tolerations:
        description: The pods' tolerations, as Kubernetes spells them.
        type: list
        elements: dict
      priority_class:
        description: The name of the pods' PriorityClass.
        type: str
      labels:
        description: More labels for the Jobs, their pods and their Secrets.
        type: dict
      environment:
        description: A dictionary of variables for the workers, such as E(HTTPS_PROXY). They travel in the Secret.
        type: raw
      timeout:
        description: How long one Job may take, with its waiting and its retries.
        type: str
        default: 6h
      start_timeout:
        description: How long to wait while no worker runs, as for a free node or a slow pull.
        type: str
        default: 5m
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

- name: Back up one platform of a release's images to S3, and keep the last seven exports
  boatyard.kube.image_export:
    name: release
    base_path: images
    storage:
      target: S3
      s3: {bucket: backups, region: eu-west-1, use_role: true}
    retention: {max_successful: 7}
    discover: false
    manifests: [deploy/]
    platforms: [linux/amd64]

- name: Have ten Jobs in the cluster do the copying
  boatyard.kube.image_export:
    base_path: images
    storage:
      target: S3
      s3: {bucket: backups, region: eu-west-1, secret_name: image-export/s3}
    max_concurrent_jobs: 10
    jobs:
      image: registry.example.com/boatyard/export-worker:0.2.0
      namespace: image-export-jobs
      service_account: worker

- name: Run a ClusterImageExport from a file
  boatyard.kube.image_export:
    definition: "{{ lookup('ansible.builtin.file', 'nightly.yaml') }}"
"""

RETURN = r"""
export:
  description: The export that was written, or the existing one that equals it. In check mode, what a run would give.
  returned: success, or when single images failed
  type: dict
  contains:
    id:
      description: The export's id in the store. Null in check mode, unless the export exists.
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
    created_at:
      description: The O(created_at) in its record, in UTC, or null.
      type: str
    job_annotations:
      description: The O(job_annotations) in its record.
      type: dict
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
        source_digest:
          description: The digest in the registry, if O(platforms) gave the image another; else null.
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
repaired:
  description: The digests of the damaged blobs that O(verify) fetched again, or in check mode would.
  returned: with RV(export)
  type: list
  elements: str
removed:
  description: The ids of the exports that O(retention) and O(ttl_days_after_finished) removed, newest first.
  returned: with RV(export)
  type: list
  elements: str
spared:
  description: The C(id) of each export that was due for removal and stays, with the C(reason).
  returned: with RV(export)
  type: list
  elements: dict
blobs_freed:
  description: The number of blobs that were removed because no export needs them.
  returned: with RV(export)
  type: int
bytes_freed:
  description: Their size, without RV(bytes_retained).
  returned: with RV(export)
  type: int
bytes_retained:
  description: The size of the removed blobs that a versioned bucket keeps as old versions.
  returned: with RV(export)
  type: int
uploads_discarded:
  description: The number of unfinished uploads that were removed.
  returned: with RV(export)
  type: int
table:
  description: The export as lines of text. For people; its columns may change.
  returned: with RV(export)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._images.cluster.charts import CHART_OPTIONS
from ..module_utils._images.jobs.settings import JOBS_OPTIONS
from ..module_utils._images.options import KUBERNETES_OPTIONS, REGISTRY_OPTIONS
from ..module_utils._images.registry.ecr import AWS_OPTIONS
from ..module_utils._store.options import STORE_OPTIONS
from ..module_utils._store.retention import RETENTION_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {
    **STORE_OPTIONS,
    **RETENTION_OPTIONS,
    # The options that a definition always sets are not required and have no default, so that a contradiction shows.
    "definition": {"type": "raw", "no_log": True},
    "base_path": {"type": "str"},
    "name": {"type": "str"},
    "max_concurrent_jobs": {"type": "int"},
    "created_at": {"type": "str"},
    "job_annotations": {"type": "dict"},
    "discover": {"type": "bool", "default": True},
    "namespaces": {"type": "list", "elements": "str", "default": []},
    "excluded_namespaces": {"type": "list", "elements": "str", "default": []},
    "includes": {"type": "list", "elements": "str", "default": []},
    "excludes": {"type": "list", "elements": "str", "default": []},
    "additional_images": {"type": "list", "elements": "str", "default": []},
    "image_pull_secrets": {"type": "list", "elements": "raw", "default": [], "no_log": False},
    "referrers": {"type": "bool", "default": True},
    "manifests": {"type": "list", "elements": "str", "default": []},
    "referenced_images": {"type": "str", "choices": ["fields", "all", "none"], "default": "fields"},
    "archives": {"type": "list", "elements": "raw", "default": []},
    "use_nodes": {"type": "bool", "default": True},
    "nodes": {"type": "list", "elements": "str", "default": []},
    "nodes_become": {"type": "bool", "default": True},
    "containerd_address": {"type": "str", "default": "/run/containerd/containerd.sock"},
    "from_nodes": {"type": "str"},
    "kustomize": {"type": "str"},
    "charts": {"type": "list", "elements": "dict", "default": [], "options": CHART_OPTIONS},
    "helm": {"type": "str"},
    "platforms": {"type": "list", "elements": "str", "default": []},
    "verify": {"type": "bool", "default": False},
    "docker_config": {"type": "raw", "no_log": True},
    "aws": {"type": "dict", "options": AWS_OPTIONS},
    "jobs": {"type": "dict", "options": JOBS_OPTIONS},
    "backup": {"type": "str"},
    "progress_file": {"type": "path"},
    **REGISTRY_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def export(call: ModuleCall) -> dict[str, Any]:
    # The action imports this file for ARGUMENT_SPEC, and Ansible compiles all its imports anew for each task.
    from ..module_utils._images.export.request import parse_request
    from ..module_utils._images.export.run import export_images
    from ..module_utils._operations.backup import snapshot_file

    request = parse_request(unwrap_secrets(call.params, ARGUMENT_SPEC))
    if request.attachment:
        snapshot_file.remove_abandoned(request.attachment.path)
    return export_images(request, call.check_mode, call.warn).result()


if __name__ == "__main__":
    run_module(export, ARGUMENT_SPEC)
