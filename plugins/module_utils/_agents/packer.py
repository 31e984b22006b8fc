"""Packs a program and what it imports from the collection into one Python script.

The script is text, so that it can be a component's file and a value in a ConfigMap. The same code gives the same text.
"""

from __future__ import annotations

import base64
import importlib.util
import inspect
import marshal
import re
import sys
from functools import cache
from types import ModuleType

_PACKAGE = "boatyard"
_ROOT = __name__.rsplit(".", 2)[0]
_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.M)
_SCRIPT = """\
{prelude}import binascii, marshal, sys
from importlib.machinery import ModuleSpec

SOURCES = {{
{sources}}}
BYTECODE = {{}}
{bytecode}
class Importer:
    def find_spec(name, path=None, target=None):
        return ModuleSpec(name, Importer, origin=name, is_package=not SOURCES[name]) if name in SOURCES else None

    def create_module(spec):
        return None

    def exec_module(module):
        name = module.__name__
        module.__file__ = name + ".py"
        exec(BYTECODE.get(name) or compile(SOURCES[name], module.__file__, "exec"), vars(module))

    get_source = SOURCES.get

sys.meta_path.insert(0, Importer)
from {program} import main
{call}
"""
# Another version of Python skips this line and compiles the sources, which takes longer.
_BYTECODE = "if sys.implementation.cache_tag == {tag!r}: BYTECODE = marshal.loads(binascii.a2b_base64({packed!r}))\n"


@cache
def pack(program: ModuleType, call: str = "main(*sys.argv[1:])", prelude: str = "", compiled: bool = False) -> str:
    """The script runs `prelude`, imports the program's `main` and runs `call`. With `compiled` it starts sooner."""
    sources: dict[str, str] = {}
    _collect(program.__name__, sources)
    return _SCRIPT.format(
        prelude=prelude,
        sources="".join(f"{name!r}: {source!a},\n" for name, source in sorted(sources.items())),
        bytecode=_bytecode(tuple(sources.items())) if compiled else "",
        program=_packed_name(program.__name__),
        call=call,
    )


def is_same(script: str, other: str) -> bool:
    """The bytecode is compared only by its version, since one source does not always give the same bytes."""
    one, two = (re.sub(r"(?m)^(if sys.implementation.*?): BYTECODE = .*", r"\1", text) for text in (script, other))
    return one == two


def _packed_name(name: str) -> str:
    return _PACKAGE + name.removeprefix(_ROOT)


def _collect(name: str, sources: dict[str, str]) -> None:
    """Follows the imports at the top of a file. One inside a function is not packed."""
    if _packed_name(name) in sources:
        return
    module, parent = sys.modules[name], name.rpartition(".")[0]
    source = sources[_packed_name(name)] = "" if hasattr(module, "__path__") else inspect.getsource(module)
    if name != _ROOT:
        _collect(parent, sources)
    for relative, names in _IMPORT.findall(source):
        target = importlib.util.resolve_name(relative, parent)
        for imported in (target, *(f"{target}.{member}" for member in re.findall(r"\w+", names))):
            if imported in sys.modules:
                _collect(imported, sources)


@cache
def _bytecode(sources: tuple[tuple[str, str], ...]) -> str:
    code = {name: compile(source, f"{name}.py", "exec", dont_inherit=True) for name, source in sources}
    return _BYTECODE.format(tag=sys.implementation.cache_tag, packed=base64.b64encode(marshal.dumps(code)).decode())
