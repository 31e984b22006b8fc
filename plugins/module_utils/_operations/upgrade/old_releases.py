"""Removes the releases that are older than the previous one, unless something still uses them."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from ..._base import paths
from ..._base.errors import InvalidInput
from ..._base.versions import Version, version
from ..._host import files
from ..._host.files import Changes

# A container that outlives an upgrade, such as a DaemonSet's, keeps using the runc and the shim that its bundle names.
_BUNDLES = "/run/containerd/io.containerd.runtime.v2.task/*/*"
_REFERRERS = (f"{paths.STATE}/components/*.json", f"{_BUNDLES}/options.json", f"{_BUNDLES}/shim-binary-path")


def prune(present: Collection[str], changes: Changes) -> None:
    """`present` names the release folders that the plan uses."""
    with changes.locking(paths.STATE):
        old = outdated(glob.glob(f"{paths.RELEASES}/*/*"), present)
        for folder in sorted(old - _in_use()) if old else ():
            if not os.path.islink(folder) and not any(os.path.ismount(inner) for inner, _, _ in os.walk(folder)):
                changes.act(f"remove {folder}", partial(shutil.rmtree, folder))


def outdated(installed: Iterable[str], present: Collection[str]) -> set[str]:
    releases, found = _releases(installed), set()
    for current, release in _releases(present).items():
        siblings = {
            path: other for path, other in releases.items() if os.path.dirname(path) == os.path.dirname(current)
        }
        previous = max((other for other in siblings.values() if other < release), default=None)
        found |= {path for path, other in siblings.items() if previous and other < previous}
    return found.difference(present)


def _releases(folders: Iterable[str]) -> dict[str, Version]:
    found = {}
    for folder in folders:
        with suppress(InvalidInput):
            found[folder] = version(os.path.basename(folder))._replace(suffix="")
    return found


def _in_use() -> set[str]:
    mentions = [files.read(path) or "" for pattern in _REFERRERS for path in glob.glob(pattern)]
    for link in glob.glob("/proc/[0-9]*/exe"):
        with suppress(OSError):
            mentions.append(os.readlink(link))
    return set(re.findall(rf"({paths.RELEASES}/[\w-]+/[\w.+-]+)/", "\n".join(mentions)))
