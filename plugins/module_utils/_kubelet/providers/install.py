"""Installs the providers' programs, then the config, then the kubelet's flags. Removal takes the reverse order."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from ..._host.component import Component, converge
from ..._host.files import Changes
from ..spec import ADDED_PROVIDERS, PROVIDER_BIN
from ..unit import drop_in
from . import binaries
from . import ledger as ledgers
from .config import Entry
from .config_files import Layout, entries_at, lay_out, restored_config
from .declared import Provider
from .host_config import HostConfig
from .ledger import Ledger


@dataclass(frozen=True)
class Wanted:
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


def install(wanted: Wanted, host: HostConfig, changes: Changes, warn: Callable[[str], None]) -> Installed:
    # Without systemd there is no kubelet to configure, so each config has its own ledger beside it.
    folder, name = os.path.split(wanted.config_path or ADDED_PROVIDERS)
    ledger_path = ledgers.of_kubelet() if host.kubelet else f"{folder}/.{name}.ledger"
    with ExitStack() as stack:
        if wanted.providers or os.path.exists(ledger_path):
            stack.enter_context(changes.locking(os.path.dirname(ledger_path)))
        ledger = ledgers.load(ledger_path)
        # An interrupted run may already have restored someone else's program, which must then not be removed.
        ledger.binaries = [
            path for path in ledger.binaries if path not in ledger.replacing or binaries.has_backup(path)
        ]
        wanted = _with_defaults(wanted, host, ledger)
        ours = [provider.entry for provider in wanted.providers]
        layout = lay_out(ours, wanted.config_path, wanted.bin_dir, host, ledger)
        component = _component(layout, host)
        still_borrowed = layout.borrowed and layout.borrowed == ledger.borrowed
        restored = None if still_borrowed else restored_config(ledger)
        outdated = {
            f"{wanted.bin_dir}/{item.name}": item for item in binaries.outdated(wanted.providers, wanted.bin_dir)
        }
        programs = {} if changes.check_mode else binaries.fetch(list(outdated.values()), wanted.uploads, stack)

        # All checks have passed, and the changes to the host start here.
        if restored:
            changes.write(restored)
        final = _final_ledger(wanted, layout, [*ledger.binaries, *outdated])
        if not changes.check_mode:
            for path in outdated.keys() - ledger.binaries:
                binaries.back_up(path)
            ledger.replacing = sorted(filter(binaries.has_backup, {*ledger.binaries, *outdated}))
            final.replacing = [path for path in ledger.replacing if path in final.binaries]
            ledgers.save(ledger_path, _union(ledger, final, bool(still_borrowed)))
        for path, provider in outdated.items():
            changes.note(f"install {path}")
            if not changes.check_mode:
                binaries.write(path, programs[provider.name])

        if component:
            converge(component, changes, warn)
        elif layout.config and changes.write(layout.config):
            warn(f"systemd is not running, so no unit was changed; give the kubelet {' '.join(layout.args)}")

        _remove_unused(ledger, final, {f"{host.bin_dir}/{entry['name']}" for entry in layout.entries}, changes)
        if not changes.check_mode:
            ledgers.save(ledger_path, final)
    return Installed(layout.entries, wanted.bin_dir, wanted.config_path if ours else host.config_path)


def _with_defaults(wanted: Wanted, host: HostConfig, ledger: Ledger) -> Wanted:
    if wanted.to_remove and ledger.names:
        entries = entries_at(ledger.config_path)
        staying = [Provider(entry) for entry in entries if entry["name"] in {*ledger.names} - {*wanted.to_remove}]
        return replace(wanted, providers=staying, bin_dir=ledger.bin_dir, config_path=ledger.config_path)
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


def _remove_unused(before: Ledger, final: Ledger, in_use: set[str], changes: Changes) -> None:
    for path in sorted({*before.configs} - {*final.configs, *changes.paths}):
        changes.remove(path)
    for path in sorted({*before.binaries} - {*final.binaries}):
        # A program of ours stays if someone else's config now names it.
        if path not in in_use or binaries.has_backup(path):
            binaries.remove(path, changes)


def _final_ledger(wanted: Wanted, layout: Layout, installed: list[str]) -> Ledger:
    names = [provider.name for provider in wanted.providers]
    return Ledger(
        bin_dir=wanted.bin_dir,
        config_path=wanted.config_path,
        names=sorted(names),
        binaries=sorted({f"{wanted.bin_dir}/{name}" for name in names}.intersection(installed)),
        configs=[layout.config.path] if layout.config and not layout.borrowed else [],
        borrowed=layout.borrowed,
        displaced=layout.displaced,
    )


def _union(before: Ledger, final: Ledger, still_borrowed: bool) -> Ledger:
    """Returns a ledger that covers both states, so that it is right wherever the run is interrupted."""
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
