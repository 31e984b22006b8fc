"""Writes machine-controller's plugins, with the roles' defaults, into a folder. `make dist` runs it."""

from __future__ import annotations

import os
import sys

from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._userdata import plugin_files

if __name__ == "__main__":
    print(*plugin_files.install(os.path.abspath(sys.argv[1]), {}, "", Changes(check_mode=False)), sep="\n")
