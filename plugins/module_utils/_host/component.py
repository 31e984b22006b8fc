"""The one way to run a component: write its files, restart it if they changed, and undo that if it breaks."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._base import codec, logs, paths, timeouts
from .._base.errors import Failure, Warn
from . import cni_plugins, files, health, key_owners, named_files, stale_state, state, systemd, units
from .artifacts import Downloads, install
from .config_check import ConfigCheck, check_configs
from .files import Changes, File, Folder
from .flag_check import FlagCheck, check_all
from .health import Health, Outcome
from .image_file import ImageFile, extract
from .kubeconfig_writer import KubeconfigSpec
from .module_call import ModuleCall
from .program_check import ProgramCheck, check_programs
from .stale_state import StaleState
from .state import State
from .users import ensure_users

# An unchanged component may be unhealthy for this long before it is restarted.
RECOVERY_SECONDS = 15
NO_WAY_BACK = "It has never been healthy, so there is nothing to go back to"


@dataclass(frozen=True)
class Component:
    name: str
    # These are the unit and the other files that it reads. An empty list means that it must not run here.
    files: list[File] = field(default_factory=list)
    health: Health = field(default_factory=Health)
    kubeconfigs: list[KubeconfigSpec] = field(default_factory=list)
    # Something else writes these files, and the component reads them only when it starts.
    inputs: list[str] = field(default_factory=list)
    folders: list[Folder] = field(default_factory=list)
    downloads: Downloads = field(default_factory=Downloads)
    # This maps each symbolic link to its target among the installed releases. A CNI plugin is copied instead.
    links: dict[str, str] = field(default_factory=dict)
    user: str = ""
    # A change of epoch cannot be undone, so it is never rolled back.
    epoch: str = ""
    # In check mode, earlier tasks would have written these paths.
    pending: list[str] = field(default_factory=list)
    flag_checks: list[FlagCheck] = field(default_factory=list, metadata={"key": "trials"})
    config_checks: list[ConfigCheck] = field(default_factory=list)
    program_checks: list[ProgramCheck] = field(default_factory=list)
    image_files: list[ImageFile] = field(default_factory=list)
    stale_states: list[StaleState] = field(default_factory=list, metadata={"key": "leftovers"})
    # If set, the component only adds files to this unit, which is restarted if it runs but never started or stopped.
    drop_in_for: str = field(default="", metadata={"key": "guest_of"})
    # Other hosts run it too, and only one may restart at a time.
    rolling: bool = False
    # The component is restarted when it has run for longer than this. 0 turns that off.
    max_age_days: int = 0
    # Later runs read these values back as facts.
    records: dict[str, str] = field(default_factory=dict)
    # Flags send the logs to these folders. Each is made for the component's user, unless it is in use.
    log_folders: list[str] = field(default_factory=list)
    # If set, this run restarts the component even though none of its files has changed.
    restart_reason: str = ""
    # A key gets its owner before the unit starts. One without an owner becomes root's after the unit has been healthy.
    key_owners: dict[str, str] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return self.drop_in_for or f"{self.name}.service"


class RestartMustWait(Exception):
    """A restart is due, and none of the component's files has been touched."""


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module component."""
    waits: list[str] = []
    try:
        converge(codec.loads(Component, call.params["spec"]), call.changes, waits.append, call.params["in_turn"])
    except RestartMustWait:
        return call.changes.result(needs_turn=True)
    for wait in waits:
        call.warn(wait)
    return call.changes.result(waiting=bool(waits), changed_at=state.changed_at())


def converge(component: Component, changes: Changes, warn: Warn, in_turn: bool = True) -> None:
    with changes.locking(paths.STATE):
        if component.drop_in_for:
            _converge_drop_in(component, changes, warn)
        elif component.files:
            _prepare(component, changes)
            _run(component, state.load(component.name), changes, warn, in_turn or not component.rolling)
        elif state.exists(component.name):
            remove(component, changes)


def installed() -> dict[str, Component]:
    """Returns the host's components as they were last planned, without the drop-ins."""
    plans = {name: state.load(name).plan for name in state.names()}
    components = {name: codec.loads(Component, plan) for name, plan in plans.items() if plan}
    return {name: component for name, component in components.items() if not component.drop_in_for}


def refresh(
    names: list[str] | None,
    changes: Changes,
    warn: Warn,
    in_turn: bool,
    pending: Sequence[str] = (),
    restart_reason: str = "",
) -> None:
    """Runs components as they were last planned. If `names` is None, it runs those that have a kubeconfig."""
    with changes.locking(paths.STATE):
        for name in state.names() if names is None else names:
            known = state.load(name)
            component = codec.loads(Component, known.plan) if known.plan else None
            if component and not component.drop_in_for and (names or component.kubeconfigs):
                planned = replace(component, pending=list(pending), restart_reason=restart_reason)
                _run(planned, known, changes, warn, in_turn)


def was_started_on_present_files(name: str) -> bool:
    known = state.load(name)
    return known.started_with == _digest(known.good_files, codec.loads(Component, known.plan).inputs)


def _prepare(component: Component, changes: Changes) -> None:
    if not state.exists(component.name) and (theirs := systemd.status(component.unit)).installed:
        raise Failure(f"someone else's {component.name} is here ({theirs.path}), and ours cannot run beside it")
    for file in component.files:
        mount = os.path.basename(file.path)
        if mount.endswith(".mount") and not files.is_ours(file.path) and systemd.status(mount).installed:
            raise Failure(f"{mount} is a mount of the host's already, which ours would displace; leave it out")
    check_programs(component.program_checks, before_packages=changes.check_mode)
    install(component.downloads, changes)
    for wanted in component.image_files:
        extract(wanted, changes)
    check_all(component.flag_checks, changes.check_mode)
    check_configs(component.config_checks)
    ensure_users([component.user], changes)
    for file in component.files:
        if file.variable and not (changes.check_mode or files.is_owner(file.owner)):
            raise Failure(f"{file.variable}: {file.path}: the owner {file.owner} is no user or group of this host")
    for folder in component.folders:
        changes.folder(folder)
    for path in component.log_folders:
        named_files.prepare_log_folder(path, component.user, changes)
    for path, target in component.links.items():
        if os.path.dirname(path) == paths.CNI_BIN:
            cni_plugins.install(path, target, changes)
        elif files.is_ours_to_link(path, paths.RELEASES):
            changes.link(path, target)
    changes.link(_enabling_link(component), f"{paths.UNITS}/{component.unit}")
    changes.write(units.TARGET_FILE)
    changes.link(f"{paths.UNITS}/multi-user.target.wants/{units.TARGET}", units.TARGET_FILE.path)


def _converge_drop_in(component: Component, changes: Changes, warn: Warn) -> None:
    if not component.files and not state.exists(component.name):
        return
    known = state.load(component.name)
    if known.started_with or not state.exists(component.name):
        # No run was cut short, so the unit is running on what is there now, other people's edits included.
        watched = {*known.owned, *(file.path for file in component.files)}
        known.good_files = [file for path in sorted(watched) if (file := files.snapshot(path, path not in known.owned))]
        known.good_health = component.health
    _run(component, known, changes, warn)
    if not component.files and not changes.check_mode:
        state.forget(component.name)


def _run(component: Component, known: State, changes: Changes, warn: Warn, in_turn: bool = True) -> None:
    pending = component.pending if changes.check_mode else ()
    kubeconfigs = [config.file(changes.check_mode, pending, component.files) for config in component.kubeconfigs]
    wanted = _with_borrowed(component.files, known) + kubeconfigs
    digest = _digest(wanted, component.inputs)
    edited = any(files.read(file.path) != file.content for file in wanted if not file.live)
    stale = edited or known.started_with != digest or any(path in pending for path in component.inputs)
    if component.max_age_days and systemd.status(component.unit).age > component.max_age_days * 86400:
        stale = True
    if component.restart_reason:
        changes.note(component.restart_reason)
        stale = True
    if not (in_turn or changes.check_mode) and known.good_files and (stale or not _is_up(component)):
        raise RestartMustWait

    # Do not roll a drop-in back if its unit was already down, as kubeadm's kubelet is before it joins.
    skips_check = component.drop_in_for and not (stale and _is_up(component))
    for item in _outdated(known, component.stale_states) if stale else ():
        changes.note(f"discard {', '.join(item.paths + item.units)}")

    known.plan = codec.dumps(_to_store(component))
    key_owners.give_to_users(component.key_owners, changes)
    _write_files(component.name, wanted, known, changes, stale)
    if skips_check:
        if stale:
            _restart_without_check(component, changes, warn)
        outcome = Outcome.HEALTHY
    elif not stale and (present := _without_restart(component, changes.check_mode)):
        outcome = present
    else:
        changes.note(f"restart {component.unit}")
        if changes.check_mode:
            return
        outcome = _restart_or_roll_back(component, known, changes)

    if outcome is Outcome.HEALTHY:
        known.good_files, known.good_health, known.good_epoch = wanted, component.health, component.epoch
        known.good_stale_states, known.good_plan = component.stale_states, known.plan
        key_owners.give_to_root(component.key_owners, changes)
    else:
        warn(f"{component.name} is waiting for {', '.join(component.health.upstreams)}")
    known.started_with = digest
    if changes.check_mode:
        changes.unfinished |= not state.is_saved(component.name, known)
    else:
        state.save(component.name, known)


def _to_store(component: Component) -> Component:
    """Leaves out what concerns only this run."""
    checked = replace(component, flag_checks=[], config_checks=[])
    return replace(checked, downloads=Downloads(), image_files=[], pending=[], restart_reason="")


def _with_borrowed(planned: list[File], known: State) -> list[File]:
    """Marks the user's files that were there before any run wrote them, and keeps their content for a rollback."""
    found = [
        file.path for file in planned if file.variable and file.path not in known.owned and os.path.isfile(file.path)
    ]
    for path in found:
        if known.good_files and all(path != file.path for file in known.good_files):
            saved = files.snapshot(path, borrowed=True)
            known.good_files += [replace(saved, owner=files.owner_of(os.stat(path)))] if saved else []
    theirs = set(found) - state.owned_files() if found else set()
    return [replace(file, borrowed=True) if file.path in theirs else file for file in planned]


def _write_files(name: str, wanted: list[File], known: State, changes: Changes, stale: bool) -> None:
    """Records the intent before the first write, so that a run killed at any point is finished by the next."""
    wanted_paths = {file.path for file in wanted}
    ours = {file.path for file in wanted if not file.borrowed}
    known.owned = sorted({*known.owned, *ours})
    if stale:
        known.started_with = ""
    if not changes.check_mode:
        state.save(name, known)
    for file in wanted:
        changes.write(file)
    # A file that has left `host_files` stays while the unit, or a file that stays, names it.
    left = [file for file in known.good_files if file.variable and file.path not in wanted_paths]
    kept = named_files.with_those_named(wanted_paths, {file.path: file.content for file in left and left + wanted})
    _remove_files(name, [path for path in known.owned if path not in kept], changes)
    known.owned = sorted(ours)


def _remove_files(name: str, dropped: list[str], changes: Changes) -> None:
    shared = state.owned_files(but=name) if dropped else set()
    for path in dropped:
        if path not in shared:
            changes.remove(path)


def _is_up(component: Component) -> bool:
    return systemd.status(component.unit).running and health.is_healthy(component.health)


def _restart_without_check(drop_in: Component, changes: Changes, warn: Warn) -> None:
    if not changes.check_mode:
        systemd.control("daemon-reload")
    if systemd.status(drop_in.unit).meant_to_run:
        warn(f"{drop_in.unit} was not healthy before, so the change is made without being tried out")
        changes.act(f"restart {drop_in.unit}", partial(systemd.control, "restart", "--no-block", drop_in.unit))


def _outdated(known: State, planned: list[StaleState]) -> list[StaleState]:
    current = stale_state.resolved(planned)
    return [item for item in known.stale_states if item not in current]


def _without_restart(component: Component, check_mode: bool) -> Outcome | None:
    """Returns the component's present outcome, or None when it needs a restart."""
    if not (status := systemd.status(component.unit)).running:
        return Outcome.HEALTHY if status.meant_to_run and not check_mode and _comes_back(component) else None
    if health.is_healthy(component.health):
        return Outcome.HEALTHY
    if health.is_waiting(component.health):
        return Outcome.WAITING
    recovery = replace(component.health, timeout=RECOVERY_SECONDS, settle=0)
    recovers = not check_mode and health.watch(component.unit, recovery) is Outcome.HEALTHY
    return Outcome.HEALTHY if recovers else None


def _comes_back(component: Component) -> bool:
    """Waits for systemd to restart the unit, as after a controller has lost its lease to an API server's restart."""
    time.sleep(units.RESTART_SECONDS + 1)
    return health.watch(component.unit, replace(component.health, timeout=RECOVERY_SECONDS)) is Outcome.HEALTHY


def _restart_or_roll_back(component: Component, known: State, changes: Changes) -> Outcome:
    since = time.time()
    check = component.health if _can_go_back(component, known) else replace(component.health, settle=0)
    outcome = _restart(component, known, check, component.stale_states)
    if outcome is Outcome.EXITED and component.rolling and not known.good_files:
        # First starts are not in turn, and of the API servers that fill an empty etcd at once, one may lose and exit.
        outcome = _restart(component, known, check, component.stale_states)
    # If the component waits for a server that the last good files did not name, the new files are at fault.
    waits_as_before = not known.good_files or known.good_health.upstreams == check.upstreams
    if outcome is Outcome.HEALTHY and not waits_as_before and health.is_waiting(check):
        # The kubelet calls itself healthy without an API server.
        outcome = Outcome.WAITING
    if outcome is Outcome.HEALTHY or (outcome is Outcome.WAITING and waits_as_before):
        # Starting a target that is active would also start the units that someone has stopped.
        if not component.drop_in_for and not systemd.status(units.TARGET).running:
            systemd.control("start", "--no-block", units.TARGET)
        return outcome

    cause = {
        Outcome.WAITING: f"cannot reach {', '.join(check.upstreams)}",
        Outcome.UNHEALTHY: f"{outcome.value}: {timeouts.ran_out(time.time() - since)}",
    }.get(outcome, outcome.value)
    log = systemd.log(component.unit, since)
    if said := logs.cause(log):
        cause += f": {said}" if outcome is Outcome.EXITED else f"; it says: {said}"
    remedy = _roll_back(component, known)
    raise Failure(f"{component.unit} {cause}. {remedy}.", log, **changes.result())


def _can_go_back(component: Component, known: State) -> bool:
    # A drop-in can always go back, to having no files.
    return bool(known.good_files or component.drop_in_for)


def _roll_back(component: Component, known: State) -> str:
    if not _can_go_back(component, known):
        return NO_WAY_BACK
    if known.good_epoch != component.epoch:
        return f"The move from {known.good_epoch} to {component.epoch} cannot be undone, so the new files stay"
    known.plan = known.good_plan
    _write_files(component.name, known.good_files, known, Changes(check_mode=False), stale=True)
    if _restart(component, known, known.good_health, known.good_stale_states) not in (Outcome.HEALTHY, Outcome.WAITING):
        return "Its previous files are back, but it fails on those too"
    # The plan that failed may read other files than the one that runs again.
    restored = codec.loads(Component, known.good_plan) if known.good_plan else component
    known.started_with = _digest(known.good_files, restored.inputs)
    state.save(component.name, known)
    return "It is running again on its previous files"


def _restart(component: Component, known: State, check: Health, planned: list[StaleState]) -> Outcome:
    if outdated := _outdated(known, planned):
        # The unit is stopped first, or it would write that state again.
        systemd.control("stop", component.unit)
        stale_state.discard(outdated)
    known.stale_states = stale_state.resolved(planned)
    state.save(component.name, known)
    systemd.control("daemon-reload")
    try:
        systemd.control("restart", component.unit)
    except timeouts.TimedOut:
        return Outcome.UNHEALTHY
    except Failure:
        return Outcome.EXITED
    return health.watch(component.unit, check)


def remove(component: Component, changes: Changes) -> None:
    if systemd.status(component.unit).installed:
        changes.act(f"stop {component.unit}", partial(systemd.control, "stop", component.unit))
    known = state.load(component.name)
    if not changes.check_mode:
        stale_state.discard(known.stale_states)
    _remove_files(component.name, [_enabling_link(component), *known.owned], changes)
    changes.act("reload systemd", partial(systemd.control, "daemon-reload"))
    changes.act(f"forget {component.name}", partial(state.forget, component.name))


def _enabling_link(component: Component) -> str:
    return f"{paths.UNITS}/{units.TARGET}.wants/{component.unit}"


def _digest(written: list[File], inputs: list[str]) -> str:
    listed = (sorted(glob.glob(f"{glob.escape(path)}/*")) if os.path.isdir(path) else [path] for path in inputs)
    contents = {path: files.read(path) for found in listed for path in found if not os.path.isdir(path)}
    contents.update({file.path: file.content for file in written if not file.live})
    return codec.digest(contents)
