"""Does once, in Ansible's main process, what every forked worker would otherwise do again for each task."""

from __future__ import annotations

import gc
from contextlib import suppress

from ansible.template import Templar, trust_as_template

from ..module_utils._base import codec
from ..module_utils._base.errors import Problems
from ..module_utils._cluster import preflight
from ..module_utils._cluster.hidden_problems import EXAMPLE_FACTS
from ..module_utils._cluster.variables import read_settings
from ..module_utils._components.common.context import HostState
from ._typos import documented


def preload() -> None:
    documented()
    # The first template loads Jinja's lexer and Ansible's filters.
    Templar().template(trust_as_template("{{ groups.all | default([]) }}"))
    # Planning an example imports what is imported late, packs the agents, and compiles the regular expressions.
    # A library that is missing is reported by the task that needs it.
    with suppress(ImportError):
        settings = read_settings({"kube_control_plane_hosts": ["example"]}, Problems())
        codec.loads(HostState, codec.dumps(preflight.host_state("example", settings, EXAMPLE_FACTS, 0, Problems())))
    # A worker's garbage collector would otherwise visit these objects, and so copy all of their memory.
    gc.freeze()
