"""Reads a kubelet's version from the tag of its image."""

from __future__ import annotations

import re

from ..._base import versions
from ..._base.errors import InvalidInput
from ..._base.versions import Version

_IMAGE = re.compile(
    r"(?:(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@[a-z0-9]+:[0-9a-f]{32,})?",
    re.ASCII,
)


def agreed_version(version: Version | None, image: str) -> Version:
    """Returns the version from either argument, and refuses two that differ. A tag may add a suffix such as -slim."""
    tagged = _tagged(image) if image else None
    if version and tagged and version[:3] != tagged[:3]:
        raise InvalidInput(f"its tag says {tagged}, but the version is {version}; correct or remove one")
    if not (version or tagged):
        raise InvalidInput("give a version, or an image with the version as its tag")
    return version or versions.kubernetes_version(str(tagged))


def tag_of(version: Version) -> str:
    # A tag cannot have a plus sign, and Kubernetes' own images put an underscore for it.
    return f"v{version}".replace("+", "_")


def _tagged(image: str) -> Version | None:
    match = _IMAGE.fullmatch(image)
    if not match:
        raise InvalidInput(f"{image!r} is not an image's name, such as registry.example/kubelet:v1.34.3")
    try:
        return versions.version((match["tag"] or "").replace("_", "+"))
    except InvalidInput:
        return None
