"""Renders a first boot as an Ignition config, for Flatcar."""

from __future__ import annotations

import json
from urllib.parse import quote

from .._host.files import File
from .compression import packed
from .first_boot import UNIT, FirstBoot
from .machine import Machine

_VERSION = "3.3.0"
# These are Flatcar's own runtimes. They are disabled, or their units and binaries would be mixed with ours.
_EXTENSIONS = ("containerd-flatcar", "docker-flatcar")


def text(machine: Machine, boot: FirstBoot) -> str:
    named = [File("/etc/hostname", f"{machine.own_name}\n")] if machine.own_name else []
    masked = {"update-engine.service": machine.disable_update_engine, "locksmithd.service": machine.disable_locksmith}
    files = [
        {"path": file.path, "mode": file.mode, "overwrite": True, "contents": _resource(file.content)}
        for file in [*named, *boot.files]
    ]
    links = [{"path": f"/etc/extensions/{name}.raw", "target": "/dev/null", "overwrite": True} for name in _EXTENSIONS]
    units = [
        {"name": UNIT, "enabled": True, "contents": boot.unit.content},
        *({"name": name, "mask": True} for name, wanted in masked.items() if wanted),
    ]
    keys = {"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": machine.ssh_keys}]}} if machine.ssh_keys else {}
    storage = {"files": files, "links": links}
    return _dumps({"ignition": {"version": _VERSION}, **keys, "storage": storage, "systemd": {"units": units}})


def gzipped(config: str) -> str:
    """Wraps the compressed config in a plain one, because Ignition does not read bare gzip on every platform."""
    return _dumps({"ignition": {"version": _VERSION, "config": {"replace": _resource(config)}}})


def _resource(content: str) -> dict[str, str]:
    if data := packed(content):
        return {"compression": "gzip", "source": f"data:;base64,{data}"}
    return {"source": "data:," + quote(content, safe="/:=,@")}


def _dumps(config: object) -> str:
    return json.dumps(config, separators=(",", ":")) + "\n"
