"""Runs the steps of many tasks in check mode, in one process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._api import addons, joining, node_check, nodes, objects, readiness
from .._base import paths, wire
from .._base.errors import Failure
from .._etcd import member
from .._host import component, files, kubeconfig, setup, trial
from .._host.files import Changes
from .._pki import authority, leaves, sources
from .._pki.model import read_certificates

Options = dict[str, Any]
Warn = Callable[[str], None]


def settled(steps: Mapping[str, tuple[str, Options]], check_mode: bool) -> dict[str, Options]:
    """`steps` are modules with their options. Returns the results of those that have nothing to do or to say."""
    found, locks = {}, Changes(check_mode)
    # A module of a killed run may still be at work.
    with locks.locking(paths.STATE), locks.locking(paths.PKI):
        for step, (module, options) in steps.items():
            changes, warnings = Changes(check_mode=True), list[str]()
            try:
                result = _run(module, options, changes, warnings.append)
            except (Failure, OSError):
                continue
            if not (changes.paths or changes.actions or changes.unfinished or warnings):
                found[step] = result
    return found


def _run(module: str, options: Options, changes: Changes, warn: Warn) -> Options:
    """What the module does, and what later tasks read of its result."""
    spec = options.get("spec", "")
    if module == "artifacts":
        trial.prepare(wire.loads(trial.Preparation, spec), changes)
    elif module == "host_setup":
        setup.prepare(wire.loads(setup.Setup, spec), changes)
    elif module == "pki_authority":
        given = sources.from_options({"cfssl": None, "cfssl_token": None, **options}, warn)
        return {"certificates": authority.ensure_shared(paths.PKI, given, options["owners"], changes, warn)}
    elif module == "pki_request":
        return _request(options, changes)
    elif module == "etcd_member":
        planned = wire.loads(member.Member, spec)
        if not member.converge(planned, changes, warn, in_turn=False, join=False) or member.is_full(planned):
            changes.unfinished = True
        return {"waiting": False, "full": False}
    elif module == "component":
        component.converge(wire.loads(component.Component, spec), changes, warn)
        return {"waiting": False}
    elif module == "kubeconfig":
        for wanted in options["kubeconfigs"]:
            changes.write(kubeconfig.from_options(wanted).file())
    elif module == "manifests":
        objects.converge(wire.loads(objects.Manifests, spec), changes)
    elif module == "joining":
        joining.converge(wire.loads(joining.Joining, spec), changes, warn)
    elif module == "nodes":
        nodes.converge(wire.loads(nodes.Nodes, spec), changes)
    elif module == "ready_nodes":
        readiness.converge(wire.loads(readiness.Readiness, spec), changes, warn)
    elif module == "node_check":
        node_check.converge(wire.loads(node_check.NodeCheck, spec), changes, warn)
    elif module == "addons":
        addons.converge(wire.loads(addons.Addons, spec), changes, warn)
    else:
        raise ValueError(module)
    return {}


def _request(options: Options, changes: Changes) -> Options:
    """Judged by the CAs that are here. The result holds only if the lead then has the same."""
    wanted = read_certificates(options["certificates"])
    held = {item.issuer: files.read(paths.certificate(item.issuer)) or "" for item in wanted}
    leaves.request(paths.PKI, wanted, held, changes, options["renew"])
    return {"requests": {}, "reasons": {}, "authorities": held}
