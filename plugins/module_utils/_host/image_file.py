"""Takes a program out of a container image, with the host's containerd."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field

from .._base.errors import Failure
from . import commands, files
from .files import Changes

# The kubelet's garbage collection does not see images in this containerd namespace.
_NAMESPACE = "boatyard"
_MOUNT_POINT = "/run/boatyard-image"


@dataclass(frozen=True)
class ImageFile:
    ctr: str
    # This folder holds containerd's registry settings.
    hosts_dir: str
    image: str
    source: str
    path: str
    proxy_environment: dict[str, str] = field(default_factory=dict)


def extract(wanted: ImageFile, changes: Changes) -> None:
    if not os.path.exists(wanted.path):
        changes.act(f"install {wanted.source} of {wanted.image}", lambda: _extract(wanted))


def _extract(wanted: ImageFile) -> None:
    images = (wanted.ctr, "--namespace", _NAMESPACE, "images")
    # Only a local pull uses the proxy that is given to ctr.
    local = ["--local"] if "--local" in commands.run(*images, "pull", "--help") else []
    pull = (*images, "pull", *local, "--hosts-dir", wanted.hosts_dir, wanted.image)
    commands.run(*pull, env=wanted.proxy_environment, timeout=1800)
    unmount = (*images, "unmount", "--rm", _MOUNT_POINT)
    # A killed run may have left it mounted.
    commands.attempt(*unmount)
    files.make_folders(_MOUNT_POINT)
    try:
        commands.run(*images, "mount", wanted.image, _MOUNT_POINT, timeout=600)
        source = os.path.realpath(_MOUNT_POINT + wanted.source)
        if not source.startswith(f"{_MOUNT_POINT}/") or not os.path.isfile(source):
            raise Failure(f"the image {wanted.image} has no file {wanted.source}")
        with open(source, "rb") as content, files.replacing(wanted.path, 0o755) as program:
            shutil.copyfileobj(content, program)
    finally:
        commands.attempt(*unmount)
        commands.attempt(*images, "delete", wanted.image)
