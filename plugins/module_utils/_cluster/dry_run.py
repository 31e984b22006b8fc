"""Runs the steps of many tasks in check mode, in one process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._addons import addons
from .._base import codec, paths
from .._base.errors import Failure
from .._etcd import member
from .._host import component, files, flag_check, kubeconfig, setup
from .._host.files import Changes
from .._joining import joining
from .._k8s import apply
from .._nodes import node_check, nodes, readiness
from .._pki import authority, host_certificates, sources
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
        flag_check.prepare(codec.loads(flag_check.Preparation, spec), changes)
    elif module == "host_setup":
        setup.prepare(codec.loads(setup.Setup, spec), changes)
    elif module == "pki_authority":
        given = sources.from_options({"cfssl": None, "cfssl_token": None, **options}, warn)
        return {"certificates": authority.ensure_shared(paths.PKI, given, options["owners"], changes, warn)}
    elif module == "pki_request":
        return _request(options, changes)
    elif module == "etcd_member":
        planned = codec.loads(member.Member, spec)
        if not member.converge(planned, changes, warn, in_turn=False, join=False) or member.is_full(planned):
            changes.unfinished = True
        return {"waiting": False, "full": False}
    elif module == "component":
        component.converge(codec.loads(component.Component, spec), changes, warn)
        return {"waiting": False}
    elif module == "kubeconfig":
        for wanted in options["kubeconfigs"]:
            changes.write(kubeconfig.from_options(wanted).file())
    elif module == "manifests":
        apply.converge(codec.loads(apply.Manifests, spec), changes)
    elif module == "joining":
        joining.converge(codec.loads(joining.Joining, spec), changes, warn)
    elif module == "nodes":
        nodes.converge(codec.loads(nodes.Nodes, spec), changes)
    elif module == "ready_nodes":
        readiness.converge(codec.loads(readiness.Readiness, spec), changes, warn)
    elif module == "node_check":
        node_check.converge(codec.loads(node_check.NodeCheck, spec), changes, warn)
    elif module == "addons":
        addons.converge(codec.loads(addons.Addons, spec), changes, warn)
    else:
        raise ValueError(module)
    return {}


def _request(options: Options, changes: Changes) -> Options:
    """Judged by the CAs that are here. The result holds only if the lead then has the same."""
    wanted = read_certificates(options["certificates"])
    held = {item.issuer: files.read(paths.certificate(item.issuer)) or "" for item in wanted}
    host_certificates.request(paths.PKI, wanted, held, changes, options["renew"])
    return {"requests": {}, "reasons": {}, "authorities": held}
