"""Runs several steps of a host's plan in one process, because starting a module takes longer than most steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._base import paths
from .._base.errors import Failure
from .._host.module_call import ModuleCall

Options = dict[str, Any]
Work = Callable[[ModuleCall], Mapping[str, Any]]


def run_all(steps: Sequence[tuple[Work, Options]], call: ModuleCall) -> Options:
    """Stops at a step that fails or must wait for its turn. `steps_done` in the result counts those before it."""
    results: list[Mapping[str, Any]] = []
    for work, options in steps:
        try:
            result = work(ModuleCall(with_defaults(options), call.check_mode, call.diff, call.warn))
        except Failure as failure:
            failure.result = {**merged([*results, failure.result]), "steps_done": len(results)}
            raise
        if result.get("needs_turn"):
            return {**merged([*results, result]), "steps_done": len(results)}
        results.append(result)
    return {**merged(results), "steps_done": len(results)}


def merged(results: Iterable[Mapping[str, Any]]) -> Options:
    """Returns one result with the changes of all. Of any other value, the last one counts."""
    total: Options = {"changed": False, "actions": [], "paths": []}
    for result in results:
        lists = {key: total.get(key, []) + result[key] for key in ("actions", "paths", "diff") if key in result}
        total = {**total, **result, **lists, "changed": total["changed"] or bool(result.get("changed"))}
    return total


def with_defaults(options: Options) -> Options:
    """An option that the plan leaves out is unset or false, and the PKI is in its usual folder."""
    return defaultdict(lambda: None, {"directory": paths.PKI, **options})


def work_of(module: str) -> Work:
    """Returns the module's function. Only that one is imported, since a host compiles whatever it imports."""
    run: Work
    if module == "addons":
        from .._addons.addons import run
    elif module == "artifacts":
        from .._host.artifacts import run
    elif module == "component":
        from .._host.component import run
    elif module == "encapsulation":
        from .._nodes.encapsulation import run
    elif module == "etcd_member":
        from .._etcd.member import run
    elif module == "host_setup":
        from .._host.setup import run
    elif module == "joining":
        from .._joining.joining import run
    elif module == "kubeconfig":
        from .._host.kubeconfig_writer import run
    elif module == "manifests":
        from .._k8s.apply import run
    elif module == "network_warnings":
        from .._nodes.network_warnings import run
    elif module == "node_check":
        from .._nodes.node_check import run
    elif module == "nodes":
        from .._nodes.nodes import run
    elif module == "pki_authority":
        from .._pki.authority import run
    elif module == "pki_install":
        from .._pki.host_certificates import run_install as run
    elif module == "pki_request":
        from .._pki.host_certificates import run_request as run
    elif module == "pki_sign":
        from .._pki.signing import run
    elif module == "pod_traffic":
        from .._nodes.pod_traffic import run
    elif module == "ready_nodes":
        from .._nodes.readiness import run
    elif module == "token_issuers":
        from .._host.token_issuers import run
    elif module == "virtual_address":
        from .._nodes.virtual_address import run
    else:
        raise Failure(f"the module {module} runs only as a task of its own")
    return run
