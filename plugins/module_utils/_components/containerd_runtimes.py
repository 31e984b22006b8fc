"""More runtime handlers for containerd: their settings, and the programs that they need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base import toml, values
from .._base.errors import InvalidInput, Problems, about
from .._base.options import BOOLEAN, MAPPING, PATH, Kind, list_of, option, record
from .._host.program_check import ProgramCheck
from .._nodes import runtime_classes
from .common.context import HostContext
from .common.options import WORD

DEFAULT_HANDLER = "runc"
RUNC_TYPE = "io.containerd.runc.v2"
# These come with the releases of runc and containerd, and are first in containerd's PATH.
_OWN_PROGRAMS = ("runc", "containerd-shim-runc-v2")


def _type(value: object) -> str:
    if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)+", values.text(value), re.ASCII):
        raise InvalidInput(f"{value!r} is not a runtime type such as io.containerd.runsc.v1")
    return values.text(value)


def _program(value: object) -> str:
    return values.absolute_path(value) if "/" in values.text(value) else WORD.read(value)


def _options(value: object) -> dict[str, Any]:
    options = MAPPING.read(value)
    # This refuses what TOML cannot hold now, while the error can still name the handler.
    toml.dumps(options)
    return options


@dataclass(frozen=True)
class Runtime:
    binary: str = option(Kind(_program), "", "A program that works like runc. By default the handler's name.")
    type: str = option(Kind(_type), RUNC_TYPE, "The runtime type, which names the shim.")
    shim: str = option(PATH, "", "The shim's path, if it is not in a usual folder of programs.")
    options: dict[str, Any] = option(Kind(_options), {}, "The shim's options.")
    package: list[str] = option(list_of(WORD), [], "The distribution's packages that bring the programs.")
    runtime_class: bool = option(BOOLEAN, True, "False leaves the RuntimeClass to a chart that brings its own.")


def _runtimes(value: object) -> dict[str, Runtime]:
    problems, runtimes = Problems(), {}
    for name, given in values.mapping(value).items():
        with problems.about(name):
            if not runtime_classes.is_handler(name):
                raise InvalidInput("is not a handler's name: up to 63 small letters, digits and inner hyphens")
            if name == DEFAULT_HANDLER:
                raise InvalidInput("is the default handler; change it with containerd_extra_config")
            runtime = record(Runtime).read({} if given is None else given)
            if runtime.binary and runtime.type != RUNC_TYPE:
                raise InvalidInput(f"binary has no effect with the type {runtime.type}; use shim or options")
            runtimes[name] = runtime
    problems.raise_if_any()
    return runtimes


RUNTIMES = Kind(_runtimes, {"type": "dict"})


def handlers(runtimes: Mapping[str, Runtime], runc: str) -> dict[str, Any]:
    """Returns the table `runtimes` of containerd's configuration, which is the same in containerd 1 and 2."""
    everything = {DEFAULT_HANDLER: Runtime(binary=runc), **dict(sorted(runtimes.items()))}
    return {name: _handler(name, runtime) for name, runtime in everything.items()}


def packages(context: HostContext) -> list[str]:
    names = [name for runtime in context.settings.containerd.runtimes.values() for name in runtime.package]
    if names and "flatcar" in context.facts.distribution:
        raise InvalidInput("containerd_runtimes: Flatcar has no packages; put the programs into the image")
    return names


def program_checks(context: HostContext, configured: Mapping[str, Any]) -> list[ProgramCheck]:
    """`configured` are the handlers after `containerd_extra_config`, which may name other programs."""
    checks = []
    for name, runtime in sorted(context.settings.containerd.runtimes.items()):
        brought_by = [*runtime.package, *context.settings.host.packages]
        with about(f"containerd_extra_config: the handler {name}"):
            programs = [program for program in _programs(configured.get(name)) if program not in _OWN_PROGRAMS]
        checks += [ProgramCheck(program, f"containerd_runtimes: {name}", brought_by) for program in programs]
    return checks


def _handler(name: str, runtime: Runtime) -> dict[str, Any]:
    # The kubelet's cgroup driver is systemd. Other shims have no such option, or have it in a file of their own.
    own = {"BinaryName": runtime.binary or name, "SystemdCgroup": True} if runtime.type == RUNC_TYPE else {}
    handler = {"runtime_type": runtime.type, "runtime_path": runtime.shim, "options": {**own, **runtime.options}}
    return {key: value for key, value in handler.items() if value}


def _programs(given: object) -> Iterator[str]:
    handler = values.mapping(given)
    kind = values.text(handler["runtime_type"])
    # containerd names a shim by the last two parts of its type.
    by_type = kind if kind.startswith("/") else "-".join(["containerd-shim", *kind.split(".")[-2:]])
    yield values.text(handler.get("runtime_path") or by_type)
    if kind == RUNC_TYPE and (binary := values.mapping(handler.get("options", {})).get("BinaryName")):
        yield values.text(binary)
