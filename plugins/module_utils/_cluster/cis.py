"""Names the scored checks of the CIS benchmark 1.12 that the user's own settings undo under the profile `cis`."""

from __future__ import annotations

from collections.abc import Callable

from .._base import flags, paths
from .._base.errors import InvalidInput
from .._components import apiserver_config, kubelet, scheduler
from .._components.common.context import HostContext
from .._host import units
from . import registry

Condition = Callable[[str], bool]


def _at_least(least: int) -> Condition:
    return lambda value: value.isdigit() and int(value) >= least


def _lists(word: str) -> Condition:
    return lambda value: word in value.split(",")


def _lacks(word: str) -> Condition:
    return lambda value: word not in value.split(",")


def _one_of(*allowed: str) -> Condition:
    return lambda value: value.lower() in allowed


_UNSET, _FALSE, _LOOPBACK = _one_of(""), _one_of("false"), _one_of("127.0.0.1")
# Each check has its number, its flag, and what the flag's value must be. An absent flag has an empty value.
_CHECKS: dict[str, list[tuple[str, str, Condition]]] = {
    "kube-apiserver": [
        ("1.2.2", "token-auth-file", _UNSET),
        ("1.2.5", "kubelet-certificate-authority", bool),
        ("1.2.6", "authorization-mode", _lacks("AlwaysAllow")),
        ("1.2.10", "enable-admission-plugins", _lacks("AlwaysAdmit")),
        ("1.2.12", "disable-admission-plugins", _lacks("ServiceAccount")),
        ("1.2.13", "disable-admission-plugins", _lacks("NamespaceLifecycle")),
        ("1.2.14", "enable-admission-plugins", _lists("NodeRestriction")),
        ("1.2.15", "profiling", _FALSE),
        ("1.2.16", "audit-log-path", bool),
        ("1.2.17", "audit-log-maxage", _at_least(30)),
        ("1.2.18", "audit-log-maxbackup", _at_least(10)),
        ("1.2.19", "audit-log-maxsize", _at_least(100)),
        ("1.2.21", "service-account-lookup", _one_of("", "true")),
        ("1.2.30", "service-account-extend-token-expiration", _FALSE),
    ],
    "kube-controller-manager": [
        ("1.3.2", "profiling", _FALSE),
        ("1.3.3", "use-service-account-credentials", _one_of("true")),
        ("1.3.6", "feature-gates", _lacks("RotateKubeletServerCertificate=false")),
        ("1.3.7", "bind-address", _LOOPBACK),
    ],
    "kube-scheduler": [("1.4.1", "profiling", _FALSE), ("1.4.2", "bind-address", _LOOPBACK)],
    "etcd": [
        ("2.2", "client-cert-auth", _one_of("true")),
        ("2.3", "auto-tls", _one_of("", "false")),
        ("2.5", "peer-client-cert-auth", _one_of("true")),
        ("2.6", "peer-auto-tls", _one_of("", "false")),
    ],
    "kube-proxy": [("4.3.1", "metrics-bind-address", lambda value: not value or value.startswith("127.0.0.1"))],
}
# Metrics on the node's address have their own variable, and docs/reference/security.md lists the deviation.
_OF_METRICS = ("1.3.7", "1.4.2", "4.3.1")


def warnings(context: HostContext) -> list[str]:
    if context.settings.kube.profile != "cis":
        return []
    try:
        commands = {
            item.name: units.command_in(item.files[0].content) for item in registry.components(context) if item.files
        }
        found = [
            *_of_flags(context, commands),
            *(_of_apiserver(context, commands["kube-apiserver"]) if context.member.control_plane else []),
        ]
    except InvalidInput:
        # The plan's own check reports that.
        return []
    if "kube-scheduler" in commands and scheduler.CONFIG.read(context.settings.scheduler.config).get("enableProfiling"):
        found.append("1.4.1 (enableProfiling of scheduler_config)")
    found += _of_kubelet(context) if context.member.node else []
    owned = [
        item.dest
        for item in context.settings.host.files
        if item.dest.startswith(f"{paths.PKI}/") and _is_not_root(item.owner)
    ]
    owned += [paths.key(item.name) for item in context.settings.pki.certificates if _is_not_root(item.owner)]
    found += [f"1.1.19 (the owner of {path})" for path in owned]
    return [f"kube_profile is cis, but other variables undo {', '.join(found)}"] if found else []


def _of_flags(context: HostContext, commands: dict[str, list[str]]) -> list[str]:
    accepted = _OF_METRICS if context.settings.kube.metrics_address == "node" else ()
    return [
        f"{number} (--{flag} of {name})"
        for name, command in commands.items()
        for number, flag, holds in _CHECKS.get(name, ())
        if number not in accepted and not holds(flags.value_of(flag, command))
    ]


def _of_apiserver(context: HostContext, command: list[str]) -> list[str]:
    modes = flags.value_of("authorization-mode", command)
    # Nothing is known of a file that only a flag names.
    authorizers = modes.split(",") if modes else apiserver_config.plan(context).authorizers or ["Node", "RBAC"]
    found = [
        f"{number} (the authorizer {name})"
        for number, name in (("1.2.7", "Node"), ("1.2.8", "RBAC"))
        if name not in authorizers
    ]
    if not modes and "AlwaysAllow" in authorizers:
        found.append("1.2.6 (the authorizer AlwaysAllow)")
    admission = apiserver_config.ADMISSION
    is_off = "PodSecurity" in flags.value_of("disable-admission-plugins", command).split(",")
    if is_off or flags.value_of(admission.flag, command) != admission.path:
        found.append(f"the Pod Security defaults (--{'disable-admission-plugins' if is_off else admission.flag})")
    return found


def _of_kubelet(context: HostContext) -> list[str]:
    """Has only two checks, since the kubelet's spec refuses what would undo the others."""
    rendered = kubelet.kubelet_spec(context)
    switches = (
        ("4.2.6", "make-iptables-util-chains", "makeIPTablesUtilChains"),
        ("4.2.10", "rotate-certificates", "rotateCertificates"),
    )
    return [
        f"{number} (the kubelet's {key})"
        for number, flag, key in switches
        if _FALSE(flags.value_of(flag, rendered["args"]) or str(rendered["config"].get(key)))
    ]


def _is_not_root(owner: str) -> bool:
    return owner not in ("", "root", "root:root")
