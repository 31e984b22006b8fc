"""Does the work of the module credential_provider: reads its options, installs, and reports without secrets."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base import values
from ..._base.errors import Failure, InvalidInput, Problems, Warn
from ..._base.options import PATH, TEXTS, Kind, one_of, option, read_options
from ..._base.versions import Version, kubernetes_version
from ..._host.files import Changes
from .binaries import NotUploaded
from .config import config_of, without_secrets
from .declared import names_in, read_providers
from .host_config import HostConfig
from .install import DesiredProviders, Installed, install
from .patterns import serves
from .probe import faults, probe


@dataclass(frozen=True)
class Options:
    kubelet_version: Version | None = option(Kind(kubernetes_version), None, "The version to check for.")
    bin_dir: str = option(PATH, "", "The folder of the programs.")
    config_path: str = option(PATH, "", "The config file.")
    state: str = option(one_of("present", "absent"), "present", "Whether to install or remove.")
    probe: list[str] = option(TEXTS, [], "Images to ask the providers about.")


@dataclass(frozen=True)
class FromController:
    """What the controller adds to the options."""

    # The version and feature gates from the inventory, for a kubelet that is not installed yet.
    version: str = ""
    gates: dict[str, bool] = field(default_factory=dict)
    proxy_environment: dict[str, str] = field(default_factory=dict)
    # The SHA-256 of each file on the controller, by its `src`.
    checksums: dict[str, str] = field(default_factory=dict)
    uploads: str = ""


def run(
    params: Mapping[str, Any],
    from_controller: FromController,
    host: HostConfig,
    changes: Changes,
    warn: Warn,
) -> dict[str, Any]:
    problems = Problems()
    options = read_options(Options, params, problems)
    with problems.about():
        wanted = _wanted(params.get("providers"), options, from_controller, host)
    problems.raise_if_any()
    os.environ.update(from_controller.proxy_environment)
    try:
        installed = install(wanted, host, changes, warn)
    except NotUploaded as asked:
        return {"wanted": list(asked.args)}
    if wanted.providers:
        _warn_of_sandbox(installed, host.sandbox_image, warn)

    result = changes.result(
        config=without_secrets(config_of(installed.entries)) if installed.entries else {},
        bin_dir=installed.bin_dir,
        config_path=installed.config_path,
    )
    images = [] if changes.check_mode and result["changed"] else options.probe
    result["probes"] = [
        outcome for image in images for outcome in probe(image, installed.entries, installed.bin_dir, host.environment)
    ]
    if found := faults(result["probes"]):
        raise Failure("\n".join(found), **{key: value for key, value in result.items() if key != "diff"})
    return result


def _wanted(given: object, options: Options, from_controller: FromController, host: HostConfig) -> DesiredProviders:
    providers, to_remove = [], []
    if options.state == "absent":
        to_remove = names_in(given)
    elif values.is_unset(given):
        raise InvalidInput("providers is required; to remove all, give [] or state: absent")
    else:
        kubelet = host.kubelet
        version = (
            options.kubelet_version or (kubelet and kubelet.version) or kubernetes_version(from_controller.version)
        )
        gates = host.gates if kubelet and kubelet.args else {**host.gates, **from_controller.gates}
        providers = [item.with_checksum(from_controller.checksums) for item in read_providers(given, version, gates)]
    bin_dir, config_path = (path and os.path.normpath(path) for path in (options.bin_dir, options.config_path))
    return DesiredProviders(providers, to_remove, bin_dir, config_path, from_controller.uploads)


def _warn_of_sandbox(installed: Installed, image: str, warn: Warn) -> None:
    if image and (names := [entry["name"] for entry in installed.entries if serves(entry, image)]):
        warn(
            f"the sandbox image {image} is behind the provider {names[0]}, but the runtime pulls it and never asks a "
            "provider; preload and pin it, give the runtime a login, or use an image that needs none"
        )
