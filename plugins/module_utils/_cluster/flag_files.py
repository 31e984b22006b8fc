"""Finds the user's own files among those that the variables of a host's components name."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields

from .._base import flags, paths
from .._base.errors import InvalidInput, Problems, some
from .._components import pki
from .._components.common import config_files, credentials, host_files, programs
from .._components.common.context import HostContext, HostState
from .._components.common.definition import Definition
from .._components.common.options import ProgramOptions
from .._components.common.settings import Settings
from .._host.named_files import NamedFile, names
from .._kubelet import spec
from .._pki.model import CHAIN, KEY_RECORD, ROTATION, SHARED_FILES, SIGNER
from . import plan, registry

_FILE_OPTIONS = ("_file", "webhook_config", "_kubeconfig")
# The kubelet starts without the first. The role credential_provider writes the second, in the same run.
_NOT_NEEDED_YET = ("bootstrap-kubeconfig", "image-credential-provider-config")


def candidates(settings: Settings) -> list[NamedFile]:
    """Returns the files of all components, since a host is asked before its place in the cluster is known."""
    return [file for definition in registry.DEFINITIONS for file in _named(settings, definition)]


def of_user(context: HostContext, answered: Sequence[NamedFile]) -> list[NamedFile]:
    """Returns those of the `candidates` that this host's components open and that no role writes."""
    roles = (definition.role for definition in registry.definitions_for(context))
    prefixes = tuple(f"{role}_" for role in roles if getattr(getattr(context.settings, role), "enabled", True))
    opened = [file for file in answered if file.named_by.startswith(prefixes)]
    # What cannot be planned is reported by the plan's own check.
    with suppress(InvalidInput):
        ours = _written_by_roles(context) if opened else set()
        return [file for file in opened if file.path not in ours and not file.path.startswith(f"{paths.RELEASES}/")]
    return []


def given_by_variables(context: HostContext, problems: Problems) -> list[str]:
    """Returns the paths of the host's files whose content a variable gives, and refuses those that cannot work."""
    settings = context.settings
    if not (settings.host.files or settings.scheduler.config or any(_documents(settings))):
        return []
    with suppress(InvalidInput):
        components = registry.components(context)
        given = {file.path: file for component in components for file in component.files if file.variable}
        ours = _written_by_roles(context, but=host_files.VARIABLE) | {paths.CRICTL_CONFIG}
        ours |= {f"{paths.PKI}/{name}" for name in (ROTATION, KEY_RECORD)}
        every = {*ours, *given}
        for entry in settings.host.files:
            if any(path.startswith(f"{entry.dest}/") for path in every):
                problems.add(f"{host_files.VARIABLE}: {entry.dest} is a folder; add the file's name")
        for path in sorted(ours & {entry.dest for entry in settings.host.files}):
            problems.add(f"{host_files.VARIABLE}: {path} is written by a role; set that role's variables instead")
        keys = (
            [key for component in components for key in component.key_owners] if credentials.are_used(context) else []
        )
        for file, key in itertools.product(given.values(), keys):
            if not file.live and file.owner and names(file.content, key):
                problems.add(
                    f"{file.variable}: {file.path} names {key}, which only root may read with kube_profile cis; "
                    "give it a key of its own with pki_certificates"
                )
        return sorted(given)
    return []


def check(host_states: Mapping[str, HostState], playing: Collection[str], problems: Problems) -> None:
    hosts = defaultdict(list)
    for name in sorted(host_states.keys() & set(playing)):
        for file in host_states[name].named_files:
            if file.fault:
                hosts[f"{file.named_by}: {file.path} {file.fault}"].append(name)
    for problem, affected in hosts.items():
        problems.add(f"{some(affected)}: {problem}")


def _named(settings: Settings, definition: Definition) -> Iterator[NamedFile]:
    prefix, user = definition.role, definition.opens_files_as
    if user is None:
        return
    options = getattr(settings, prefix)
    for option in fields(options):
        value = getattr(options, option.name)
        if option.name.endswith(_FILE_OPTIONS) and value and value != option.metadata["default"]:
            yield NamedFile(value, f"{prefix}_{option.name}", user)
    # A document that cannot be read is reported when its component is planned.
    with suppress(InvalidInput):
        for variable, document in definition.other_inputs(settings).items():
            for path in config_files.named_paths(document) if isinstance(document, dict) else ():
                yield NamedFile(path, variable, user)
    given = {**(settings.kube.extra_args if isinstance(options, ProgramOptions) else {}), **options.extra_args}
    for flag, value in given.items():
        args = flags.render({}, {flag: value})
        for path in programs.input_files(args, _NOT_NEEDED_YET):
            yield NamedFile(path, f"{prefix}_extra_args: {flag}", user)
        for path in programs.log_files(args):
            yield NamedFile(path, f"{prefix}_extra_args: {flag}", user, is_log=True)


def _documents(settings: Settings) -> list[object]:
    api = settings.apiserver
    return [api.audit_policy, api.authentication_config, api.authorization_config, api.admission_config]


def _written_by_roles(context: HostContext, but: str | None = None) -> set[str]:
    """`but` leaves out the files of that variable."""
    components = registry.components(context)
    kubeconfigs = [config for component in components for config in component.kubeconfigs]
    kubeconfigs += [config for config, _ in pki.kubeconfigs(context)] if context.member.control_plane else []
    issued = plan.certificates(context)
    return {
        *(f"{paths.PKI}/{name}" for name in (*SHARED_FILES, CHAIN, SIGNER)),
        *(path for item in issued for path in (paths.certificate(item.name), paths.key(item.name))),
        *(file.path for component in components for file in component.files if file.variable != but),
        *(config.path for config in kubeconfigs),
        f"{spec.CERT_DIR}/kubelet-client-current.pem",
    }
