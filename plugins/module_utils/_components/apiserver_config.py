"""The API server's files for audit, authentication, authorization and admission, and the flags that go with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InvalidInput, Problems, some, suggestion
from .._host.config_trial import STOPPER
from .._host.files import File
from .._host.flag_check import FlagCheck
from . import apiserver_audit
from .common import programs
from .common.config_files import ConfigFile, Document
from .common.context import HostContext
from .common.settings import Settings

USER = "kube-apiserver"
AUTHENTICATION = ConfigFile(
    "apiserver_authentication_config",
    "AuthenticationConfiguration",
    "authentication-config",
    "authentication-config",
)
AUTHORIZATION = ConfigFile(
    "apiserver_authorization_config",
    "AuthorizationConfiguration",
    "authorization-config",
    "authorization-config",
)
ADMISSION = ConfigFile(
    "apiserver_admission_config",
    "AdmissionConfiguration",
    "admission-config",
    "admission-control-config-file",
)
CONFIGS = (apiserver_audit.POLICY, AUTHENTICATION, AUTHORIZATION, ADMISSION)
DEFAULT_AUTHORIZERS = ["Node", "RBAC"]

_GROUP = "apiserver.config.k8s.io"
_V1_SINCE = {AUTHENTICATION: (1, 34), AUTHORIZATION: (1, 32)}
_ADMISSION_FIELDS = ("apiVersion", "kind", "plugins")
_PLUGIN_FIELDS = ("name", "path", "configuration")
_POD_SECURITY = {
    "name": "PodSecurity",
    "configuration": {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline", "audit": "restricted", "warn": "restricted"},
        "exemptions": {"namespaces": ["kube-system"]},
    },
}
# Whether a file is valid depends on these flags too.
_TRIAL_FLAGS = (
    *("feature-gates", "emulated-version", "runtime-config", "service-account-issuer", "api-audiences"),
    *("egress-selector-config-file", "anonymous-auth", "authorization-policy-file"),
    *("enable-admission-plugins", "disable-admission-plugins"),
)


@dataclass(frozen=True)
class Configuration:
    files: list[File] = field(default_factory=list)
    # These are laid over the API server's other flags, and an empty one removes the flag.
    flags: dict[str, Any] = field(default_factory=dict)
    # A plugin's configuration has no effect unless the plugin is on.
    admission_plugins: list[str] = field(default_factory=list)
    # The types of the authorizers, if the variable gives them.
    authorizers: list[str] = field(default_factory=list)
    # These are the user's own.
    documents: list[Document] = field(default_factory=list)


def documents(settings: Settings) -> dict[ConfigFile, Document]:
    """Returns the documents that the user has given."""
    problems, found = Problems(), {}
    for config in CONFIGS:
        with problems.about():
            found[config] = config.read(getattr(settings.apiserver, config.variable.removeprefix("apiserver_")))
    problems.raise_if_any()
    return {config: document for config, document in found.items() if document}


def plan(context: HostContext) -> Configuration:
    settings, given = context.settings, documents(context.settings)
    extra = {flag for flag, value in programs.extra_args(context, settings.apiserver).items() if value is not None}
    _refuse_conflicts(settings, given, extra)
    wanted, is_cis = dict(given), settings.kube.profile == "cis"
    flags: dict[str, Any] = {"service-account-extend-token-expiration": False} if is_cis else {}
    # A policy that a flag names has its own backend and retention, unless the profile asks for ours.
    if apiserver_audit.POLICY.flag not in extra or is_cis:
        flags.update(apiserver_audit.LOG_FLAGS)
    if apiserver_audit.POLICY.flag not in extra:
        wanted.setdefault(apiserver_audit.POLICY, apiserver_audit.DEFAULT_POLICY)
    plugins = _plugins(settings, given.get(ADMISSION, {}))
    if plugins and "enable-admission-plugins" in programs.extra_args(context, settings.apiserver):
        raise InvalidInput(
            f"apiserver_extra_args: enable-admission-plugins would replace the plugins of {ADMISSION.variable}; "
            "move its list to apiserver_enable_admission_plugins"
        )
    if is_cis and ADMISSION.flag not in extra and _POD_SECURITY["name"] not in plugins:
        own = given.get(ADMISSION, {})
        wanted[ADMISSION] = {**own, "plugins": [*ADMISSION.entries(own, "plugins"), _POD_SECURITY]}
    if AUTHORIZATION in given or AUTHORIZATION.flag in extra:
        flags["authorization-mode"] = ""
    return Configuration(
        [
            config.file(document, _api_version(config, settings), USER, config in given)
            for config, document in wanted.items()
        ],
        {**flags, **{config.flag: config.path for config in wanted}},
        plugins,
        [str(entry.get("type")) for entry in AUTHORIZATION.entries(given.get(AUTHORIZATION, {}), "authorizers")],
        list(given.values()),
    )


def trials(program: str, args: Sequence[str], files: Sequence[File]) -> list[FlagCheck]:
    """Returns one trial for each of the user's documents among `files`, so that an error names its variable."""
    shared = [arg for arg in args if arg[2:].partition("=")[0] in _TRIAL_FLAGS]
    given = {file.variable for file in files}
    return [
        FlagCheck(
            config.variable, program, [*_for(config, shared), f"--{config.flag}={config.path}"], STOPPER, list(files)
        )
        for config in CONFIGS
        if config.variable in given
    ]


def _for(config: ConfigFile, shared: Sequence[str]) -> list[str]:
    """Leaves out the flags that are valid only beside another document."""
    own = {"--enable-admission-plugins": ADMISSION, "--authorization-policy-file": AUTHORIZATION}
    return [arg for arg in shared if own.get(arg.partition("=")[0], config) == config]


def _api_version(config: ConfigFile, settings: Settings) -> str:
    if config == apiserver_audit.POLICY:
        return apiserver_audit.API_VERSION
    return f"{_GROUP}/v1" if settings.kube.version.series >= _V1_SINCE.get(config, (1, 0)) else f"{_GROUP}/v1beta1"


def _plugins(settings: Settings, admission: Document) -> list[str]:
    problems, names = Problems(), []
    # Kubernetes 1.31 would skip a misspelt field without a word.
    for key in sorted(admission.keys() - set(_ADMISSION_FIELDS)):
        problems.add(f"{ADMISSION.variable}: unknown field {key!r}{suggestion(key, _ADMISSION_FIELDS)}")
    for plugin in ADMISSION.entries(admission, "plugins"):
        name = str(plugin.get("name") or "")
        for key in sorted(plugin.keys() - set(_PLUGIN_FIELDS)):
            problems.add(f"{ADMISSION.variable}: plugins: unknown field {key!r}{suggestion(key, _PLUGIN_FIELDS)}")
        if not name or name in names:
            problems.add(f"{ADMISSION.variable}: each plugin needs a name, and one that no other has")
        if name in settings.apiserver.disable_admission_plugins:
            problems.add(f"{ADMISSION.variable}: {name} is in apiserver_disable_admission_plugins; drop one of the two")
        names.append(name)
    problems.raise_if_any()
    return names


def _refuse_conflicts(settings: Settings, given: Mapping[ConfigFile, Document], extra: set[str]) -> None:
    problems, options = Problems(), settings.apiserver
    replaced = {AUTHENTICATION: ("oidc-",), AUTHORIZATION: ("authorization-mode", "authorization-webhook-")}
    for config in given:
        if flags := sorted(flag for flag in extra if flag.startswith((config.flag, *replaced.get(config, ())))):
            problems.add(
                f"{config.variable} takes the place of {some(flags)} in apiserver_extra_args; drop one of the two"
            )
    has_own_modes = options.authorization_mode != DEFAULT_AUTHORIZERS or options.webhook_config
    if AUTHORIZATION in given and has_own_modes:
        problems.add(
            f"{AUTHORIZATION.variable} takes the place of apiserver_authorization_mode and apiserver_webhook_config; "
            "drop one of the two"
        )
    problems.raise_if_any()
