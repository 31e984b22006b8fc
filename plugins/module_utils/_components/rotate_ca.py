"""The plans of the rotate_ca role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base import codec
from .._base.errors import InvalidInput, some
from .._base.options import BOOLEAN, list_of, number, one_of, option
from .._pki.rotation.request import CONCERNS, Request
from .._pki.rotation.rotation_record import DONE
from .._pki.sources import PARTS
from . import pki
from .common.context import HostContext
from .common.definition import Definition, Hosts, Step


@dataclass(frozen=True)
class RotationOptions:
    parts: list[str] = option(list_of(one_of(*PARTS)), list(PARTS), "What a new rotation replaces.")
    roll_pods: bool = option(BOOLEAN, False, "Roll the Deployments, DaemonSets and StatefulSets that have older pods.")
    renew_tokens: bool = option(BOOLEAN, False, "Renew the service-account tokens that are kept in Secrets.")
    disregard: list[str] = option(
        list_of(one_of(*CONCERNS)),
        [],
        "Go on in spite of older V(pods), V(nodes) outside the inventory, or old V(tokens) in Secrets.",
    )
    token_grace: int = option(number(0, 3600), 60, "Seconds that programs in pods get to read a new token.")
    timeout: int = option(number(1), 600, "Seconds to wait for pods to be replaced, and for new tokens.")


def _request(context: HostContext) -> dict[str, Any]:
    options = context.settings.rotate_ca
    host_states = {name: state for name in context.play_hosts() if (state := context.state_of(name))}
    empty = [name for name, state in host_states.items() if state.facts and not state.facts.in_cluster]
    if empty:
        raise InvalidInput(f"nothing runs on {some(empty)} yet; run bootstrap first")
    request = Request(
        context.admin_access,
        options.parts,
        nodes=[state.member.name for state in host_states.values() if state.member],
        unfinished=any(state.pki.phase != DONE for state in host_states.values()),
        roll_pods=options.roll_pods,
        renew_tokens=options.renew_tokens,
        disregard=options.disregard,
        timeout=options.timeout,
    )
    return {**pki.authority_options(context), "spec": codec.dumps(request)}


def _pod_tokens(context: HostContext) -> dict[str, Any]:
    options = context.settings.rotate_ca
    return {"grace": options.token_grace, "timeout": options.timeout}


DEFINITION = Definition(
    role="rotate_ca",
    options=RotationOptions,
    hosts=Hosts.NONE,
    steps={"rotation": Step("pki_rotation", _request), "pod_tokens": Step("pod_tokens", _pod_tokens)},
)
