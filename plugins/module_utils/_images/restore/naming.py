"""Chooses the names of an export's images in the target registry."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass

from ..._base.errors import Problems, Warn
from ..._oci.reference import Reference, is_path, parse_reference
from ..._store.record import SavedImage
from ..registry.referrers import list_tag
from ..registry.settings import Address

LAYOUTS = ("path", "host")


@dataclass(frozen=True)
class TargetImage:
    image: SavedImage
    # The target has a tag if the image holds one, and its digest otherwise.
    target: Reference


def place(images: Iterable[SavedImage], registry: Address, layout: str, warn: Warn) -> list[TargetImage]:
    """Returns each image's target. Raises one error for all tags that two source registries would both set."""
    problems, placed = Problems(), []
    sources: dict[str, set[str]] = {}
    claims: dict[tuple[str, str], tuple[str, str]] = {}
    for image in images:
        source, digest = parse_reference(image.reference), image.content.manifest.digest
        parts = (registry.prefix, host_folder(source.host) if layout == "host" else "", source.path)
        path, tag = "/".join(filter(None, parts)), source.tag if image.holds_tag else None
        if not is_path(path):
            problems.add(f"registry: {source.repository} would become {path}, which is too long for a repository")
        placed.append(TargetImage(image, Reference(registry.host, path, tag, None if tag else digest)))
        if image.content.source_digest and source.digest:
            warn(f"{source} was saved with a platform filter, so the registry serves it only as {digest}")
        sources.setdefault(path, set()).add(source.repository)
        tags = {r.tag: r.manifest.digest for r in image.content.referrers if r.tag != list_tag(r.subject)}
        for name, named in {**tags, tag: digest}.items():
            if name is None:
                continue
            other, other_digest = claims.setdefault((path, name), (source.repository, named))
            if other != source.repository and other_digest != named:
                problems.add(
                    f"layout: {other}:{name} and {source.repository}:{name} differ, and both would become "
                    f"{registry.host}/{path}:{name}; use the layout host"
                )
    problems.raise_if_any()
    for path, repositories in sources.items():
        if len(repositories) > 1:
            warn(f"{' and '.join(sorted(repositories))} share {registry.host}/{path}; the layout host keeps them apart")
    return placed


def host_folder(host: str) -> str:
    """Turns a host into part of a repository's name. No host has an underscore, so no two hosts collide."""
    if host.startswith("["):
        address, _, port = host[1:].partition("]")
        host = ipaddress.IPv6Address(address).exploded + port
    return host.lower().replace(":", "_")
