"""Reads the settings of a host's kubelet and runtime, without what this collection's drop-ins add."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._base import values
from ..._host import commands, files
from ..unit import HOOKS, UNIT, Kubelet, find_kubelet
from .config import TOKEN_GATE

CONFIG_FLAG = "image-credential-provider-config"
BIN_DIR_FLAG = "image-credential-provider-bin-dir"
RUNTIME_CONFIGS = ("/etc/containerd/config.toml", "/etc/containerd/conf.d/*.toml", "/etc/crio/crio.conf.d/*")


@dataclass(frozen=True)
class HostConfig:
    # This is None where systemd does not run, as while a machine image is built.
    kubelet: Kubelet | None = None
    config_path: str = ""
    bin_dir: str = ""
    gates: dict[str, bool] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    sandbox_image: str = ""


def read_host_config() -> HostConfig:
    if not os.path.isdir("/run/systemd/system"):
        return HostConfig(sandbox_image=_sandbox_image())
    kubelet = find_kubelet()
    environment = _unit_environment() if kubelet.installed else {}
    # The unit has the flags of the next start, even of a stopped kubelet. Behind a wrapper, only the process has them.
    args = expanded(kubelet.command, environment)
    theirs = Kubelet(args=args if args and "kubelet" in os.path.basename(args[0]) and args[1:] else kubelet.args)
    return HostConfig(
        kubelet,
        theirs.flag(CONFIG_FLAG).rstrip("/"),
        theirs.flag(BIN_DIR_FLAG).rstrip("/"),
        _gates(theirs),
        environment,
        _sandbox_image(),
    )


def expanded(command: str, environment: Mapping[str, str]) -> list[str]:
    """Splits an ExecStart into words, and replaces variables as systemd does."""
    known = {name: value for name, value in environment.items() if name not in HOOKS.values()}
    args = []
    for word in _words(command):
        if re.fullmatch(r"\$\w+", word):
            args += _words(known.get(word[1:], ""))
        else:
            args.append(re.sub(r"\$\{(\w+)\}", lambda found: known.get(found[1], ""), word))
    return args


def variables_in(text: str) -> dict[str, str]:
    """Reads an EnvironmentFile."""
    found = re.findall(r"""^\s*(\w+)\s*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))""", text.replace("\\\n", ""), re.M)
    return {name: re.sub(r'\\(["\\$`])', r"\1", double) + single + bare.strip() for name, double, single, bare in found}


def _unit_environment() -> dict[str, str]:
    environment, from_files = {}, {}
    for line in commands.run("systemctl", "show", "--property=Environment,EnvironmentFiles", UNIT).splitlines():
        key, _, value = line.partition("=")
        if key == "Environment":
            environment.update({word.partition("=")[0]: word.partition("=")[2] for word in _words(value)})
        elif value:
            from_files.update(variables_in(_contents(value.rpartition(" (")[0])))
    return {**environment, **from_files}


def _gates(kubelet: Kubelet) -> dict[str, bool]:
    """Returns the gates that affect providers. Drop-ins override the config file, and flags override both."""
    folder = kubelet.flag("config-dir")
    settings = [_contents(kubelet.flag("config")), _contents(folder and f"{folder}/*.conf"), *kubelet.args]
    text = re.sub(r"#.*", "", "\n".join(settings))
    found = re.findall(rf"\b({TOKEN_GATE}|AllAlpha|AllBeta)[\"']?\s*[:=]\s*(\w+)", text)
    return {gate: bool(values.as_boolean(value)) for gate, value in found}


def _sandbox_image() -> str:
    setting = r"""^[^#\n]*\b(?:sandbox|sandbox_image|pause_image)"?\s*=\s*["']([^"']+)"""
    return str(["", *re.findall(setting, "\n".join(map(_contents, RUNTIME_CONFIGS)), re.M)][-1])


def _contents(pattern: str) -> str:
    readable = (path for path in sorted(glob.glob(pattern)) if os.path.isfile(path) and os.access(path, os.R_OK))
    return "\n".join(files.read(path) or "" for path in readable)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
