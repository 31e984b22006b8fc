"""The settings that containerd has said it will remove in 2.4. Logins rest on one, which has no successor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .._base import toml
from .._host.config_check import ConfigCheck

if TYPE_CHECKING:
    from .containerd import ContainerdOptions

REMOVED_IN = (2, 4)
IMAGES_PLUGIN = "io.containerd.cri.v1.images"
_SUCCESSORS = {
    "registry.auths": "imagePullSecrets or a credential provider",
    "registry.configs": "imagePullSecrets or a credential provider",
    "registry.mirrors": "containerd_registries",
    "cni.bin_dir": "cni.bin_dirs",
}
_TRIAL_USER = "boatyard-trial-user"


def warnings(options: ContainerdOptions) -> list[str]:
    if options.version.series < REMOVED_IN:
        return []
    return [
        f"{variable}: containerd {options.version} may ignore {setting}, which was to be removed in 2.4; "
        f"use {_SUCCESSORS[setting]}"
        for variable, setting in _in_use(options)
    ]


def login_checks(options: ContainerdOptions, program: str) -> list[ConfigCheck]:
    """containerd ignores a setting that it does not know, so the new binary is asked whether it keeps a login."""
    users = [variable for variable, setting in _in_use(options) if setting == "registry.configs"]
    if options.version.series < REMOVED_IN or not users:
        return []
    registry = {"configs": {"trial.invalid": {"auth": {"username": _TRIAL_USER}}}}
    refusal = (
        f"{' and '.join(users)}: containerd {options.version} does not read registry.configs, so pulls would have no "
        f"login. Set containerd_version to a 2.3, or use {_SUCCESSORS['registry.configs']}"
    )
    config = toml.dumps({"version": 3, "plugins": {IMAGES_PLUGIN: {"registry": registry}}})
    return [ConfigCheck(program, config, _TRIAL_USER, refusal)]


def _in_use(options: ContainerdOptions) -> Iterator[tuple[str, str]]:
    """Yields each variable with the setting that it rests on."""
    if any(registry.username or registry.identity_token for registry in options.registries):
        yield "containerd_registries", "registry.configs"
    plugins = _table(options.extra_config, "plugins")
    for setting in _SUCCESSORS:
        section, key = setting.split(".")
        if any(key in _table(_table(plugins, name), section) for name in plugins):
            yield "containerd_extra_config", setting


def _table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    found = parent.get(key)
    return found if isinstance(found, Mapping) else {}
