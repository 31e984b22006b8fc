from __future__ import annotations

DOCUMENTATION = """
module: kubeadm_prepare
short_description: Install the library that reads certificates on a host of kubeadm's
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Installs the distribution's C(python3-cryptography) with apt or dnf, if kubeadm built the host and it is missing.
options: {}
"""

EXAMPLES = """
- name: Install the library
  boatyard.kube.kubeadm_prepare:
"""

RETURN = """
actions:
  description: What was installed.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import Call, prefer_python_with, run_module
from ..module_utils._host import commands, packages
from ..module_utils._host.files import Changes
from ..module_utils._pki import info, library
from ..module_utils._pki.locations import Folders


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    if not library.is_available() and info.builder(Folders()) == "kubeadm":
        manager = "apt" if commands.exists("apt-get") else "dnf"
        if commands.exists(manager):
            packages.ensure(manager, ["python3-cryptography"], {}, changes)
    return changes.result()


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, {})
