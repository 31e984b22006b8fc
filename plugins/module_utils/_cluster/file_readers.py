"""Finds the components that read each entry of `host_files`, and checks that they can."""

from __future__ import annotations

import dataclasses
import posixpath
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress

from .._base.errors import InvalidInput, Problems, some
from .._components.common.context import HostState
from .._components.common.definition import Definition
from .._components.common.host_files import READERS, VARIABLE, HostFile
from .._components.common.options import ProgramOptions
from .._components.common.settings import Settings
from .._host import named_files
from . import registry

_OF_NODES = {"containerd", "kubelet", "proxy"}


def resolved(settings: Settings, problems: Problems) -> Settings:
    """Fills in each file's readers and owner. Only variables decide, so a worker knows what is not meant for it."""
    entries = settings.host.files
    if not entries:
        return settings
    definitions = [
        definition for definition in registry.DEFINITIONS if definition.role in READERS and definition.options
    ]
    texts = {entry.dest: _text(entry) for entry in entries}
    read = {definition.role: _read_by(definition, settings, texts) for definition in definitions}
    found = []
    for entry in entries:
        readers = [definition for definition in definitions if entry.dest in read[definition.role]]
        users = sorted({reader.opens_files_as for reader in readers if reader.opens_files_as})
        owner = entry.owner or (users[0] if len(users) == 1 else "")
        found.append(dataclasses.replace(entry, read_by=[reader.role for reader in readers], owner=owner))
        for user in users:
            if fault := _fault(found[-1], user):
                problems.add(f"{VARIABLE}: {entry.dest} {fault}")
    return settings.with_options(host=dataclasses.replace(settings.host, files=found))


def check(host_states: Mapping[str, HostState], problems: Problems) -> None:
    """Refuses a file of the control plane's that a worker would get, because it lacks the variable that names it."""
    states = {name: state for name, state in sorted(host_states.items()) if state.member and not state.problems}
    private = {
        path: roles
        for state in states.values()
        for path, roles in state.file_readers.items()
        if roles and not _OF_NODES.intersection(roles)
    }
    for path, roles in private.items():
        if strangers := [name for name, state in states.items() if state.file_readers.get(path) == []]:
            problems.add(
                f"{VARIABLE}: {path} is for {', '.join(roles)}, but would also be written on {some(strangers)}, "
                f"where no variable names it; add read_by: [{', '.join(roles)}] to it, or set it for fewer hosts"
            )


def _read_by(definition: Definition, settings: Settings, texts: dict[str, str]) -> set[str]:
    """`texts` has the content of each host file, which may name others."""
    options = getattr(settings, definition.role)
    sources: list[object] = [options]
    if isinstance(options, ProgramOptions):
        sources += [settings.kube.extra_args, settings.kube.kubeconfig if hasattr(options, "kubeconfig") else None]
    # What cannot be read is reported when the component is planned.
    with suppress(InvalidInput):
        sources.append(definition.other_inputs(settings))
    strings = list(_strings(sources))
    directly = [
        entry.dest
        for entry in settings.host.files
        if definition.role in entry.read_by
        or posixpath.dirname(entry.dest) in strings
        or any(named_files.names(string, entry.dest) for string in strings)
    ]
    return named_files.with_those_named(directly, texts)


def _text(entry: HostFile) -> str:
    with suppress(InvalidInput):
        return entry.text()
    return ""


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif dataclasses.is_dataclass(value):
        yield from _strings(vars(value))


def _fault(entry: HostFile, user: str) -> str:
    if entry.dest.startswith(named_files.HIDDEN):
        return f"is in a folder that is hidden from {user}; move it to /etc/kubernetes"
    owner, _, group = entry.owner.partition(":")
    # Only the host knows who is in a group of the user's own.
    by_group = stat.S_IRGRP if group not in ("", "root") else 0
    if entry.mode & (stat.S_IRUSR if owner == user else stat.S_IROTH | by_group):
        return ""
    return (
        f"is read by the user {user}, who may not with owner {entry.owner or 'root'} and mode {entry.mode:04o}; "
        "give it that owner, a group of its readers and mode '0640', or mode '0644' if it holds no secret"
    )
