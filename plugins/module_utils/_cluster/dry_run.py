"""Runs all of a host's steps in check mode and in one process, to find those that have nothing to do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from .._addons import addons
from .._base import paths
from .._base.errors import Failure
from .._base.libraries import MissingPyYaml
from .._etcd import member
from .._host import artifacts, component, files, kubeconfig_writer, setup, token_issuers
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._joining import joining
from .._k8s import apply
from .._nodes import encapsulation, network_warnings, node_check, nodes, pod_traffic, readiness
from .._pki import authority, host_certificates

Options = dict[str, Any]


def _request_with_own_authorities(call: ModuleCall) -> Options:
    """Runs pki_request with the host's own CAs. The result holds only if the primary's turn out to be the same."""
    issuers = {item["issuer"] for item in call.params["certificates"]}
    call.params["authorities"] = held = {name: files.read(paths.certificate(name)) or "" for name in issuers}
    return {**host_certificates.run_request(call), "authorities": held}


FUNCTIONS: dict[str, Callable[[ModuleCall], Options]] = {
    "addons": addons.run,
    "artifacts": artifacts.run,
    "component": component.run,
    "encapsulation": encapsulation.run,
    "etcd_member": member.run,
    "host_setup": setup.run,
    "joining": joining.run,
    "kubeconfig": kubeconfig_writer.run,
    "manifests": apply.run,
    "network_warnings": network_warnings.run,
    "node_check": node_check.run,
    "nodes": nodes.run,
    "pki_authority": authority.run,
    "pki_request": _request_with_own_authorities,
    "pod_traffic": pod_traffic.run,
    "ready_nodes": readiness.run,
    "token_issuers": token_issuers.run,
}


def unchanged_steps(steps: Mapping[str, tuple[str, Options]], check_mode: bool) -> dict[str, Options]:
    """Returns the results of the steps that change nothing, wait for nothing and warn of nothing."""
    found, locks = {}, Changes(check_mode)
    # A module of a killed run may still be at work.
    with locks.locking(paths.STATE), locks.locking(paths.PKI):
        for step, (module, options) in steps.items():
            warnings: list[str] = []
            # An option that the plan leaves out is unset or false, and the PKI is in its usual folder.
            params = defaultdict(lambda: None, {"directory": paths.PKI, **options})
            call = ModuleCall(params, check_mode=True, diff=False, warn=warnings.append)
            try:
                result = FUNCTIONS[module](call)
            except (Failure, OSError, MissingPyYaml):
                continue
            has_work = result["changed"] or result.get("waiting") or result.get("full") or call.changes.unfinished
            if not (has_work or warnings):
                found[step] = {key: value for key, value in result.items() if key not in ("diff", "changed_at")}
    return found
