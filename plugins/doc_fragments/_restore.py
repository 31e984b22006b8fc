"""Documentation of the options that choose the export to restore. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  export:
    description:
      - The id of the export. The default is the newest good one.
      - Of a C(FAILED) export, the images that it saved are restored, with a warning.
    type: str
  name:
    description: Consider only exports of this name.
    type: str
"""
