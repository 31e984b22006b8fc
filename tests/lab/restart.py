"""Starts a container again that has rebooted itself, in new namespaces and cgroups.

This process has the mark of the host's job. So the host counts as running, and whatever stops it ends this too.
"""

import sys

from . import hosts
from .settings import host

if __name__ == "__main__":
    hosts.power_on(host(sys.argv[1]))
