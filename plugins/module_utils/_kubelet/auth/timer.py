"""The systemd timer that refreshes the client CA."""

from __future__ import annotations

import os
import sys
from functools import partial

from ..._base import paths
from ..._host import commands, files, systemd, units
from ..._host.files import HEADER, Changes, File

FOLDER = f"{paths.STATE}/kubelet-auth"


def record_path(name: str) -> str:
    return f"{FOLDER}/{name}.json"


def ensure(name: str, seconds: float, script: str, changes: Changes) -> None:
    if files.read(_program(name)) != script:
        changes.act(f"install {_program(name)}", partial(files.store, File(_program(name), script)))
    timer, wanted = f"{name}.timer", _units(name, seconds)
    running = systemd.status(timer).running
    differs = any(files.read(file.path) != file.content for file in wanted)
    if differs and running:
        # The timer is stopped first, so that the next run notices if this one is killed halfway.
        changes.act(f"stop {timer}", partial(systemd.control, "stop", timer))
    for file in wanted:
        changes.write(file)
    changes.link(_enabling_link(name), f"{paths.UNITS}/{timer}")
    if differs or not running:
        changes.act("reload systemd", partial(systemd.control, "daemon-reload"))
        changes.act(f"start {timer}", partial(systemd.control, "start", timer))


def remove(name: str, changes: Changes) -> None:
    """The program is installed first and removed last, so without it there is nothing left to remove."""
    if not os.path.exists(_program(name)):
        return
    for unit in (f"{name}.timer", f"{name}.service"):
        if systemd.status(unit).installed:
            changes.act(f"stop {unit}", partial(systemd.control, "stop", unit))
        if not changes.check_mode:
            commands.attempt("systemctl", "reset-failed", unit)
    for path in (_enabling_link(name), *(file.path for file in _units(name, 0))):
        changes.remove(path)
    changes.act("reload systemd", partial(systemd.control, "daemon-reload"))
    changes.remove(_program(name))


def _program(name: str) -> str:
    """The suffix .pyz dates from the first release. Python goes by the file's content, not by its name."""
    return f"{FOLDER}/{name}.pyz"


def _enabling_link(name: str) -> str:
    return f"{paths.UNITS}/timers.target.wants/{name}.timer"


def _units(name: str, seconds: float) -> list[File]:
    command = " ".join(map(units.quote, [sys.executable, "-I", _program(name), record_path(name)]))
    service = [
        "[Unit]",
        "Description=Refresh a kubelet's client CA",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=oneshot",
        f"ExecStart={command}",
        f"SyslogIdentifier={name}",
        # User= sets HOME, where credential programs look for their settings.
        "User=root",
        "NoNewPrivileges=yes",
        "TimeoutStartSec=10min",
        # A refresh that changes nothing leaves no line in the journal.
        "LogLevelMax=notice",
        "SyslogLevel=err",
    ]
    timer = [
        "[Unit]",
        "Description=Follow a kubelet's client CA",
        "",
        "[Timer]",
        f"OnActiveSec={seconds:.0f}",
        f"OnUnitInactiveSec={seconds:.0f}",
        # The random delay keeps the nodes from all restarting their kubelets in the same second.
        f"RandomizedDelaySec={seconds // 4:.0f}",
        "AccuracySec=1",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    texts = {"service": service, "timer": timer}
    return [File(f"{paths.UNITS}/{name}.{kind}", HEADER + "\n".join(lines) + "\n") for kind, lines in texts.items()]
