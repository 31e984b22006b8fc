from __future__ import annotations

from dataclasses import dataclass

from .._base.options import Kind, option
from . import component_options


@dataclass(frozen=True)
class ContainerdOptions(component_options.ContainerdOptions):
    mirror: str = option(
        Kind(component_options._mirror), "", "A registry that is asked first for every image, such as a restored one."
    )
