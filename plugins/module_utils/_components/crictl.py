"""crictl, which a node gets if it can be had, since mirrors and folders that were filled earlier lack it."""

from __future__ import annotations

import os
from dataclasses import replace

from .._base import codec, paths
from .._host.artifacts import Artifact
from .._host.component import Component
from .._host.files import HEADER, File
from .common import releases
from .common.context import HostContext


def commands(context: HostContext) -> list[Artifact]:
    options, folder = context.settings.containerd, context.settings.kube.artifact_dir
    if options.crictl is False:
        return []
    artifact = releases.crictl(context)
    if _is_required(context):
        return [artifact]
    if not folder:
        return [replace(artifact, optional=True)]
    sources = [artifact.source, *([] if artifact.sha256 else [artifact.checksum_source])]
    return [artifact] if all(os.path.isfile(os.path.expanduser(f"{folder}/{source}")) for source in sources) else []


def files(context: HostContext) -> list[File]:
    """The configuration is there without our crictl too, because it also serves one that the user installs."""
    if context.settings.containerd.crictl is False:
        return []
    endpoint = codec.document(context.settings.kubelet.container_runtime_endpoint)
    return [File(paths.CRICTL_CONFIG, f"{HEADER}runtime-endpoint: {endpoint}")]


def added_to_userdata(context: HostContext, containerd: Component) -> Component:
    """A first boot installs only components. It gets crictl only on request, since AWS takes only 16 KiB."""
    if not (context.joins and _is_required(context)):
        return containerd
    artifact = releases.crictl(context)
    return replace(
        containerd,
        files=[*containerd.files, *files(context)],
        downloads=releases.downloads(context, *containerd.downloads.artifacts, artifact),
        links={**containerd.links, **context.command_links({"crictl": artifact.program("crictl")})},
    )


def _is_required(context: HostContext) -> bool:
    options = context.settings.containerd
    return options.crictl_version is not None if options.crictl is None else options.crictl
