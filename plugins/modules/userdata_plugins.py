from __future__ import annotations

DOCUMENTATION = """
module: userdata_plugins
short_description: Install the userdata plugins of machine-controller 1.59 and older
description:
  - Writes one plugin for each of six operating systems. Each is a single file that needs only Python 3.9 and has the
    cluster's variables inside.
  - If the variables hold a secret, only the owner can read the plugins.
options:
  dest:
    description: The folder to write the plugins to, which C(MACHINE_CONTROLLER_USERDATA_PLUGIN_DIR) names.
    type: path
    required: true
  owner:
    description: The owner of the plugins, which is the user that machine-controller runs as. By default whoever runs
      the task.
    type: str
  variables:
    description: A mapping of the variables of a worker's roles, such as C(kube_network). Others keep their defaults.
    type: raw
  groups:
    description: Inventory groups, such as V(kube_node), whose variables the machines get. O(variables) overrides them.
    type: raw
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Install the plugins
  boatyard.kube.userdata_plugins:
    dest: plugins
    groups: kube_node
"""

RETURN = """
plugins:
  description: The paths of the six plugins.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base import values
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._userdata.plugin_files import install

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "dest": {"type": "path", "required": True},
    "owner": {"type": "str"},
    "variables": {"type": "raw", "no_log": True},
    "groups": {"type": "raw"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    params, changes = unwrap_secrets(call.params, ARGUMENT_SPEC), call.changes
    plugins = install(params["dest"], values.mapping(params["variables"] or {}), params["owner"] or "", changes)
    return changes.result(plugins=plugins)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
