"""The operating systems that userdata is made for."""

from __future__ import annotations

from typing import NamedTuple

from .._base import values
from .._base.errors import InvalidInput


class System(NamedTuple):
    name: str
    # As os-release has it in ID_LIKE. Flatcar is like no other, and has no packages.
    family: str

    @property
    def is_flatcar(self) -> bool:
        return self.name == "flatcar"


# machine-controller does not start without a plugin for each.
PLUGIN_NAMES = ("amzn2", "centos", "flatcar", "rhel", "rockylinux", "ubuntu")
_FAMILIES = {**dict.fromkeys(PLUGIN_NAMES, "rhel"), "ubuntu": "debian", "debian": "debian", "flatcar": ""}
_SPELLINGS = {"rocky": "rockylinux", "redhat": "rhel", **dict.fromkeys(("amzn", "amzn2023", "amazonlinux"), "amzn2")}


def system(value: object) -> System:
    written = "".join(filter(str.isalnum, values.text(value).lower()))
    name = _SPELLINGS.get(written, written)
    if name not in _FAMILIES:
        raise InvalidInput(f"{value!r} is not one of {', '.join(sorted(_FAMILIES))}")
    return System(name, _FAMILIES[name])
