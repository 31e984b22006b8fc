"""A timer runs this on every host, to renew its components' certificates with no playbook."""

from __future__ import annotations

import os
import signal
import sys
from functools import cache
from pathlib import Path

from .._base import codec, paths, pem, tls
from .._base.errors import Failure
from .._host import files, systemd
from .._k8s.client import Client, Unreachable
from .._pki import signing, x509
from .._pki.model import ROTATION
from .._pki.renewal import certificates, report, requests, restarts, signer
from .._pki.renewal.certificates import Due
from .._pki.renewal.config import JOB, Config
from .._pki.renewal.report import Report
from .._pki.rotation.rotation_record import DONE, recorded_in


def reason_to_stand_back(config: Config) -> str:
    if os.path.exists(paths.RESTORING):
        return "a restore is in progress"
    record = files.read(f"{paths.PKI}/{ROTATION}")
    is_recorded = record is not None and recorded_in({ROTATION: record}).phase != DONE
    # Only a control plane has the record. The others see a rotation by its two generations of a CA.
    bundles = (files.read(paths.certificate(issuer)) for issuer in set(config.issuers.values()))
    if is_recorded or (not config.is_control_plane and any(len(pem.blocks(text)) > 1 for text in bundles)):
        return "a CA rotation is in progress"
    return ""


def renew_own(config: Config, found: Report) -> None:
    client = cache(lambda: requests.connect(config.servers))
    share = certificates.share_left(config.node_name)

    def renewed(due: Due) -> str:
        if due.wanted.issuer in config.remote_issuers:
            raise Failure(f"cfssl has the key of the CA {due.wanted.issuer}; run boatyard.kube.certificates")
        if config.is_control_plane:
            return signing.sign_all(paths.PKI, [due.wanted], {due.wanted.name: due.request()}, {})[due.wanted.name]
        return requests.answer(client(), due, found.requests)

    for name, issuer in config.issuers.items():
        try:
            due = certificates.find_due(name, issuer, share)
            # Until the last third, the playbook that must renew it would not.
            if due and issuer in config.remote_issuers and not x509.is_in_last_third(due.present):
                continue
            if due and (successor := renewed(due)):
                restarts.note_readers(due)
                if certificates.install(due, successor):
                    print(f"renewed {due.path}")
        except (Failure, OSError) as error:
            found.problems[paths.certificate(name)] = f"cannot renew {paths.certificate(name)}: {error}"


def sign_for_others(config: Config) -> None:
    try:
        for line in signer.sign_pending(Client(config.servers[0], attempts=1), config):
            print(line)
    except Failure as error:
        print(f"cannot sign for other hosts: {error}")


def run_round(config: Config) -> None:
    last = report.load()
    found = Report(requests=last.requests)
    if reason := reason_to_stand_back(config):
        print(f"renews nothing, since {reason}")
    else:
        renew_own(config, found)
        if config.is_control_plane:
            sign_for_others(config)
        for line in restarts.restart_due(config, found.problems):
            print(line)
    for problem in sorted(set(found.problems.values()) - set(last.problems.values())):
        print(f"<3>{problem}")
    report.save(found)


def check(config: Config) -> None:
    if not systemd.status(f"{JOB}.timer").running:
        raise Failure(f"{JOB}.timer is not active")
    if config.is_control_plane:
        return
    for access in config.servers:
        try:
            tls.verifying(access.ca_file, access.cert_file, access.key_file)
        except OSError as error:
            named = f"{access.ca_file}, or {access.cert_file} and its key, which the role pki issues"
            raise Failure(f"cannot load {named}: {error}") from error
    try:
        requests.connect(config.servers)
    except Unreachable:
        # On a node, the kubelet's checks already tell whether the API can be reached.
        if not config.is_node:
            raise


def main(config_path: str, mode: str = "") -> None:
    # A round that is stopped gives its turn back, and has not failed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        config = codec.loads(Config, Path(config_path).read_text(encoding="utf-8"))
        (check if mode == "--check" else run_round)(config)
    except (Failure, OSError) as error:
        sys.exit(f"<3>certificates cannot renew themselves: {error}. Mend that, or set renewal_enabled to false")
