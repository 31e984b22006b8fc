"""containerd, with runc and the CNI plugins."""

from __future__ import annotations

import re
from typing import Any

from .._base import flags, paths, toml, values
from .._base.errors import Problems
from .._host import commands, units
from .._host.component import Component
from .._host.files import HEADER, File
from .._host.health import Health
from .._pki.model import Certificate
from . import user_cni
from .common import programs, releases
from .common.context import HostContext
from .common.options import Registry

CONFIG = "/etc/containerd/config.toml"
HOSTS = "/etc/containerd/certs.d"
ENVIRONMENT = "/etc/containerd/proxy.env"
# On cgroup v1, systemd may lift a container's processes from its devices cgroup into the slice above. A starting
# containerd then finds the container empty and drops it, which restarts the pod. This puts them back first.
_REGROUP = (
    "cd /sys/fs/cgroup/devices && [ -d kubepods.slice ] || exit 0; "
    "for pid in $(find kubepods.slice -path '*.slice/cgroup.procs' -exec cat {} +); do "
    "scope=$(grep -om1 'kubepods.slice/.*[.]scope$' /proc/$pid/cgroup) && "
    "mkdir -p $scope && echo $pid >$scope/cgroup.procs; done"
)


def certificates(context: HostContext) -> list[Certificate]:
    return []


def component(context: HostContext) -> Component:
    options, proxy = context.settings.containerd, context.proxy_environment()
    daemon, runc, cni = releases.containerd(context), releases.runc(context), user_cni.plugins(context)
    problems = Problems()
    with problems.about("containerd_extra_config"):
        config = toml.dumps(values.merged(_config(context, runc.program("runc")), options.extra_config))
    problems.raise_if_any()
    has_logins = re.search(r"password|auth|token|header", config, re.I)
    settings = [
        f"Environment=PATH={daemon.folder}/bin:{runc.folder}/bin:{commands.SYSTEM_PATH}",
        *([f"EnvironmentFile={ENVIRONMENT}"] if proxy else []),
        # Pods outlive a restart of containerd.
        "KillMode=process",
        *([f"ExecStartPre=-/bin/sh -c {units.command_words([_REGROUP])[0]}"] if context.facts.cgroup_v1 else []),
        "Delegate=yes",
        "LimitNPROC=infinity",
        "LimitCORE=infinity",
        "TasksMax=infinity",
        "OOMScoreAdjust=-999",
    ]
    command = [daemon.program("containerd"), *flags.render({"config": CONFIG}, options.extra_args)]
    return Component(
        "containerd",
        files=[
            units.service("containerd", command, settings=settings),
            File(CONFIG, HEADER + config, 0o600 if has_logins else 0o644),
            *([units.environment_file(ENVIRONMENT, proxy)] if proxy else []),
            *registry_files(options.registries, options.mirror),
            *user_cni.files(context),
        ],
        # containerd also starts when its CRI plugin has refused the configuration.
        health=Health(
            command=[
                daemon.program("ctr"),
                "--connect-timeout=1s",
                "plugins",
                "list",
                "type==io.containerd.grpc.v1,id==cri",
            ],
            expect=" ok",
            timeout=30,
        ),
        downloads=releases.downloads(context, daemon, runc, cni),
        records={"sandbox_image": releases.sandbox_image(context)},
        links={
            f"{paths.COMMANDS}/ctr": daemon.program("ctr"),
            **{f"{paths.CNI_BIN}/{name}": cni.program(name) for name in cni.programs},
        },
    )


def registry_files(registries: list[Registry], first_mirror: str = "") -> list[File]:
    """containerd reads these at every pull. `first_mirror` serves every registry but itself."""
    by_host, written = {registry.host: registry for registry in registries}, []
    if first_mirror:
        by_host.setdefault("_default", Registry(host="_default"))
    for host, registry in by_host.items():
        first = [first_mirror] if first_mirror and first_mirror.rpartition("://")[2] != host else []
        mirrors = dict(_mirror(mirror, by_host) for mirror in [*first, *registry.mirror])
        origin = {} if host == "_default" else {"server": _url(registry)}
        content = toml.dumps({**origin, **_trust(registry), "host": mirrors})
        written.append(File(f"{HOSTS}/{host}/hosts.toml", HEADER + content, live=True))
        if registry.ca_cert.startswith("-"):
            written.append(File(_ca_file(registry), registry.ca_cert, live=True))
    return written


def _mirror(mirror: str, by_host: dict[str, Registry]) -> tuple[str, dict[str, Any]]:
    scheme, _, rest = mirror.rpartition("://")
    host, _, prefix = rest.partition("/")
    own = by_host.get(host) or Registry(host=host)
    url = f"{scheme}://{host}" if scheme else _url(own)
    settings = {"capabilities": ["pull", "resolve"], **_trust(own)}
    if prefix in ("", "v2"):
        return url, settings
    return f"{url}/v2/{prefix.removeprefix('v2/')}", {**settings, "override_path": True}


def _url(registry: Registry) -> str:
    host = "registry-1.docker.io" if registry.host == "docker.io" else registry.host
    return f"{'http' if registry.plain_http else 'https'}://{host}"


def _ca_file(registry: Registry) -> str:
    return registry.ca_cert if registry.ca_cert.startswith("/") else f"{HOSTS}/{registry.host}/ca.pem"


def _trust(registry: Registry) -> dict[str, Any]:
    trust = {"ca": registry.ca_cert and _ca_file(registry), "skip_verify": not registry.validate_certs}
    return {key: value for key, value in trust.items() if value}


def _login(registry: Registry) -> dict[str, str]:
    if registry.identity_token:
        return {"identitytoken": registry.identity_token}
    return {"username": registry.username, "password": registry.password}


def _config(context: HostContext, runc: str) -> dict[str, Any]:
    options = context.settings.containerd
    logins = {
        _url(registry).partition("://")[2]: {"auth": _login(registry)}
        for registry in options.registries
        if registry.username or registry.identity_token
    }
    registry = {"config_path": HOSTS, **({"configs": logins} if logins else {})}
    runtime = {"runtime_type": "io.containerd.runc.v2", "options": {"BinaryName": runc, "SystemdCgroup": True}}
    cni_bin = {"bin_dirs": [paths.CNI_BIN]} if options.version.series >= (2, 1) else {"bin_dir": paths.CNI_BIN}
    running = {
        "enable_selinux": context.facts.selinux,
        "restrict_oom_score_adj": options.restrict_oom_score_adj,
        "containerd": {"default_runtime_name": "runc", "runtimes": {"runc": runtime}},
        "cni": {"conf_dir": paths.CNI_CONFIG, **cni_bin},
    }
    sandbox = releases.sandbox_image(context)
    if options.version.major < 2:
        version, plugins = 2, {"io.containerd.grpc.v1.cri": {"sandbox_image": sandbox, **running, "registry": registry}}
    else:
        images = {"pinned_images": {"sandbox": sandbox}, "registry": registry}
        version, plugins = 3, {"io.containerd.cri.v1.images": images, "io.containerd.cri.v1.runtime": running}
    level = "debug" if programs.verbosity(context, options.verbosity) >= 4 else "info"
    return {"version": version, "debug": {"level": level}, "plugins": plugins}
