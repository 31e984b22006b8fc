"""The node's side of serving authentication: the client CA, the timer that refreshes it, and the kubelet's flags."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._base import addresses, codec, paths, values
from ..._base.errors import Failure, InvalidInput, Problems, Warn
from ..._base.timeouts import stretched
from ..._host import component
from ..._host.files import Changes, File
from ..._k8s import kubeconfig
from ..._k8s.client import Refused
from .. import spec
from ..unit import Kubelet, drop_in, find_kubelet
from . import client_ca, refresh, timer
from .client_ca import ClientCa
from .cluster import ClusterFacts
from .refresh import Record
from .request import Request, read_request

FLAGS = ("--anonymous-auth=false", "--authentication-token-webhook=true", "--authorization-mode=Webhook")
# From this release on, the kubelet also reloads the CA file for its TLS handshake, so it needs no restart.
RELOADS_FULLY = (1, 36)
# How long another API server may take to learn of a new binding.
RBAC_SECONDS = 10
_VIRTUAL_FILES = ("client.crt", "client.key", "server.crt", "server.key", "kubeconfig")


@dataclass(frozen=True)
class Target:
    # The name of the timer and of its record.
    name: str
    # This is None for a virtual kubelet.
    kubelet: Kubelet | None
    folder: str = ""

    @property
    def identity_files(self) -> list[str]:
        if self.kubelet:
            return []
        shared = self.folder == paths.PKI or os.path.exists(f"{self.folder}/ca.key")
        return [f"{self.folder}/{name}" for name in (*_VIRTUAL_FILES, *([] if shared else ["ca.crt"]))]


def converge(options: Mapping[str, Any], timer_script: str, changes: Changes, warn: Warn) -> dict[str, Any]:
    problems, seconds = Problems(), 0.0
    request = read_request(options, problems)
    with problems.about("interval"):
        seconds = values.duration(options["interval"])
        if 0 < seconds < 1:
            raise InvalidInput(f"{options['interval']} is under a second; 0 turns the timer off")
    with problems.about("virtual_name"):
        target = _target(options["virtual_name"], options["virtual_directory"])
    problems.raise_if_any()
    previous = refresh.load(timer.record_path(target.name)) or Record()
    if options["state"] == "absent":
        _remove(target, previous, changes, warn)
        return {}

    findings = codec.loads(ClusterFacts, options["findings"] or "{}")
    request = _with_defaults(request, target, previous, findings)
    kubelet = target.kubelet
    if changes.check_mode and _lacks_prerequisites(request, target, findings):
        changes.note(f"write {request.dest} and follow it, once {request.kubeconfig} and its kubelet are there")
        return {}
    if kubelet and not kubelet.installed:
        raise Failure("this host has no kubelet.service; install the kubelet first, or set kubelet_auth_virtual_name")
    found = _resolve(request, findings, changes.check_mode)
    for warning in found.warnings:
        warn(warning)
    reloads = kubelet is None or (kubelet.version is not None and kubelet.version.series >= RELOADS_FULLY)
    owned = sorted([request.dest, *target.identity_files])
    record = Record(request=request, restarts_kubelet=options["restart"] and not reloads, owned=owned)
    _apply(target, record, previous, found, changes, warn)
    with changes.locking(paths.STATE):
        if seconds and found.source != "data":
            timer.ensure(target.name, seconds, timer_script, changes)
        else:
            timer.remove(target.name, changes)
    return found.result()


def _target(virtual_name: str | None, folder: str | None) -> Target:
    if not virtual_name:
        return Target("boatyard-kubelet-auth", find_kubelet())
    name = addresses.dns_name(virtual_name)
    return Target(f"boatyard-kubelet-auth-{name}", None, os.path.abspath(folder or f"/etc/virtual-kubelet/{name}"))


def _with_defaults(request: Request, target: Target, previous: Record, findings: ClusterFacts) -> Request:
    if target.kubelet:
        # A stopped kubelet has no flags to read, so the last run's kubeconfig is the fallback.
        own = target.kubelet.flag("kubeconfig") or previous.request.kubeconfig or spec.KUBECONFIG
        dest = paths.KUBELET_CLIENT_CA
    else:
        own, dest = f"{target.folder}/kubeconfig", f"{target.folder}/client-ca.crt"
    if request.dest in target.identity_files:
        raise InvalidInput(f"dest: {request.dest} is part of the node's identity; choose a file of its own")
    return replace(
        request,
        kubeconfig=request.kubeconfig or own,
        dest=request.dest or dest,
        front_proxy_cas=findings.front_proxy_cas,
        cluster_cas=findings.cluster_cas,
    )


def _lacks_prerequisites(request: Request, target: Target, findings: ClusterFacts) -> bool:
    """Tells whether this task needs something that earlier tasks did not make, because they ran in check mode."""
    if target.kubelet:
        return findings.unbuilt or not target.kubelet.installed
    return findings.unbuilt or (request.kubeconfig in target.identity_files and not os.path.exists(request.kubeconfig))


def _resolve(request: Request, findings: ClusterFacts, check_mode: bool) -> ClientCa:
    deadline = time.monotonic() + stretched(RBAC_SECONDS)
    while True:
        try:
            return client_ca.resolve(request)
        except Refused as error:
            if error.status != 403 or findings.foreseen is None or time.monotonic() > deadline:
                raise
            if check_mode:
                return findings.foreseen
        time.sleep(0.5)


def _apply(target: Target, record: Record, previous: Record, found: ClientCa, changes: Changes, warn: Warn) -> None:
    def saved(owned: list[str]) -> File:
        return File(timer.record_path(target.name), codec.dumps(replace(record, owned=owned)), 0o600)

    unused = sorted(set(previous.owned) - set(record.owned))
    with changes.locking(paths.STATE):
        changes.write(saved(record.owned + unused))
        refresh.install(found, record, changes)
    if target.kubelet:
        # The bundle is not an input of the component, or a change by the timer would make the next run restart it.
        flags = [*FLAGS, f"--client-ca-file={record.request.dest}"]
        component.converge(drop_in("auth", target.kubelet, flags), changes, warn)
    with changes.locking(paths.STATE):
        refresh.restart_if_stale(record, changes)
        # The old files are removed only now, when no kubelet reads them any more.
        for path in unused:
            if path not in (record.request.file, *kubeconfig.paths_in(record.request.kubeconfig)):
                changes.remove(path)
        if unused:
            changes.write(saved(record.owned))


def _remove(target: Target, previous: Record, changes: Changes, warn: Warn) -> None:
    with changes.locking(paths.STATE):
        timer.remove(target.name, changes)
    if target.kubelet:
        component.converge(drop_in("auth", target.kubelet, []), changes, warn)
    with changes.locking(paths.STATE):
        for path in [*previous.owned, timer.record_path(target.name)]:
            changes.remove(path)
