"""Makes machine-controller's plugins: each is a zip archive that Python runs, of the modules that `plugin` imports."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import io
import json
import marshal
import os
import re
import sys
import zipfile
from collections.abc import Mapping
from functools import partial
from typing import Any

from .._base.errors import Problems
from .._host import files
from .._host.files import Changes
from . import plugin
from .systems import PLUGIN_NAMES
from .variables import read_variables

PREFIX = "machine-controller-userdata-"

_ROOT = plugin.__name__.rsplit(".", 2)[0]
_SHEBANG = b"#!/usr/bin/env python3\n"
# Not compiled, and valid on any Python 3, so that an old one gets to say so.
_MAIN = """import gc, os, sys, warnings
gc.disable()
warnings.simplefilter("ignore")
if sys.version_info < (3, 9):
    print('{{"UserData": "", "Err": "the plugin needs Python 3.9 or newer"}}')
    sys.exit()
from boatyard._userdata.plugin import main
os._exit(main({system!r}, {variables!r}))
"""
# Marks a compiled file that is used without a look at its source.
_UNCHECKED = b"\x01\x00\x00\x00" + bytes(8)


def install(folder: str, variables: Mapping[str, Any], owner: str, changes: Changes) -> list[str]:
    problems = Problems()
    read_variables(variables, problems)
    problems.raise_if_any()
    baked = json.dumps(variables, sort_keys=True)
    mode = 0o700 if re.search(r'passw|token|secret|auth|header|key"|"env"|"args"|"url"|@', baked, re.I) else 0o755
    sources = _sources()
    # Another Python finds its magic number wrong in these, and compiles the sources, which takes longer.
    compiled = {f"{name}c": _compiled(name, text) for name, text in sources.items()}
    paths = []
    for system in PLUGIN_NAMES:
        path = os.path.join(folder, PREFIX + system)
        texts = {**sources, "__main__.py": _MAIN.format(system=system, variables=baked)}
        members = {name: text.encode() for name, text in texts.items()}
        if _holds(path, members):
            changes.set_access(path, mode, owner)
        else:
            changes.act(f"install {path}", partial(_write, path, {**members, **compiled}, mode, owner))
        paths.append(path)
    return paths


def _sources() -> dict[str, str]:
    found, waiting = {}, [plugin.__name__]
    while waiting:
        name = waiting.pop()
        module, stem = sys.modules[name], "boatyard" + name.removeprefix(_ROOT).replace(".", "/")
        path = f"{stem}/__init__.py" if hasattr(module, "__path__") else f"{stem}.py"
        if path in found:
            continue
        found[path] = "" if hasattr(module, "__path__") else inspect.getsource(module)
        waiting += [] if name == _ROOT else [name.rpartition(".")[0]]
        for node in ast.parse(found[path]).body:
            if isinstance(node, ast.ImportFrom) and node.level:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                waiting += [base, *filter(sys.modules.__contains__, (f"{base}.{item.name}" for item in node.names))]
    return found


def _compiled(name: str, text: str) -> bytes:
    return importlib.util.MAGIC_NUMBER + _UNCHECKED + marshal.dumps(compile(text, name, "exec", dont_inherit=True))


def _holds(path: str, members: Mapping[str, bytes]) -> bool:
    """The compiled files are not compared: the same source does not always give the same bytes."""
    try:
        with zipfile.ZipFile(path) as archive:
            whole = archive.comment == importlib.util.MAGIC_NUMBER.hex().encode() and archive.testzip() is None
            return whole and all(archive.read(name) == content for name, content in members.items())
    except (OSError, KeyError, zipfile.BadZipFile):
        return False


def _write(path: str, members: Mapping[str, bytes], mode: int, owner: str) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = importlib.util.MAGIC_NUMBER.hex().encode()
        for name, member in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), member)
    with files.replacing(path, mode, owner) as stream:
        stream.write(_SHEBANG + content.getvalue())
