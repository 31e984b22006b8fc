"""The plans of the rotate_ca role."""

from __future__ import annotations

from typing import Any

from .._base import codec
from .._base.errors import InvalidInput, some
from .._pki.rotation.request import Request
from .._pki.rotation.rotation_record import DONE
from . import pki
from .common.context import HostContext


def _request(context: HostContext) -> dict[str, Any]:
    options = context.settings.rotate_ca
    host_states = {name: host_state for name in context.play_hosts() if (host_state := context.state_of(name))}
    empty = [name for name, host_state in host_states.items() if host_state.facts and not host_state.facts.in_cluster]
    if empty:
        raise InvalidInput(f"nothing runs on {some(empty)} yet; run bootstrap first")
    request = Request(
        context.admin_access,
        options.parts,
        nodes=[host_state.member.name for host_state in host_states.values() if host_state.member],
        unfinished=any(host_state.pki.phase != DONE for host_state in host_states.values()),
        roll_pods=options.roll_pods,
        renew_tokens=options.renew_tokens,
        disregard=options.disregard,
        timeout=options.timeout,
    )
    return {**pki.authority_options(context), "spec": codec.dumps(request)}


def _pod_tokens(context: HostContext) -> dict[str, Any]:
    options = context.settings.rotate_ca
    return {"grace": options.token_grace, "timeout": options.timeout}


STEPS = {"rotation": _request, "pod_tokens": _pod_tokens}
