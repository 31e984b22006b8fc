"""The timer on which an etcd member takes snapshots."""

from __future__ import annotations

import posixpath
import re
from dataclasses import asdict, dataclass

from .._agents import etcd_snapshotter, packer
from .._agents.etcd_snapshotter import CONFIG, FAILURE, JOB, JOB_SECONDS, NAME, Config
from .._base import codec, paths, values
from .._base.errors import InvalidInput, Problems
from .._base.options import BOOLEAN, DURATION, Kind, number, option
from .._etcd import snapshot, snapshot_folder
from .._host import units
from .._host.component import Component
from .._host.files import File
from .._host.timers import Timer
from .common import immutable_settings
from .common.context import HostContext
from .common.definition import Definition, Hosts, component_step
from .common.settings import Settings

_PROGRAM = f"{paths.RELEASES}/snapshots/etcd_snapshotter.py"
# systemd notes here when the timer last fired.
_STAMP = f"/var/lib/systemd/timers/stamp-{JOB}.timer"
_EXAMPLES = "give a calendar expression of systemd, such as daily, 00/6:00 or Mon..Fri 03:30"


def _schedule(value: object) -> str:
    if isinstance(value, int):
        raise InvalidInput(f"YAML read this as {value!r}, as it does with a time such as 12:00; quote it")
    schedule = values.text(value)
    if not re.fullmatch(r"[A-Za-z0-9_*:,./~+@ -]+", schedule):
        raise InvalidInput(f"{schedule!r} is no schedule; {_EXAMPLES}")
    return schedule


def _folder(value: object) -> str:
    folder = posixpath.normpath("/" + values.absolute_path(value).lstrip("/"))
    if folder in ("/", snapshot.UPGRADE_FOLDER):
        raise InvalidInput(f"{folder} has another use; name a folder for these snapshots")
    return folder


@dataclass(frozen=True)
class SnapshotOptions:
    snapshot_enabled: bool = option(BOOLEAN, True, "Whether each member takes snapshots on a timer.")
    snapshot_schedule: str = option(
        Kind(_schedule), "*-*-* 00,12:00:00", "When, as the C(OnCalendar) of a systemd timer, in the host's time zone."
    )
    snapshot_delay: float = option(
        DURATION, "5m", "Each snapshot is put off by a random time up to this, so that the members take turns."
    )
    snapshot_keep: int = option(number(1, 1000), 5, "How many snapshots each member keeps.")
    snapshot_dir: str = option(Kind(_folder), snapshot_folder.DEFAULT, "Where the snapshots are.")
    snapshot_reserve_percent: int = option(
        number(0, 99), 15, "How much of that disk a snapshot must leave free, beside room for etcd to work."
    )


def schedule_of(host: str, settings: Settings) -> str:
    """Returns the schedule that the host's systemd must understand, or ""."""
    return settings.etcd.snapshot_schedule if settings.etcd.snapshot_enabled and host in settings.etcd_hosts else ""


def component(context: HostContext) -> Component:
    if not _is_wanted(context):
        return Component(NAME)
    options, shared, timer = context.settings.etcd, context.settings.shared(), _timer(context)
    config = Config(
        context.member.name,
        options.snapshot_dir,
        options.snapshot_keep,
        options.snapshot_reserve_percent,
        {name: shared[name] for name in (immutable_settings.VERSION, *immutable_settings.OF_OBJECTS)},
        options.snapshot_schedule,
        int(options.snapshot_delay),
    )
    return Component(
        NAME,
        files=[
            *timer.files,
            File(_PROGRAM, packer.pack(etcd_snapshotter)),
            File(CONFIG, codec.document(asdict(config))),
        ],
        health=timer.health,
        # A job's failure says nothing about another folder or reserve.
        stale_states=[timer.stale_state(f"{config.folder} {config.reserve_percent}", [FAILURE, _STAMP])],
    )


def _is_wanted(context: HostContext) -> bool:
    settings = context.settings
    return settings.etcd.snapshot_enabled and (context.member.etcd or not settings.apiserver.etcd_servers)


def _is_untouched(context: HostContext) -> bool:
    return not _is_wanted(context) and NAME not in context.facts.components


def _timer(context: HostContext) -> Timer:
    options = context.settings.etcd
    return Timer(
        NAME,
        "Take snapshots of etcd on a timer",
        JOB,
        "Take a snapshot of etcd",
        [context.facts.python, "-Iu", _PROGRAM, CONFIG],
        schedule=[
            f"OnCalendar={options.snapshot_schedule}",
            f"RandomizedDelaySec={int(options.snapshot_delay)}",
            # A host that was off at the time catches up.
            "Persistent=true",
        ],
        settings=[
            *("[Unit]", f"RequiresMountsFor={units.quote(options.snapshot_dir)}", "[Service]"),
            *("ProtectSystem=full", "UMask=0077", "Nice=10", f"TimeoutStartSec={JOB_SECONDS}"),
        ],
    )


def _check(context: HostContext, problems: Problems) -> None:
    options = context.settings.etcd
    if context.facts.schedule_fault:
        problems.add(f"etcd_snapshot_schedule: {context.facts.schedule_fault}; {_EXAMPLES}")
    if _is_wanted(context) and f"{options.snapshot_dir}/".startswith(f"{options.data_dir}/"):
        problems.add(f"etcd_snapshot_dir: {options.snapshot_dir} is in etcd_data_dir, and would be lost with the data")


DEFINITION = Definition(
    role="etcd",
    options=None,
    hosts=Hosts.ETCD,
    steps={"etcd_snapshots": component_step(component, is_idle=_is_untouched)},
    component=component,
    check=_check,
)
