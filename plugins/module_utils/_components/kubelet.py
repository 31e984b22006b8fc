"""The kubelet of an inventory host."""

from __future__ import annotations

import glob
import hashlib
import re
from dataclasses import dataclass
from typing import Any

from .._base import addresses, codec, flags, paths, values
from .._base.errors import InvalidInput
from .._base.options import ADDRESS, BOOLEAN, MAPPING, PATH, PORT, TEXT, Kind, list_of, map_of, option
from .._host import units
from .._host.component import Component
from .._host.files import File, Folder
from .._host.health import Health
from .._host.image_file import ImageFile
from .._host.kubeconfig_writer import KubeconfigSpec
from .._host.stale_state import StaleState
from .._kubelet import mounts, node, spec, unit
from .._pki.model import CLUSTER_CA, Certificate
from . import containerd
from .common import host_files, programs, releases
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step, restarted_if_node_is_gone
from .common.immutable_settings import IDENTITY, VERSION
from .common.options import WORD, ClientOptions

ROOT_DIR = "/var/lib/kubelet"
# These are flags, so that the config file is the same on a node that joins by itself.
_ASKS_FOR_CERTIFICATE = {"rotate-server-certificates": True, "tls-cert-file": [""], "tls-private-key-file": [""]}


@dataclass(frozen=True)
class KubeletOptions(ClientOptions):
    address: str = option(ADDRESS, "0.0.0.0", "The address to listen on.")
    healthz_bind_address: str = option(ADDRESS, "127.0.0.1", "The address of its health endpoint.")
    healthz_port: int = option(PORT, 10248, "The port of its health endpoint.")
    node_ips: list[str] = option(list_of(ADDRESS), [], "The node's addresses, in place of C(kube_node_subnets).")
    cluster_dns: list[str] = option(list_of(ADDRESS), [], "The DNS servers of pods. By default CoreDNS's Service.")
    cluster_domain: str = option(Kind(addresses.dns_name), "", "By default C(kube_domain).")
    resolv_conf: str = option(PATH, "", "The resolver file for pods. By default one that names no loopback server.")
    container_runtime_endpoint: str = option(TEXT, f"unix://{paths.RUNTIME_SOCKET}", "The runtime's socket.")
    client_ca_file: str = option(PATH, paths.CLUSTER_CA, "The CAs of client certificates.")
    tls_cert_file: str = option(PATH, paths.certificate("kubelet"), "The serving certificate.")
    tls_key_file: str = option(PATH, paths.key("kubelet"), "Its key.")
    register_node: bool = option(BOOLEAN, True, "Create the Node object.")
    unschedulable: bool = option(BOOLEAN, False, "Keep the node cordoned.")
    labels: dict[str, str] = option(node.LABELS, {}, "The node's labels.")
    taints: list[dict[str, str]] = option(
        node.TAINTS, [], "The node's taints, each as C(key=value:Effect) or with C(key), C(value) and C(effect)."
    )
    image: str = option(WORD, "", "A kubelet image. Its tag gives the kubelet's version, in place of C(kube_version).")
    binary_from_image: bool = option(BOOLEAN, False, "Take the binary out of O(kubelet_image); do not download it.")
    image_binary_path: str = option(PATH, "/usr/local/bin/kubelet", "Where the binary is in that image.")
    extra_mounts: list[dict[str, Any]] = option(
        list_of(MAPPING), [], "Mounts to make before it starts: C(source), C(destination), C(type) and C(options)."
    )
    cloud_provider_external: bool = option(BOOLEAN, False, "Leave the node's initialization to a cloud controller.")
    manifests: dict[str, dict[str, Any]] = option(map_of(MAPPING, values.mapping), {}, "Static pods, by file name.")
    extra_config: dict[str, Any] = option(MAPPING, {}, "More KubeletConfiguration fields.")


def certificates(context: HostContext) -> list[Certificate]:
    name, nodes = context.member.name, ["system:nodes"]
    return [
        Certificate("kubelet-client", f"system:node:{name}", ["client"], organizations=nodes),
        Certificate(
            "kubelet", f"system:node:{name}", ["server"], organizations=nodes, sans=[name, *context.member.ips]
        ),
    ]


def kubeconfig_of(context: HostContext) -> KubeconfigSpec:
    return programs.client_config(context, context.settings.kubelet.kubeconfig, certificates(context)[0])


def kubelet_spec(context: HostContext) -> dict[str, Any]:
    settings, options, node = context.settings, context.settings.kubelet, context.member.node
    extra_args = programs.extra_args(context, options)
    for flag, variable in (("hostname-override", "kube_node_name"), ("node-ip", "kubelet_node_ips")):
        if flag in extra_args:
            raise InvalidInput(f"kubelet_extra_args: set {variable} in place of {flag}, so that certificates follow")
    request = spec.Request(
        version=context.settings.kubelet_version,
        image=options.image,
        cloud_provider_external=options.cloud_provider_external,
        extra_mounts=options.extra_mounts,
        hostname=context.member.name,
        node_ips=context.member.ips,
        cluster_dns=options.cluster_dns or [settings.dns_address],
        cluster_domain=options.cluster_domain or settings.kube.domain,
        extra_args=extra_args,
        extra_config=options.extra_config,
        feature_gates=programs.feature_gates(context, options),
        labels=node.labels if node else options.labels,
        taints=node.taints if node else options.taints,
    )
    config = {
        "address": options.address,
        "authentication": {"x509": {"clientCAFile": options.client_ca_file}},
        "containerRuntimeEndpoint": options.container_runtime_endpoint,
        "failCgroupV1": False,
        "healthzBindAddress": options.healthz_bind_address,
        "healthzPort": options.healthz_port,
        "registerNode": options.register_node,
        "resolvConf": _resolv_conf(context),
        "tlsCertFile": options.tls_cert_file,
        "tlsPrivateKeyFile": options.tls_key_file,
        # Without the CA's key, the controller manager would leave its requests unsigned.
        **({"rotateCertificates": False} if CLUSTER_CA in settings.pki.remote_issuers else {}),
    }
    args = {"v": programs.verbosity(context, options.verbosity), **(_ASKS_FOR_CERTIFICATE if context.joins else {})}
    return spec.render(request, spec.Placement(context.member.control_plane, context.joins, config, args), "kubelet_")


def component(context: HostContext) -> Component:
    options, rendered = context.settings.kubelet, kubelet_spec(context)
    args, config = rendered["args"], rendered["config"]
    host = addresses.reachable_at(flags.value_of("healthz-bind-address", args) or config["healthzBindAddress"])
    port = flags.value_of("healthz-port", args) or config["healthzPort"]
    if str(port) == "0":
        raise InvalidInput("the kubelet's health endpoint cannot be turned off: a restart is judged by it")
    url = f"http://{addresses.host_port(host, port)}/healthz"
    named = [path for path in programs.input_files(args) if path not in (spec.CONFIG, spec.KUBECONFIG)]
    kubeconfig = kubeconfig_of(context)
    download, from_image = releases.kubernetes(context, "kubelet"), _from_image(context)
    binary = from_image[0].path if from_image else download.program("kubelet")
    mounted = {mounts.unit_name(mount["destination"]): mounts.unit_file(mount) for mount in rendered["extraMounts"]}
    requires_mounts = ["[Unit]", f"Requires={' '.join(mounted)}"] if mounted else []
    service = units.service(
        "kubelet",
        [binary, *args],
        after=["containerd.service", *mounted],
        settings=[*programs.selinux_settings(context, binary), *requires_mounts],
        hooks=list(unit.HOOKS.values()),
    )
    gates = [f"--feature-gates={flags.joined(config['featureGates'])}"] if config.get("featureGates") else []
    return Component(
        "kubelet",
        files=[
            service,
            File(spec.CONFIG, codec.document(config), 0o600, shown=True, secret_key="staticPodURLHeader"),
            *mounted.values(),
            *_static_pods(options.manifests),
            *host_files.of_role(context, "kubelet"),
        ],
        health=Health(url, settle=unit.SETTLE_SECONDS, upstreams=[kubeconfig.server], needed=1),
        kubeconfigs=[kubeconfig],
        inputs=[options.client_ca_file, config["tlsCertFile"], config["tlsPrivateKeyFile"], *named],
        folders=[Folder(spec.STATIC_PODS)],
        downloads=releases.downloads(context, *([] if from_image else [download])),
        image_files=from_image,
        records={"server": kubeconfig.server, "root_dir": flags.value_of("root-dir", args) or ROOT_DIR},
        flag_checks=[programs.flag_check("kubelet", binary, args + gates)],
        stale_states=[
            *_checkpoints(args, config),
            # The kubelet prefers a certificate that it has renewed itself to the one in its kubeconfig.
            StaleState(
                f"{context.member.name} {kubeconfig.cert_file}",
                [kubeconfig.ca_file],
                [f"{flags.value_of('cert-dir', args)}/kubelet-client-*.pem"],
            ),
            *(StaleState(file.content, units=[name]) for name, file in mounted.items()),
        ],
    )


def _from_image(context: HostContext) -> list[ImageFile]:
    options = context.settings.kubelet
    if not options.binary_from_image:
        return []
    if not re.match(r"(?:localhost|[^/]*[.:][^/]*)/", options.image):
        raise InvalidInput("kubelet_binary_from_image needs a kubelet_image that starts with its registry's host")
    name = hashlib.sha256(f"{options.image} {options.image_binary_path}".encode()).hexdigest()[:12]
    path = f"{paths.RELEASES}/kubernetes/{context.settings.kubelet_version}-image-{name}/bin/kubelet"
    ctr = releases.containerd(context).program("ctr")
    return [
        ImageFile(ctr, containerd.HOSTS, options.image, options.image_binary_path, path, context.proxy_environment())
    ]


def _checkpoints(args: list[str], config: dict[str, Any]) -> list[StaleState]:
    """Returns the CPU and memory managers' checkpoints, which they refuse after a change of policy or reservations."""

    def setting(flag: str, key: str) -> object:
        return flags.value_of(flag, args) or config.get(key)

    def reserved(resource: str) -> list[object]:
        both = (setting(f"{owner}-reserved", f"{owner}Reserved") or {} for owner in ("kube", "system"))
        return [values.pairs(given).get(resource) for given in both]

    managers = {
        "cpu": [
            setting("reserved-cpus", "reservedSystemCPUs"),
            setting("cpu-manager-policy-options", "cpuManagerPolicyOptions"),
        ],
        "memory": [[arg for arg in args if arg.startswith("--reserved-memory=")] or config.get("reservedMemory")],
    }
    root, found = glob.escape(flags.value_of("root-dir", args) or ROOT_DIR), []
    for manager, own in managers.items():
        is_static = str(setting(f"{manager}-manager-policy", f"{manager}ManagerPolicy")).lower() == "static"
        key = codec.dumps(is_static and [own, reserved(manager)])
        found.append(StaleState(key, paths=[f"{root}/{manager}_manager_state"]))
    return found


def _resolv_conf(context: HostContext) -> str:
    addons = context.settings.addons
    found = context.settings.kubelet.resolv_conf or context.facts.resolv_conf
    if not found and addons.coredns_enabled and not (addons.coredns_upstreams or addons.coredns_corefile):
        raise InvalidInput(
            "/etc/resolv.conf names no DNS server that pods can reach, so CoreDNS would forward to itself; "
            "set addons_coredns_upstreams or kubelet_resolv_conf"
        )
    return found or "/etc/resolv.conf"


def _static_pods(manifests: dict[str, dict[str, Any]]) -> list[File]:
    for name in manifests:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
            raise InvalidInput(f"kubelet_manifests: {name!r} is not a file name")
    return [
        File(f"{spec.STATIC_PODS}/{name}.json", codec.document(pod), 0o600, live=True)
        for name, pod in manifests.items()
    ]


def requirements(context: HostContext) -> Requirements:
    node_ports = [f"{context.settings.kube.node_port_range}/{protocol}" for protocol in ("tcp", "udp")]
    return Requirements(listeners={spec.PORT: "kubelet"}, open_ports=node_ports)


DEFINITION = Definition(
    role="kubelet",
    options=KubeletOptions,
    hosts=Hosts.NODES,
    steps={
        "kubelet": component_step(
            lambda context: restarted_if_node_is_gone(context, component(context)),
            immutable=[VERSION, "kube_domain", "kube_network", *IDENTITY],
        )
    },
    component=component,
    certificates=certificates,
    requirements=requirements,
    opens_files_as="",
)
