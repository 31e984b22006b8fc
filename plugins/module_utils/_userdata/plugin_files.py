"""Builds machine-controller's plugins: one script for each operating system, packed from the module `plugin`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from .._agents import packer
from .._base.errors import Problems
from .._host import files
from .._host.files import Changes
from . import plugin
from .machine import PLUGIN_NAMES
from .variables import read_variables

PREFIX = "machine-controller-userdata-"

# This is valid on any Python 3, so that an old Python can report that it is too old.
_PRELUDE = """\
#!/usr/bin/env python3
import gc, os, sys, warnings
gc.disable()
warnings.simplefilter("ignore")
if sys.version_info < (3, 9):
    print('{"UserData": "", "Err": "the plugin needs Python 3.9 or newer"}')
    sys.exit()
"""


def install(folder: str, variables: Mapping[str, Any], owner: str, changes: Changes) -> list[str]:
    problems = Problems()
    read_variables(variables, problems)
    problems.raise_if_any()
    baked = json.dumps(variables, sort_keys=True)
    mode = 0o700 if re.search(r'passw|token|secret|auth|header|key"|"env"|"args"|"url"|@', baked, re.I) else 0o755
    paths = []
    for system in PLUGIN_NAMES:
        path = os.path.join(folder, PREFIX + system)
        script = packer.pack(plugin, f"os._exit(main({system!r}, {baked!r}))", _PRELUDE, compiled=True)
        if packer.is_same(files.read(path) or "", script):
            changes.set_access(path, mode, owner)
        else:
            changes.act(f"install {path}", partial(files.store, files.File(path, script, mode, owner)))
        paths.append(path)
    return paths
