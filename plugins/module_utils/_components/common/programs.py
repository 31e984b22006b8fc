"""What the plans of Kubernetes' own programs share."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._base import addresses, flags, paths
from ..._host import units
from ..._host.component import Component
from ..._host.flag_check import FlagCheck
from ..._host.health import Health
from ..._host.kubeconfig_writer import KubeconfigSpec
from ..._kubelet import spec
from ..._pki.model import Certificate
from . import credentials, host_files, metrics, releases
from .context import HostContext
from .options import ControllerOptions, DaemonOptions, KubeconfigOptions, ProgramOptions

LOOPBACK = ["localhost", "127.0.0.1", "::1"]

# A flag with one of these endings names a file that the program reads when it starts.
_FILE_FLAGS = ("-file", "-certificate", "-key", "-certificate-authority", "certfile", "keyfile", "cafile", "config")


def verbosity(context: HostContext, own: int | None) -> int:
    return context.settings.kube.verbosity if own is None else own


def feature_gates(context: HostContext, options: ProgramOptions) -> dict[str, bool]:
    return {**context.settings.kube.feature_gates, **options.feature_gates}


def extra_args(context: HostContext, options: DaemonOptions) -> dict[str, Any]:
    return {**context.settings.kube.extra_args, **options.extra_args}


def arguments(context: HostContext, options: ProgramOptions, own: Mapping[str, Any]) -> list[str]:
    common = {
        "v": verbosity(context, options.verbosity),
        "feature-gates": flags.joined(feature_gates(context, options)),
    }
    return flags.render({**common, **own}, extra_args(context, options))


def input_files(args: Sequence[str], reloaded: Sequence[str] = ()) -> list[str]:
    """Returns the files whose change needs a restart. The user's own, such as an audit policy, count too."""
    pairs = (arg.split("=", 1) for arg in args)
    spared = {f"--{flag}" for flag in (*reloaded, "log-file", "lock-file")}
    named = {value for flag, value in pairs if flag.endswith(_FILE_FLAGS) and flag not in spared}
    # This flag's value is a certificate, its key, and after a colon the names that they serve.
    for value in named.intersection(arg.partition("=")[2] for arg in args if arg.startswith("--tls-sni-cert-key=")):
        named = (named - {value}) | set(value.partition(":")[0].split(","))
    return sorted(path for path in named if path.startswith("/"))


def log_files(args: Sequence[str]) -> list[str]:
    """Returns the paths of the API server's audit log and of etcd's logs."""
    named = [flags.value_of("audit-log-path", list(args)), *flags.value_of("log-outputs", list(args)).split(",")]
    return [path for path in named if path.startswith("/") and not path.startswith("/dev/")]


def log_folders(args: Sequence[str]) -> list[str]:
    return sorted({os.path.dirname(path) for path in log_files(args)})


def log_settings(args: Sequence[str]) -> list[str]:
    """Returns unit settings that open the log folders which ProtectSystem would make read-only."""
    protected = (folder for folder in log_folders(args) if folder.startswith(("/etc/", "/usr/")))
    return [f"ReadWritePaths={units.quote(folder)}" for folder in protected]


def program(
    context: HostContext,
    name: str,
    args: list[str],
    health: Health,
    *,
    kubeconfig: KubeconfigSpec | None = None,
    user: str = "",
    **unit: Sequence[str],
) -> Component:
    """Plans one of Kubernetes' programs. `unit` holds further options for `units.service`."""
    artifact = releases.kubernetes(context, name)
    role = name.removeprefix("kube-").replace("-", "_")
    return Component(
        name,
        files=[
            units.service(name, [artifact.program(name), *args], user=user, **unit),
            *host_files.of_role(context, role),
        ],
        health=replace(health, upstreams=[kubeconfig.server], needed=1) if kubeconfig else health,
        kubeconfigs=[kubeconfig] if kubeconfig else [],
        inputs=input_files(args),
        downloads=releases.downloads(context, artifact),
        flag_checks=[flag_check(role, artifact.program(name), args)],
        user=user,
    )


def selinux_settings(context: HostContext, binary: str) -> list[str]:
    """Debian's policy runs a binary with a download's label as init_t, which may not ask systemd for a cgroup."""
    if not context.facts.selinux or context.is_rhel_family:
        return []
    # The unit sets the label, so that it is there for every binary that an upgrade or a rollback starts.
    return ["ExecStartPre=" + " ".join(units.command_words(["/usr/bin/chcon", "--type=initrc_exec_t", binary]))]


def flag_check(role: str, binary: str, args: list[str]) -> FlagCheck:
    # --version would not do for the kubelet and kube-proxy, which print it before they look at feature gates.
    stoppers = {"kubelet": "--config=/nonexistent/trial", "proxy": "--write-config-to=/dev/null"}
    return FlagCheck(f"{role}_extra_args or {role}_feature_gates", binary, args, stoppers.get(role, "--version"))


def client_config(
    context: HostContext, options: KubeconfigOptions, identity: Certificate, local: bool = False
) -> KubeconfigSpec:
    """Plans a kubeconfig. A `local` client uses its own host's API server, which is never older than the client."""
    if context.joins:
        own = f"{spec.CERT_DIR}/kubelet-client-current.pem"
        return KubeconfigSpec(f"{paths.KUBERNETES}/node.conf", context.api_url, paths.CLUSTER_CA, own, own, embed=False)
    shared = context.settings.kube.kubeconfig
    return KubeconfigSpec(
        path=f"{paths.KUBERNETES}/{identity.name.removesuffix('-client')}.conf",
        server=options.server or shared.server or (context.local_api_url if local else context.node_api_url),
        ca_file=options.ca_file or shared.ca_file or paths.CLUSTER_CA,
        cert_file=options.cert_file or shared.cert_file or paths.certificate(identity.name),
        key_file=options.key_file or shared.key_file or paths.key(identity.name),
        user=identity.common_name,
        owner=identity.owner,
    )


def controller_certificates(name: str, sans: Sequence[str] = ()) -> list[Certificate]:
    """Returns the client and the serving certificate of the controller manager or the scheduler."""
    user = f"kube-{name}"
    return [
        Certificate(f"{name}-client", f"system:{user}", ["client"], owner=user),
        Certificate(name, user, ["server"], owner=user, sans=[user, *LOOPBACK, *sans]),
    ]


def controller(
    context: HostContext, name: str, options: ControllerOptions, own: Mapping[str, Any], shares_keys: bool = False
) -> Component:
    """In `own`, an empty text keeps the common flag, and None removes it."""
    user = f"kube-{name}"
    if not options.enabled:
        return Component(user)
    kubeconfig = client_config(context, options.kubeconfig, controller_certificates(name)[0], local=True)
    common = {
        "authentication-kubeconfig": kubeconfig.path,
        "authorization-kubeconfig": kubeconfig.path,
        "bind-address": options.bind_address or metrics.bind_address(context),
        "client-ca-file": context.settings.apiserver.client_ca_file,
        "kubeconfig": kubeconfig.path,
        "leader-elect": options.leader_elect,
        "profiling": False,
        "tls-cert-file": options.tls_cert_file or paths.certificate(name),
        "tls-min-version": "VersionTLS12",
        "tls-private-key-file": options.tls_key_file or paths.key(name),
    }
    args = arguments(context, options, {**common, **{flag: value for flag, value in own.items() if value != ""}})
    health = Health(f"{secure_url(args)}/healthz", settle=1)
    planned = program(context, user, args, health, user=user, after=["kube-apiserver.service"], kubeconfig=kubeconfig)
    return credentials.loaded(context, planned, [paths.key(name), paths.key(f"{name}-client")], shares_keys)


def secure_url(args: list[str]) -> str:
    host = addresses.reachable_at(flags.value_of("bind-address", args) or "0.0.0.0")
    return f"https://{addresses.host_port(host, flags.value_of('secure-port', args))}"
