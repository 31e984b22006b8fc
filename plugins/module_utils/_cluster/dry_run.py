"""Runs all of a host's steps in check mode and in one process, to find those that have nothing to do."""

from __future__ import annotations

from collections.abc import Mapping

from .._base import paths
from .._base.errors import Failure
from .._base.libraries import MissingPyYaml
from .._host import files
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._pki import host_certificates
from .steps import Options, with_defaults, work_of


def _request_with_own_authorities(call: ModuleCall) -> Options:
    """Runs pki_request with the host's own CAs. The result holds only if the primary's turn out to be the same."""
    issuers = {item["issuer"] for item in call.params["certificates"]}
    call.params["authorities"] = held = {name: files.read(paths.certificate(name)) or "" for name in issuers}
    return {**host_certificates.run_request(call), "authorities": held}


def unchanged_steps(steps: Mapping[str, tuple[str, Options]], check_mode: bool) -> dict[str, Options]:
    """Returns the results of the steps that change nothing, wait for nothing and warn of nothing."""
    found, locks = {}, Changes(check_mode)
    # A module of a killed run may still be at work.
    with locks.locking(paths.STATE), locks.locking(paths.PKI):
        for step, (module, options) in steps.items():
            warnings: list[str] = []
            work = _request_with_own_authorities if module == "pki_request" else work_of(module)
            call = ModuleCall(with_defaults(options), check_mode=True, diff=False, warn=warnings.append)
            try:
                result = work(call)
            except (Failure, OSError, MissingPyYaml):
                continue
            has_work = result["changed"] or result.get("waiting") or result.get("full") or call.changes.unfinished
            if not (has_work or warnings):
                found[step] = {key: value for key, value in result.items() if key not in ("diff", "changed_at")}
    return found
