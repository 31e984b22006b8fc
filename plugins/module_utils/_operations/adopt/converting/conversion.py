"""Replaces the other tool's programs on one host by our components.

It is all one call of a module, so that a host is not left halfway when the controller is killed. Every step can be
repeated, so the next run finishes it when the host itself went down.
"""

from __future__ import annotations

import os
from collections.abc import Collection

from ...._base import paths
from ...._base.errors import Failure
from ...._etcd import client as etcd
from ...._host import commands, component, health, state, systemd, units
from ...._host.adoption import CONVERTING, WAITING, Record
from ...._host.component import Component
from ...._host.files import Changes
from ...._host.waiting import wait_until
from ...._k8s.client import Client
from ...._kubeadm import programs
from ...._kubeadm.programs import APISERVER, CONTAINERD, CONTROLLER_MANAGER, ETCD, KUBELET, SCHEDULER
from ...._pki.model import ETCD_CA
from . import package_holds, proxy_daemon_set, saved_files, staged_pki, stopping, their_files
from .plan import BALANCER, PROXY, Conversion
from .their_files import KUBEADM_DROP_IN, RENEWAL_TIMER

_CONTROL_PLANE = (APISERVER, CONTROLLER_MANAGER, SCHEDULER)


def begin(conversion: Conversion, record: Record) -> None:
    """Saves all that may change. Until it returns, nothing has."""
    if record.phase == WAITING or programs.running().keys() & {APISERVER, ETCD}:
        stopping.await_redundancy(conversion)
    if record.phase == WAITING:
        stopping.await_static_pods()
        running = programs.running()
        if not conversion.component(CONTAINERD):
            running.pop(CONTAINERD, None)
        record.programs = [*running, *([PROXY] if stopping.has_proxy_pod() else [])]
        record.units = [f"{name}.service" for name, program in running.items() if not program.is_static_pod]
        record.units += [RENEWAL_TIMER] if systemd.status(RENEWAL_TIMER).running else []
        record.reached_service = PROXY in record.programs and health.accepts(conversion.service_url)
        record.their_files = their_files.by_program(running)
        owned = [path for listed in record.their_files.values() for path in listed if path.startswith("/usr/")]
        record.held_packages = package_holds.to_hold(conversion.package_manager, owned)
    record.phase = CONVERTING
    for planned in conversion.components:
        for folder in filter(os.path.isdir, _written_folders(planned)):
            record.owners.setdefault(folder, f"{os.stat(folder).st_uid}:{os.stat(folder).st_gid}")
    saved_files.save(record, _touched(conversion, record))


def convert(conversion: Conversion, record: Record, changes: Changes) -> None:
    _HostConversion(conversion, record, changes).run()


def _written_folders(planned: Component) -> list[str]:
    return [*(folder.path for folder in planned.folders if folder.owner), *planned.log_folders] if planned.user else []


def _masks(record: Record, name: str) -> list[str]:
    return [*their_files.masks(record.their_files.get(name, [])), *([KUBEADM_DROP_IN] if name == KUBELET else [])]


def _touched(conversion: Conversion, record: Record) -> list[str]:
    found = [*staged_pki.destinations(), paths.key(ETCD_CA), units.TARGET_FILE.path]
    found += [f"{paths.UNITS}/multi-user.target.wants/{units.TARGET}"]
    found += [f"{paths.KUBERNETES}/{name}.conf" for name in ("admin", "super-admin")]
    found += [package_holds.DNF_CONFIG] if conversion.package_manager == "dnf" else []
    for name, listed in record.their_files.items():
        found += [*listed, *_masks(record, name)]
    for planned in conversion.components:
        found += [file.path for file in planned.files] + [config.path for config in planned.kubeconfigs]
        # CNI plugins are only added, and pods may come to depend on them.
        found += [path for path in planned.links if not path.startswith(paths.CNI_BIN)]
    return found


class _HostConversion:
    def __init__(self, conversion: Conversion, record: Record, changes: Changes) -> None:
        self._plan, self._record, self._changes = conversion, record, changes

    def run(self) -> None:
        self._stop_units([RENEWAL_TIMER])
        self._control_plane()
        self._balancer()
        # The kubelet stops first, so that it never finds its runtime gone.
        self._stop_units([KUBELET, CONTAINERD])
        self._start(CONTAINERD, KUBELET)
        self._proxy()
        package_holds.hold(self._plan.package_manager, self._record.held_packages)

    def _control_plane(self) -> None:
        # The API server goes first, so that its clients move on to another and none waits for a stopped etcd.
        for names in (_CONTROL_PLANE, (ETCD,)):
            stopping.stop_static_pods(self._record, names)
            self._stop_units(names)
        staged_pki.install()
        if not self._plan.component(APISERVER):
            # Only control planes keep the CAs' keys.
            saved_files.remove([paths.key(ETCD_CA)])
        for script in self._plan.scripts:
            self._changes.write(script)
        self._start(ETCD)
        if self._plan.component(ETCD):
            wait_until(lambda: [] if etcd.local().is_healthy() else ["etcd is not part of a quorum"], stopping.SECONDS)
        self._start(*_CONTROL_PLANE)

    def _balancer(self) -> None:
        if self._plan.component(BALANCER) and not state.exists(BALANCER):
            self._remove_files(programs.BALANCERS)
            stopping.await_closed(self._plan.balancer_url)
        self._start(BALANCER)

    def _proxy(self) -> None:
        if self._plan.node_access:
            proxy_daemon_set.mark(Client(self._plan.node_access), self._plan.node_name, adopted=True)
            stopping.await_no_proxy_pod()
            self._start(PROXY)
        if self._record.reached_service:
            url = self._plan.service_url
            wait_until(lambda: [] if health.accepts(url) else [f"the Service at {url} no longer answers"], 30)

    def _stop_units(self, names: Collection[str]) -> None:
        """Once a component has a state file, its unit and its files are ours."""
        theirs = [name for name in names if name in self._record.their_files and not state.exists(name)]
        for unit in (name if name == RENEWAL_TIMER else f"{name}.service" for name in theirs):
            if unit in self._record.units:
                stopping.stop_unit(unit)
        self._remove_files(theirs)
        if any(path.endswith((".service", ".timer")) for name in theirs for path in self._record.their_files[name]):
            systemd.control("daemon-reload")

    def _remove_files(self, names: Collection[str]) -> None:
        for name in (name for name in names if name in self._record.their_files):
            saved_files.remove(self._record.their_files[name])
            self._changes.note(f"move the files of {name} to {saved_files.FOLDER}")
            for mask in _masks(self._record, name):
                self._changes.link(mask, os.devnull)

    def _start(self, *names: str) -> None:
        for planned in filter(None, map(self._plan.component, names)):
            for folder in filter(os.path.isdir, _written_folders(planned)):
                give(folder, f"{planned.user}:")
            component.converge(planned, self._changes, _refuse_waiting)


def give(folder: str, owner: str) -> None:
    commands.run("chown", "--recursive", "--no-dereference", owner, "--", f"{folder}/.")


def _refuse_waiting(reason: str) -> None:
    raise Failure(reason)
