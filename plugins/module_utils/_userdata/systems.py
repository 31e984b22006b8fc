"""The operating systems that userdata is made for."""

from __future__ import annotations

from typing import NamedTuple

from .._base import values
from .._base.errors import InvalidInput


class System(NamedTuple):
    name: str
    # The family as ID_LIKE in os-release names it. It is empty for Flatcar, which has no packages.
    family: str

    @property
    def is_flatcar(self) -> bool:
        return self.name == "flatcar"


# machine-controller does not start unless it has a plugin for each of these.
PLUGIN_NAMES = ("amzn2", "centos", "flatcar", "rhel", "rockylinux", "ubuntu")
_FAMILIES = {**dict.fromkeys(PLUGIN_NAMES, "rhel"), "ubuntu": "debian", "debian": "debian", "flatcar": ""}
_SPELLINGS = {"rocky": "rockylinux", "redhat": "rhel", **dict.fromkeys(("amzn", "amzn2023", "amazonlinux"), "amzn2")}


def system(value: object) -> System:
    written = "".join(filter(str.isalnum, values.text(value).lower()))
    name = _SPELLINGS.get(written, written)
    if name not in _FAMILIES:
        raise InvalidInput(f"{value!r} is not one of {', '.join(sorted(_FAMILIES))}")
    return System(name, _FAMILIES[name])
