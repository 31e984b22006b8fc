"""The stages of the module adopt_host."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Optional

from ..._base import codec, paths
from ..._base.errors import Failure, explained
from ..._etcd import gateway_snapshot, snapshot
from ..._host import adoption, facts, files
from ..._host.adoption import CONVERTED, CONVERTING, FINISHING, STAGED_PKI, WAITING, Record
from ..._host.component import NO_WAY_BACK
from ..._host.facts import Facts
from ..._host.files import Changes, Folder
from ..._kubeadm import clients, programs
from ..._pki.model import ETCD_CA
from ..._pki.shared_files import SharedFiles, describe_shared_files, read_shared
from .converting import conversion, putting_back, staged_pki
from .converting.plan import Conversion
from .reading import installation
from .reading.installation import Installation

SNAPSHOT = f"{paths.ADOPTION}/snapshot.db"
Result = dict[str, Any]


@dataclass(frozen=True)
class HostReading:
    facts: Facts
    # This is None once the host's conversion has begun.
    installation: Optional[Installation] = None
    # These are the variables of the host's record, as JSON.
    variables: str = field(default="{}", repr=False)
    staged: SharedFiles = field(default_factory=SharedFiles)


@dataclass(frozen=True)
class Request:
    conversion: Optional[Conversion] = None
    variables: str = field(default="{}", repr=False)
    # The primary control plane stages the cluster's CAs and keys, with these.
    is_primary: bool = False
    etcd_ca: dict[str, str] = field(default_factory=dict, repr=False)
    encryption: dict[str, Any] = field(default_factory=dict, repr=False)
    # These are the files of etcd's CA and of its key, for the stage that reads them.
    etcd_ca_files: list[str] = field(default_factory=list)


def run(stage: str, request: Request, changes: Changes) -> Result:
    if stage == "prepare":
        changes.folder(Folder(paths.ADOPTION, 0o700))
    if not os.path.isdir(paths.ADOPTION):
        return STAGES[stage](request, Record(), changes)
    # The module of a killed run may still be converting this host.
    with Changes(check_mode=False).locking(paths.ADOPTION):
        return STAGES[stage](request, adoption.load(), changes)


def _read(request: Request, record: Record, changes: Changes) -> Result:
    # The API may be down until this run has finished a host that went down in its turn.
    theirs = installation.read(needs_api=not record.phase) if record.phase in ("", WAITING) else None
    reading = HostReading(facts.gather(), theirs, record.variables, describe_shared_files(read_shared(STAGED_PKI)))
    return {"reading": codec.dumps(reading)}


def _read_etcd_ca(request: Request, record: Record, changes: Changes) -> Result:
    return {
        "etcd_ca": {f"{ETCD_CA}.{kind}": files.read(path) for kind, path in zip(("crt", "key"), request.etcd_ca_files)}
    }


def _prepare(request: Request, record: Record, changes: Changes) -> Result:
    """What an earlier run staged is made anew, since another primary may have made other keys then."""
    if record.phase in ("", WAITING):
        shutil.rmtree(STAGED_PKI, ignore_errors=True)
        if request.is_primary:
            changes.act(f"save a snapshot of etcd as {SNAPSHOT}", _save_snapshot)
            staged_pki.seed(request.etcd_ca, request.encryption)
    return {}


def _save_snapshot() -> None:
    members = clients.etcd_members(programs.running()[programs.APISERVER])
    if healthy := next((member for member in members if member.is_healthy()), None):
        snapshot.require_room(paths.ADOPTION, healthy)
    gateway_snapshot.save(members, SNAPSHOT)


def _begin(request: Request, record: Record, changes: Changes) -> Result:
    if record.phase in ("", WAITING):
        changes.act("record the adoption", lambda: adoption.save(Record(phase=WAITING, variables=request.variables)))
    return {}


def _convert(request: Request, record: Record, changes: Changes) -> Result:
    if request.conversion is None:
        raise Failure("the stage convert needs the plan of its action")
    conversion.begin(request.conversion, record)
    try:
        conversion.convert(request.conversion, record, changes)
    except (Failure, OSError) as error:
        cause = explained(error) if isinstance(error, OSError) else str(error).replace(f" {NO_WAY_BACK}.", "")
        try:
            # No controller may be left to ask for this.
            putting_back.put_back(request.conversion, record, changes)
        except Failure as failure:
            cause += f"\nPutting the host back failed too: {failure}"
        raise Failure(cause, **changes.result()) from error
    return {}


def _put_back(request: Request, record: Record, changes: Changes) -> Result:
    if request.conversion and record.phase == CONVERTING:
        putting_back.put_back(request.conversion, record, changes)
    return {}


def _moving(before: str, after: str) -> Callable[[Request, Record, Changes], Result]:
    def move(request: Request, record: Record, changes: Changes) -> Result:
        if record.phase == before:
            record.phase = after
            changes.act(f"record the host as {after}", lambda: adoption.save(record))
        return {}

    return move


def _end(request: Request, record: Record, changes: Changes) -> Result:
    """Ends an adoption that is complete, or one of which nothing is left."""
    if record.phase in (WAITING, FINISHING):
        changes.remove(adoption.RECORD)
    if record.phase in ("", WAITING, FINISHING):
        shutil.rmtree(STAGED_PKI, ignore_errors=True)
    return {"snapshot": SNAPSHOT if os.path.exists(SNAPSHOT) else ""}


STAGES: dict[str, Callable[[Request, Record, Changes], Result]] = {
    "read": _read,
    "read_etcd_ca": _read_etcd_ca,
    "prepare": _prepare,
    "begin": _begin,
    "convert": _convert,
    "put_back": _put_back,
    "converted": _moving(CONVERTING, CONVERTED),
    "finishing": _moving(CONVERTED, FINISHING),
    "end": _end,
}
