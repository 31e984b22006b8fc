"""Packs the follower and what it imports into one file that Python runs, so the timer has the module's own code."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import io
import re
import zipfile

from .._kubelet.auth import refresh

_PACKAGE = "boatyard"
_ROOT = refresh.__name__.rsplit(".", 2)[0]
_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.M)


def archive() -> bytes:
    """The same bytes for the same code."""
    sources: dict[str, str] = {}
    _collect(refresh.__name__, sources)
    entries = {f"{_PACKAGE}/__init__.py": "", "__main__.py": f"from {_moved(refresh.__name__)} import main\nmain()\n"}
    for name, source in sources.items():
        path = _moved(name).replace(".", "/")
        entries.update({f"{path}.py": source, f"{path.rpartition('/')[0]}/__init__.py": ""})
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        for path, source in sorted(entries.items()):
            packed.writestr(zipfile.ZipInfo(path), source)
    return stream.getvalue()


def _moved(name: str) -> str:
    return _PACKAGE + name[len(_ROOT) :]


def _collect(name: str, sources: dict[str, str]) -> None:
    if name in sources:
        return
    sources[name] = inspect.getsource(importlib.import_module(name))
    for relative, names in _IMPORT.findall(sources[name]):
        target = importlib.util.resolve_name(relative, name.rpartition(".")[0])
        if hasattr(importlib.import_module(target), "__path__"):
            for member in re.findall(r"(\w+)(?: as \w+)?", names):
                _collect(f"{target}.{member}", sources)
        else:
            _collect(target, sources)
