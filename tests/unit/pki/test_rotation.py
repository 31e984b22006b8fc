import base64
import random
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import pem
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import files
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority, host_certificates, signing, x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import ROTATION, Certificate
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation import pods, tokens
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation.rotation_record import recorded_in
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import describe_shared_files, read_shared
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources

LEAF = Certificate("leaf", "leaf", ["client"])
SOURCES = Sources(supplied={"sa": Sources().files_of("sa", x509.new_key("ecdsa-p256"))})


class Killed(Exception):
    pass


def ensure(folder):
    return authority.ensure_shared(str(folder), SOURCES, {}, Changes(False), pytest.fail)


def advance(folder):
    shared = read_shared(str(folder))
    record = recorded_in(shared)
    if record.phase == "done":
        new = {**Sources().files_of("ca"), **Sources().files_of("etcd/ca")}
        moved = record.begin({name: shared[name] for name in new}, new)
    else:
        moved = record.advance()
    authority.store(str(folder), {**moved.applied_to(shared), ROTATION: moved.text}, {}, Changes(False))


def issue(signer, host):
    requests, reasons = host_certificates.request(str(host), [LEAF], ensure(signer), Changes(False))
    host_certificates.install(str(host), [LEAF], signing.sign_all(str(signer), [LEAF], requests, {}), Changes(False))
    return reasons.get("leaf")


def test_each_phase_trusts_all_that_the_one_before_or_after_signs(tmp_path):
    primary, host, seen = tmp_path / "primary", tmp_path / "host", []
    for _ in range(5):
        reason = issue(primary, host)
        seen.append((reason, pem.fingerprints((host / "ca.crt").read_text())))
        assert (primary / "ca-signer.crt").read_text() == pem.blocks((primary / "ca.crt").read_text())[0]
        advance(primary)
    (old,), (new,) = seen[0][1], seen[-1][1]
    expected = [(None, [old, new]), ("its issuer changed", [new, old]), (None, [new]), (None, [new])]
    assert seen[1:] == expected


@pytest.mark.parametrize("seed", range(12))
def test_control_planes_agree_after_kills_at_any_write(tmp_path, monkeypatch, seed):
    chance, store = random.Random(seed), files.store
    planes = [tmp_path / name for name in "abc"]
    first = ensure(planes[0])

    def unreliable(file):
        if chance.random() < 0.15:
            raise Killed
        store(file)

    def run():
        primary = max(
            planes,
            key=lambda plane: (
                (held := describe_shared_files(read_shared(str(plane)))) and (held.serial, len(held.digests))
            ),
        )
        ensure(primary)
        for plane in chance.sample(planes, 3):
            authority.receive(str(plane), read_shared(str(primary)), {}, Changes(False))
        return primary

    run()
    monkeypatch.setattr(files, "store", unreliable)
    while recorded_in(read_shared(str(planes[0]))).serial < 4:
        try:
            primary = run()
            if recorded_in(read_shared(str(primary))).serial < 4:
                advance(primary)
        except Killed:
            continue
    monkeypatch.undo()
    run()
    shared = read_shared(str(planes[0]))
    assert all(read_shared(str(plane)) == shared for plane in planes)
    assert set(pem.fingerprints(first["ca"])) < set(recorded_in(shared).retired)
    assert shared["front-proxy-ca.crt"] == first["front-proxy-ca"]
    assert "KEY" not in shared[ROTATION]
    assert issue(planes[2], tmp_path / "host") == "it does not exist"


def test_a_control_plane_that_missed_a_whole_rotation_catches_up_and_another_clusters_does_not(tmp_path):
    primary, late, foreign = tmp_path / "primary", tmp_path / "late", tmp_path / "foreign"
    ensure(primary)
    ensure(foreign)
    authority.receive(str(late), read_shared(str(primary)), {}, Changes(False))
    for _ in range(4):
        advance(primary)
    assert authority.receive(str(late), read_shared(str(primary)), {}, Changes(False)) == ensure(primary)
    with pytest.raises(Failure, match="belongs to another"):
        authority.receive(str(foreign), read_shared(str(primary)), {}, Changes(False))


def test_a_record_of_format_1_opens():
    record = recorded_in({ROTATION: Path(__file__).with_name("rotation-format-1.json").read_text()})
    assert (record.serial, record.phase, len(record.retired)) == (6, "reissue", 1)
    assert record.applied_to({"ca.key": "old key", "sa.key": "kept"}) == {
        "ca.key": "new key",
        "ca.crt": record.new["ca.crt"] + record.old["ca.crt"],
        "sa.key": "kept",
    }


@pytest.mark.parametrize(
    ("change", "older"),
    [
        ({}, True),
        ({"created": "2030-01-01T00:00:06Z"}, False),
        ({"phase": "Succeeded"}, False),
        ({"node": ""}, False),
        ({"volumes": []}, False),
        ({"volumes": [{"configMap": {"name": "kube-root-ca.crt"}}]}, True),
        ({"namespace": "made-after"}, False),
    ],
)
def test_which_pods_lack_the_new_ca(change, older):
    projected = [{"projected": {"sources": [{"serviceAccountToken": {}}, {"configMap": {"name": "kube-root-ca.crt"}}]}}]
    given = {"created": "2030-01-01T00:00:05Z", "phase": "Running", "node": "n", "volumes": projected} | change
    pod = {
        "metadata": {"namespace": given.get("namespace", "default"), "creationTimestamp": given["created"]},
        "spec": {"nodeName": given["node"], "volumes": given["volumes"]},
        "status": {"phase": given["phase"]},
    }
    assert pods.is_older(pod, {"default": "2030-01-01T00:00:05Z", "made-after": ""}) is older


@pytest.mark.parametrize("text", ["", "-----BEGIN CERTIFICATE-----", "W10.W10.x", "MQ.MQ.x", "é.é"])
def test_other_files_of_a_volume_are_no_tokens(text):
    assert tokens.part_of(text, 0) == {}


def test_a_pod_with_a_token_of_the_old_key_is_found(tmp_path, monkeypatch):
    volumes = {"old": "a b/pods/one", "new": "a b/pods/two"}
    volumes = {key: tmp_path / pod / "volumes/kubernetes.io~projected/access" for key, pod in volumes.items()}
    for key, volume in volumes.items():
        (volume / "..data").mkdir(parents=True)
        (volume / "..data/token").write_bytes(base64.urlsafe_b64encode(b'{"kid": "%s"}' % key.encode()) + b".e30.x")
    monkeypatch.setattr(tokens, "mount_points", lambda: ["/", *map(str, volumes.values())])
    monkeypatch.setattr(tokens.systemd, "control", lambda *_: None)
    with pytest.raises(Failure, match="the UIDs one still have"):
        tokens.await_mounted(["old"], 0, 0, Changes(False), in_turn=True)
