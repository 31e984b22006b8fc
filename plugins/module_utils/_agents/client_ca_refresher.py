"""A timer runs this on a node, to refresh the kubelet's client CA from its source."""

from __future__ import annotations

import sys

from .._base.errors import Failure
from .._base.libraries import MissingPyYaml
from .._kubelet.auth.refresh import refresh


def main(record_path: str) -> None:
    try:
        for line in refresh(record_path):
            print(line)
    except (Failure, MissingPyYaml, OSError) as error:
        sys.exit(f"<3>the last good client CA stays: {error}")
