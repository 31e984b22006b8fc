#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: image_copy
short_description: Copy exports and backups to another store, or through an archive
version_added: 0.2.0
description:
  - Copies exports and backups from the store at O(base_path) to the store at O(to_base_path) or to the file
    O(to_archive), or imports the file O(from_archive) into the store at O(base_path). Give exactly one of the three.
  - Only blobs that the target lacks are sent, and each is hashed on its way. An export keeps its id, and shows in the
    target only when it is whole. A backup stays encrypted, so no passphrase is needed.
  - The source is only read, and no export is removed from the target. Pins are not copied.
  - The Kubernetes options serve only O(storage.s3.secret_name) and O(to_storage.s3.secret_name).
author: The boatyard.kube maintainers
requirements:
  - boto3 1.26 or newer, for S3
  - kubernetes 29 or newer, for O(storage.s3.secret_name)
extends_documentation_fragment:
  - boatyard.kube._images.store
  - boatyard.kube._images.aws
  - boatyard.kube._images.kubernetes
  - boatyard.kube._image_copy
attributes:
  check_mode:
    description: Returns what would be copied, checks the parts of O(from_archive), and writes nothing.
    support: full
  diff_mode:
    description: RV(exports) tells what changes.
    support: none
options:
  to_base_path:
    description: The folder of the store to copy to, on the task's host, or its prefix in the bucket.
    type: str
  to_archive:
    description:
      - The tar file to write, on the task's host. Its checksums go into a file of that name plus C(.sha256).
      - An earlier archive of that name is replaced, unless it is the same. Any other file is refused.
    type: str
  part_mib:
    description:
      - Write O(to_archive) in parts of this many MiB, with C(.part0001) and so on after its name.
      - FAT32 holds parts of V(4095). There can be 9999 parts.
    type: int
  since:
    description:
      - Ids of exports that the other side already has. O(to_archive) leaves their blobs out.
      - They must still be in the store at O(base_path).
    type: list
    elements: str
    default: []
  from_archive:
    description:
      - The archive to import, on the task's host, as O(to_archive) named it or as the path of one of its parts.
      - All its exports are imported. If a part is missing or damaged, it is named, and nothing is written.
    type: str
  exports:
    description: The ids of the exports and backups to copy. Without ids, O(names), O(kind) and O(select) choose.
    type: list
    elements: str
    default: []
  names:
    description: Copy only exports and backups of these names. Each must exist. The default is every name.
    type: list
    elements: str
    default: []
  kind:
    description: Copy backups, other exports, or both.
    type: str
    choices: [both, exports, backups]
    default: both
  select:
    description:
      - Which exports of each name to copy. Backups are chosen apart from other exports.
      - V(newest) is the newest good one, and also the very newest if that is C(FAILED).
    type: str
    choices: [newest, all]
    default: newest
  verify:
    description:
      - Also rehash the needed blobs that the target already has, and send the damaged ones again.
      - What is written is then read back too.
    type: bool
    default: false
  progress_file:
    description:
      - A path that does not exist yet, at which a line of progress is kept while the module runs.
      - Leave it unset to have the progress printed. Set it to watch a task that runs with C(async).
    type: path
"""

EXAMPLES = r"""
- name: Keep a copy of every export and backup in S3
  boatyard.kube.image_copy:
    base_path: /srv/backups/images
    select: all
    to_base_path: offsite
    to_storage:
      target: S3
      s3: {bucket: backups, region: eu-west-1}

- name: Write one export to an archive, in parts that fit on FAT32
  boatyard.kube.image_copy:
    base_path: /srv/backups/images
    exports: [20260301T020000123Z-5f3a9c1e]
    to_archive: /srv/transfer/march.tar
    part_mib: 4095

- name: Write what the newest exports add to that one
  boatyard.kube.image_copy:
    base_path: /srv/backups/images
    since: [20260301T020000123Z-5f3a9c1e]
    to_archive: /srv/transfer/april.tar

- name: Import both behind the air gap
  boatyard.kube.image_copy:
    base_path: /srv/imported/images
    from_archive: /srv/transfer/{{ item }}.tar
  loop: [march, april]
"""

RETURN = r"""
exports:
  description: The chosen exports and backups, newest first.
  returned: unless an option is refused
  type: list
  elements: dict
  contains:
    id:
      description: Its id, which is the same in every store.
      type: str
      sample: 20260301T020000123Z-5f3a9c1e
    name:
      description: The series that it belongs to.
      type: str
    is_backup:
      description: Whether it also holds a cluster's encrypted snapshot and secrets.
      type: bool
    progress:
      description: V(COMPLETED), or V(FAILED) if the export could not save an image.
      type: str
    size:
      description: Its bytes, including those that were not sent.
      type: int
    state:
      description: V(copied), V(present) if the target had it already, or V(failed).
      type: str
blobs_transferred:
  description: The number of blobs that arrived in the target.
  returned: with RV(exports)
  type: int
bytes_transferred:
  description: Their size.
  returned: with RV(exports)
  type: int
repaired:
  description: The digests of the target's damaged blobs that were sent again.
  returned: with RV(exports)
  type: list
  elements: str
files:
  description: The paths of the files to carry over. Empty without O(to_archive).
  returned: with RV(exports)
  type: list
  elements: str
table:
  description: The copy as lines of text. For people; its columns may change.
  returned: with RV(exports)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._images.merged_options import open_store
from ..module_utils._images.options import KUBERNETES_OPTIONS
from ..module_utils._images.progress import progress_in
from ..module_utils._images.registry.ecr import AWS_OPTIONS
from ..module_utils._store.copying.report import Report
from ..module_utils._store.copying.run import copy_exports, parse_request
from ..module_utils._store.options import STORE_OPTIONS

ARGUMENT_SPEC: dict[str, Any] = {
    "to_base_path": {"type": "str"},
    "to_storage": STORE_OPTIONS["storage"],
    "to_archive": {"type": "str"},
    "part_mib": {"type": "int"},
    "since": {"type": "list", "elements": "str", "default": []},
    "from_archive": {"type": "str"},
    "exports": {"type": "list", "elements": "str", "default": []},
    "names": {"type": "list", "elements": "str", "default": []},
    "kind": {"type": "str", "choices": ["both", "exports", "backups"], "default": "both"},
    "select": {"type": "str", "choices": ["newest", "all"], "default": "newest"},
    "verify": {"type": "bool", "default": False},
    "progress_file": {"type": "path"},
    "aws": {"type": "dict", "options": AWS_OPTIONS},
    **STORE_OPTIONS,
    **KUBERNETES_OPTIONS,
}


def copy(call: ModuleCall) -> dict[str, Any]:
    params = unwrap_secrets(call.params, ARGUMENT_SPEC)
    request = parse_request(params, lambda path, storage: open_store({**params, "base_path": path, "storage": storage}))
    report = Report()
    with progress_in(params["progress_file"], report.progress):
        return copy_exports(request, report, call.check_mode, call.warn)


if __name__ == "__main__":
    run_module(copy, ARGUMENT_SPEC)
