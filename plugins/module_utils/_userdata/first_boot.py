"""Plans a worker with the roles' own planners, and turns that into the files of its first boot."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .._base import codec, paths
from .._base.errors import InvalidInput, Problems
from .._cluster import host_setup, registry
from .._components import containerd, joining
from .._components.common.context import HostContext, Member, node_of
from .._components.common.settings import Settings
from .._host import kernel, units
from .._host.component import Component
from .._host.facts import Facts
from .._host.files import HEADER, File
from .._host.setup import Setup
from .._kubelet import spec, unit
from .._kubelet.providers.config import config_of
from .._kubelet.providers.declared import Provider, read_providers
from . import script
from .bootstrap_kubeconfig import Login
from .machine import IP_FAMILIES, Machine
from .script import Placeholders

UNIT = "boatyard-join.service"
_SCRIPT = f"{paths.RELEASES}/join.sh"
# The unit runs at every boot until it has finished once.
UNIT_TEXT = f"""[Unit]
ConditionPathExists=!{script.DONE}
Wants=network-online.target
After=network-online.target
[Service]
Type=oneshot
EnvironmentFile=-{containerd.ENVIRONMENT}
ExecStart={_SCRIPT}
[Install]
WantedBy=multi-user.target
"""
# The oldest kernel of the systems that are supported.
_KERNEL = [5, 14]


def plan(machine: Machine, settings: Settings) -> list[File]:
    """Returns every file of the first boot except its unit, which each format writes in its own way."""
    problems, placeholders = Problems(), Placeholders.apart_from(repr([machine, machine.kubeconfig.token, settings]))
    context, components, providers = _context(machine, settings, placeholders), [], list[Provider]()
    with problems.about():
        setup = host_setup.setup(context, [])
    for planner in registry.planners_for(context):
        with problems.about():
            components.append(planner(context))
    with problems.about("credential providers"):
        providers = _providers(machine, settings)
    problems.raise_if_any()

    running = [component for component in components if component.files]
    bin_dir = f"{paths.RELEASES}/credential-providers" if machine.os.is_flatcar else spec.PROVIDER_BIN
    planned = [file for part in running for file in part.files if file.path not in joining.published_programs()]
    written = [
        *_access(machine.kubeconfig, running),
        *(replace(file, content=_without_indentation(file.content)) for file in planned),
        *_provider_files(providers, bin_dir),
        *_system_files(machine, setup, settings, placeholders),
    ]
    # The header speaks of later Ansible runs, which such a machine never gets.
    files = [replace(file, content=file.content.removeprefix(HEADER)) for file in written]
    work = script.ScriptInput(
        machine, context, setup, running, _arm_sums(context), providers, bin_dir, placeholders, files
    )
    return [*files, File(_SCRIPT, script.text(work), 0o700)]


def _context(machine: Machine, settings: Settings, placeholders: Placeholders) -> HostContext:
    name = machine.own_name or settings.kube.node_name or placeholders.name
    families = IP_FAMILIES.get(machine.ip_family) or [cidr.version for cidr in settings.kube.service_cidrs]
    member = Member(
        name=name,
        ips=settings.kubelet.node_ips or [placeholders.address(family) for family in families],
        link=placeholders.link,
        subnets=[str(subnet) for selects, subnet in settings.kube.node_subnets if selects],
        control_plane=False,
        etcd=False,
        node=node_of(name, settings, control_plane=False, worker=True),
        registers=settings.kubelet.register_node,
        api_url="",
        etcd_peer_url="",
        etcd_client_port=0,
    )
    family = machine.os.family or "debian"
    facts = Facts(
        name,
        "x86_64",
        [machine.os.name, family],
        _KERNEL,
        "/usr/bin/python3",
        [],
        selinux=family == "rhel",
        apparmor=machine.os.name == "ubuntu",
        resolv_conf=placeholders.resolver,
    )
    return HostContext(settings, facts, member, state_of=lambda _: None, joins=True)


def _arm_sums(context: HostContext) -> dict[str, str]:
    """Returns the known arm64 checksums. A missing one for flannel is no error: only an arm64 machine needs it."""
    arm, sums = replace(context, facts=replace(context.facts, machine="arm64")), {}
    for planner in registry.planners_for(context):
        with suppress(InvalidInput):
            sums.update({item.programs[0]: item.sha256 for item in planner(arm).downloads.artifacts})
    return sums


def _providers(machine: Machine, settings: Settings) -> list[Provider]:
    of_role = settings.credential_provider
    given = machine.credential_providers or (of_role.providers if of_role.state == "present" else None)
    providers = read_providers(given, settings.kubelet_version, settings.kubelet_gates)
    if local := [provider.name for provider in providers if provider.binary.src]:
        raise InvalidInput(f"the machine cannot reach the src of {', '.join(local)}; give url and checksum")
    return providers


def _provider_files(providers: Sequence[Provider], bin_dir: str) -> list[File]:
    if not providers:
        return []
    config = File(spec.ADDED_PROVIDERS, _compact(config_of(provider.entry for provider in providers)), 0o600)
    args = [f"--image-credential-provider-config={config.path}", f"--image-credential-provider-bin-dir={bin_dir}"]
    return unit.drop_in("providers", unit.Kubelet(), args, [config]).files


def _access(login: Login, components: Sequence[Component]) -> list[File]:
    bootstrap = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "c", "cluster": {"server": login.server, "certificate-authority": paths.CLUSTER_CA}}],
        "users": [{"name": "c", "user": {"token": login.token}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "current-context": "c",
    }
    own = dict.fromkeys(config.file() for component in components for config in component.kubeconfigs)
    return [
        File(paths.CLUSTER_CA, login.authorities),
        File(spec.BOOTSTRAP_KUBECONFIG, _compact(bootstrap), 0o600),
        *(replace(file, content=_compact(json.loads(file.content))) for file in own),
    ]


def _system_files(machine: Machine, setup: Setup, settings: Settings, placeholders: Placeholders) -> list[File]:
    # A new machine has no reserved ports of its own to keep.
    reserved = {"net.ipv4.ip_local_reserved_ports": settings.kube.node_port_range}
    wanted = {**{name: str(floor) for name, floor in setup.sysctl_floors.items()}, **reserved, **setup.sysctls}
    # A sysctl that names the link is written with slashes, since the link's name may have a dot.
    sysctls = {name.replace(".", "/") if placeholders.link in name else name: value for name, value in wanted.items()}
    files = [units.TARGET_FILE, kernel.modules_file(setup.modules), kernel.sysctl_file(sysctls)]
    if setup.disable_swap:
        files.append(kernel.SWAP_FILE)
    if machine.cloud_config:
        files.append(File(f"{paths.KUBERNETES}/cloud-config", machine.cloud_config, 0o600))
    if machine.ssh_ca_key:
        keys = File("/etc/ssh/boatyard-user-ca.pub", f"{machine.ssh_ca_key}\n")
        files += [keys, File("/etc/ssh/sshd_config.d/50-boatyard.conf", f"TrustedUserCAKeys {keys.path}\n")]
    return files


def _without_indentation(content: str) -> str:
    """Shortens a JSON file that a planner rendered, since AWS takes only 16 KiB. Any other text stays as it is."""
    with suppress(ValueError):
        if codec.document(document := json.loads(content)) == content:
            return _compact(document)
    return content


def _compact(document: object) -> str:
    return codec.document(document, compact=True)
