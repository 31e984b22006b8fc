"""Installs the providers' programs, then the config, then the kubelet's flags. Removal takes the reverse order."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from ..._base.errors import Warn
from ..._host.component import Component, converge
from ..._host.files import Changes
from ..spec import ADDED_PROVIDERS, PROVIDER_BIN
from ..unit import drop_in
from . import binaries, install_record
from .config import Entry
from .config_files import Layout, entries_at, lay_out, restored_config
from .declared import Provider
from .host_config import HostConfig
from .install_record import InstallRecord


@dataclass(frozen=True)
class DesiredProviders:
    providers: list[Provider] = field(default_factory=list)
    # If this names any providers, only those are removed, and our other ones stay as they are.
    to_remove: list[str] = field(default_factory=list)
    bin_dir: str = ""
    config_path: str = ""
    # The folder to which the controller has sent the programs that NotUploaded named.
    uploads: str = ""


@dataclass(frozen=True)
class Installed:
    entries: list[Entry] = field(repr=False)
    bin_dir: str
    config_path: str


def install(wanted: DesiredProviders, host: HostConfig, changes: Changes, warn: Warn) -> Installed:
    # Without systemd there is no kubelet to configure, so each config has its own record beside it.
    folder, name = os.path.split(wanted.config_path or ADDED_PROVIDERS)
    record_path = install_record.of_kubelet() if host.kubelet else f"{folder}/.{name}.ledger"
    with ExitStack() as stack:
        if wanted.providers or os.path.exists(record_path):
            stack.enter_context(changes.locking(os.path.dirname(record_path)))
        record = install_record.load(record_path)
        # An interrupted run may already have restored someone else's program, which must then not be removed.
        record.binaries = [
            path for path in record.binaries if path not in record.replacing or binaries.has_backup(path)
        ]
        wanted = _with_defaults(wanted, host, record)
        ours = [provider.entry for provider in wanted.providers]
        layout = lay_out(ours, wanted.config_path, wanted.bin_dir, host, record)
        component = _component(layout, host)
        still_borrowed = layout.borrowed and layout.borrowed == record.borrowed
        restored = None if still_borrowed else restored_config(record)
        outdated = {
            f"{wanted.bin_dir}/{item.name}": item for item in binaries.outdated(wanted.providers, wanted.bin_dir)
        }
        programs = {} if changes.check_mode else binaries.fetch(list(outdated.values()), wanted.uploads, stack)

        # All checks have passed, and the changes to the host start here.
        if restored:
            changes.write(restored)
        final = _final_record(wanted, layout, [*record.binaries, *outdated])
        if not changes.check_mode:
            for path in outdated.keys() - record.binaries:
                binaries.back_up(path)
            record.replacing = sorted(filter(binaries.has_backup, {*record.binaries, *outdated}))
            final.replacing = [path for path in record.replacing if path in final.binaries]
            install_record.save(record_path, _union(record, final, bool(still_borrowed)))
        for path, provider in outdated.items():
            changes.note(f"install {path}")
            if not changes.check_mode:
                binaries.write(path, programs[provider.name])

        if component:
            converge(component, changes, warn)
        elif layout.config and changes.write(layout.config):
            warn(f"systemd is not running, so no unit was changed; give the kubelet {' '.join(layout.args)}")

        _remove_unused(record, final, {f"{host.bin_dir}/{entry['name']}" for entry in layout.entries}, changes)
        if not changes.check_mode:
            install_record.save(record_path, final)
    return Installed(layout.entries, wanted.bin_dir, wanted.config_path if ours else host.config_path)


def _with_defaults(wanted: DesiredProviders, host: HostConfig, record: InstallRecord) -> DesiredProviders:
    if wanted.to_remove and record.names:
        entries = entries_at(record.config_path)
        staying = [Provider(entry) for entry in entries if entry["name"] in {*record.names} - {*wanted.to_remove}]
        return replace(wanted, providers=staying, bin_dir=record.bin_dir, config_path=record.config_path)
    bin_dir = wanted.bin_dir or host.bin_dir or PROVIDER_BIN
    return replace(wanted, bin_dir=bin_dir, config_path=wanted.config_path or ADDED_PROVIDERS)


def _component(layout: Layout, host: HostConfig) -> Component | None:
    if host.kubelet is None:
        return None
    config = layout.config
    if config and layout.args:
        # The config must outlast the flags that name it, so `_remove_unused` deletes it, after the restart.
        config = replace(config, borrowed=True)
    return drop_in("providers", host.kubelet, layout.args, [config] if config else [])


def _remove_unused(before: InstallRecord, final: InstallRecord, in_use: set[str], changes: Changes) -> None:
    for path in sorted({*before.configs} - {*final.configs, *changes.paths}):
        changes.remove(path)
    for path in sorted({*before.binaries} - {*final.binaries}):
        # A program of ours stays if someone else's config now names it.
        if path not in in_use or binaries.has_backup(path):
            binaries.remove(path, changes)


def _final_record(wanted: DesiredProviders, layout: Layout, installed: list[str]) -> InstallRecord:
    names = [provider.name for provider in wanted.providers]
    return InstallRecord(
        bin_dir=wanted.bin_dir,
        config_path=wanted.config_path,
        names=sorted(names),
        binaries=sorted({f"{wanted.bin_dir}/{name}" for name in names}.intersection(installed)),
        configs=[layout.config.path] if layout.config and not layout.borrowed else [],
        borrowed=layout.borrowed,
        displaced=layout.displaced,
    )


def _union(before: InstallRecord, final: InstallRecord, still_borrowed: bool) -> InstallRecord:
    """Returns a record that covers both states, so that it is right wherever the run is interrupted."""
    if not final.names:
        final = replace(final, bin_dir=before.bin_dir, config_path=before.config_path)
    earlier = before.displaced if still_borrowed else []
    return replace(
        final,
        names=sorted({*before.names, *final.names}),
        binaries=sorted({*before.binaries, *final.binaries}),
        replacing=before.replacing,
        configs=sorted({*before.configs, *final.configs}),
        displaced=final.displaced + [entry for entry in earlier if entry not in final.displaced],
    )
