"""No rotation, kill or restore loses a key. tests/integration/pki gives such files to a real API server."""

import base64
import json
import random
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import primary
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostState, place
from ansible_collections.boatyard.kube.plugins.module_utils._host import files
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import source_hosts
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import compatibility, encryption_keys
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority, encryption, encryption_edits
from ansible_collections.boatyard.kube.plugins.module_utils._pki.key_record import KeyRecord, recorded_in
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import ENCRYPTION_CONFIG, KEY_FILES, KEY_RECORD
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation.rotation_record import Rotation
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import describe_shared_files, read_shared
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources
from hypothesis import given
from hypothesis import strategies as st

from tests.leaks import assert_hidden

HOSTS = ["cp1", "cp2", "cp3"]
SETTINGS = read_settings({"kube_control_plane_hosts": HOSTS}, Problems())
RECORDS = {"kube-apiserver": {}, "containerd": {"sandbox_image": "pause:3"}}
PLAIN = {"identity": {}}


class Killed(Exception):
    pass


def provider(kind, *names):
    secrets = (base64.b64encode(random.Random(name).randbytes(32)).decode() for name in names)
    return {kind: {"keys": [{"name": name, "secret": secret} for name, secret in zip(names, secrets)]}}


def config(*entries):
    return {"resources": [{"resources": names.split(), "providers": list(providers)} for names, *providers in entries]}


def readers(document, resource):
    """The keys with which the API server reads a resource. The first one writes."""
    entries = [entry for entry in document["resources"] if {resource, "*.*"} & set(entry["resources"])]
    found = encryption.keys_in({"resources": [{**entry, "resources": ["secrets"]} for entry in entries]})
    return [(key.provider, key.name, key.secret) for key in found]


class ControlPlanes:
    """Their PKI folders, and what the playbooks do to those."""

    def __init__(self, root):
        self.root = root

    def shared(self, host):
        return read_shared(str(self.root / host))

    def keys(self, host):
        return readers(json.loads(self.shared(host)[ENCRYPTION_CONFIG]), "secrets")

    def record(self, host):
        return recorded_in(self.shared(host))

    def states(self):
        found = {}
        for host in HOSTS:
            addresses = [Address(f"192.0.2.{host[-1]}", 24, "eth0")]
            facts = Facts(host, "x86_64", ["debian"], [6, 1], "python3", addresses, components=list(RECORDS))
            member, pki = place(host, SETTINGS, facts), describe_shared_files(self.shared(host))
            found[host] = HostState(facts=replace(facts, records=RECORDS), member=member, pki=pki, etcd_healthy=True)
        return found

    def share(self, lead, hosts=HOSTS):
        authority.ensure_shared(str(self.root / lead), Sources(), {}, Changes(False), pytest.fail)
        for host in hosts:
            authority.receive(str(self.root / host), self.shared(lead), {}, Changes(False))

    def bootstrap(self, hosts=HOSTS):
        lead = primary.choose(SETTINGS, self.states(), HOSTS)
        self.share(lead, hosts)
        return lead

    def move_on(self, host):
        record = self.record(host)
        present = json.loads(self.shared(host)[ENCRYPTION_CONFIG])
        moved = record.begin(present) if record.phase == "done" else record.advance()
        authority.store_keys(str(self.root / host), moved, {}, Changes(False))

    def rotate(self, phases=4):
        for _ in range(phases):
            self.move_on(self.bootstrap())
        self.bootstrap()

    def restore(self, backup=None):
        """Without a backup, it is from a snapshot."""
        states, problems = self.states(), Problems()
        if backup:
            saved = describe_shared_files(backup)
            compatibility.check_secrets(saved, states, problems)
            problems.raise_if_any()
            kept = KEY_FILES if compatibility.keeps_encryption_config(states) else ()
            states = compatibility.as_restored(saved, states)
        lead = primary.choose(SETTINGS, states, HOSTS)
        for host in HOSTS if backup else ():
            secrets = {name: content for name, content in backup.items() if name not in kept}
            authority.receive(str(self.root / host), secrets, {}, Changes(False))
        request = encryption_keys.Request({}, {name: backup[name] for name in KEY_FILES if name in (backup or {})})
        encryption_keys.put_back(str(self.root / lead), request, Changes(False))
        self.share(lead)

    def add_by_hand(self, host):
        document = json.loads(self.shared(host)[ENCRYPTION_CONFIG])
        document["resources"][0]["providers"].append(provider("aescbc", "mine"))
        (self.root / host / ENCRYPTION_CONFIG).write_text(json.dumps(document))


@pytest.fixture(scope="module")
def founded(tmp_path_factory):
    planes = ControlPlanes(tmp_path_factory.mktemp("founded"))
    planes.share("cp1")
    return planes.root


@pytest.fixture
def planes(founded, tmp_path):
    return ControlPlanes(Path(shutil.copytree(founded, tmp_path / "planes")))


@pytest.fixture
def kills(monkeypatch, seed):
    chance, store = random.Random(seed), files.store

    def unreliable(file):
        if chance.random() < 0.3:
            raise Killed
        store(file)

    monkeypatch.setattr(files, "store", unreliable)
    return chance


def until_it_ends(run):
    while True:
        with suppress(Killed):
            return run()


@pytest.mark.parametrize("seed", range(8))
def test_after_a_kill_at_any_write_each_control_plane_reads_what_the_others_write(planes, kills):
    first = planes.keys("cp1")[0]
    while min(planes.record(host).serial for host in HOSTS) < 8:
        with suppress(Killed):
            lead = planes.bootstrap(kills.sample(HOSTS, 3))
            if planes.record(lead).serial < 8:
                planes.move_on(lead)
        assert all(planes.keys(writer)[0] in planes.keys(reader) for writer in HOSTS for reader in HOSTS)
    record = planes.record("cp1")
    assert planes.shared("cp1") == planes.shared("cp2") == planes.shared("cp3")
    assert [name for _, name, _ in planes.keys("cp1")] == [record.key_name, ""]
    assert (len(record.retired), readers({"resources": record.retired}, "secrets")[0]) == (2, first)
    assert (planes.root / "cp3" / KEY_RECORD).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("seed", range(10))
def test_a_restore_that_is_killed_at_any_write_ends_with_every_key_and_the_same_writer(planes, kills, seed):
    moments = []
    for _ in range(4 + seed % 5):
        lead = until_it_ends(planes.bootstrap)
        moments.append((planes.shared(lead), planes.keys(lead)[0]))
        with suppress(Killed):
            planes.move_on(lead)
    lead = until_it_ends(lambda: planes.bootstrap([]))
    writer, phase = planes.keys(lead)[0], planes.record(lead).phase
    backup = kills.choice(moments)[0] if seed % 2 else None

    until_it_ends(lambda: planes.restore(backup))

    assert planes.shared("cp1") == planes.shared("cp2") == planes.shared("cp3")
    assert (planes.keys("cp1")[0], planes.record("cp1").phase) == (writer, phase.replace("drop", "switch"))
    assert {key for _, key in moments} <= set(planes.keys("cp1"))


def test_a_second_restore_changes_nothing_and_the_next_rotation_drops_the_keys_again(planes):
    backup = planes.shared("cp1")
    planes.rotate()
    planes.restore(backup)
    restored = planes.shared("cp2")
    planes.restore(backup)
    assert (planes.shared("cp2"), len(planes.keys("cp2"))) == (restored, 3)
    planes.rotate()
    assert (len(planes.keys("cp2")), len(planes.record("cp2").retired)) == (2, 2)


def test_a_restore_in_the_phase_drop_goes_back_to_the_rewrite(planes):
    old = planes.keys("cp1")[0]
    planes.rotate(3)
    planes.restore()
    assert (planes.record("cp3").phase, old in planes.keys("cp3")[1:]) == ("switch", True)


def test_a_key_that_was_deleted_for_good_comes_back_only_with_a_backup(planes):
    backup, old = planes.shared("cp1"), planes.keys("cp1")[0]
    planes.rotate()
    for host in HOSTS:
        (planes.root / host / KEY_RECORD).unlink()
    planes.restore()
    assert_hidden(str(planes.shared(planes.bootstrap())[ENCRYPTION_CONFIG]), base64.b64encode(old[2]).decode())
    assert KEY_RECORD not in planes.shared("cp1")
    planes.restore(backup)
    assert old in planes.keys("cp2")[1:]


@pytest.mark.parametrize("phases", range(5))
@pytest.mark.parametrize("lost", [HOSTS, HOSTS[:2]])
def test_a_backup_of_any_phase_restores_on_empty_hosts(planes, phases, lost):
    old = planes.keys("cp1")[0]
    planes.rotate(phases)
    backup, keys, phase = planes.shared("cp1"), planes.keys("cp1"), planes.record("cp1").phase
    for host in lost:
        shutil.rmtree(planes.root / host)
    planes.restore(backup)
    assert (planes.keys("cp1")[0], planes.record("cp1").phase) == (keys[0], phase.replace("drop", "switch"))
    assert set(planes.keys("cp2")) == {old, *keys}


def test_hosts_that_have_lost_their_config_get_the_backups_and_their_retired_keys(planes):
    backup, first = planes.shared("cp1"), planes.keys("cp1")[0]
    planes.rotate()
    second = planes.keys("cp1")[0]
    planes.rotate()
    for host in HOSTS:
        (planes.root / host / ENCRYPTION_CONFIG).write_text("{")
    with pytest.raises(InvalidInput, match=r"cp1 has an encryption\.json that is damaged"):
        planes.restore(backup)
    for host in HOSTS:
        (planes.root / host / ENCRYPTION_CONFIG).unlink()
    planes.restore(backup)
    assert {first, second} < set(planes.keys("cp3"))


def test_an_older_record_never_replaces_a_newer_one_though_the_cas_are_newer(planes):
    planes.rotate(1)
    older = {**planes.shared("cp1"), "rotation.json": Rotation(serial=4).text}
    planes.move_on("cp2")
    newer = planes.shared("cp2")
    authority.receive(str(planes.root / "cp2"), older, {}, Changes(False))
    assert planes.shared("cp2") == {**newer, "rotation.json": older["rotation.json"]}


def test_the_control_plane_that_is_ahead_serves_a_new_one_and_a_backup(planes):
    planes.rotate(1)
    planes.move_on("cp3")
    shutil.rmtree(planes.root / "cp1")
    assert primary.lacking(SETTINGS, planes.states(), "cp3") == ["cp1", "cp2"]
    assert source_hosts.choose(HOSTS, [], planes.states()).key_holders == ["cp3"]
    assert planes.bootstrap(["cp1"]) == "cp3"
    assert planes.shared("cp1") == planes.shared("cp3")


def test_a_config_that_is_lost_in_a_rotation_is_written_again(planes):
    planes.move_on("cp2")
    keys = planes.keys("cp2")
    (planes.root / "cp2" / ENCRYPTION_CONFIG).unlink()
    planes.bootstrap()
    assert planes.keys("cp1") == planes.keys("cp2") == keys


@pytest.mark.parametrize("edited", ["cp1", "cp2"])
def test_a_key_that_is_added_by_hand_in_a_rotation_is_never_overwritten(planes, edited):
    planes.move_on("cp1")
    planes.add_by_hand(edited)
    with pytest.raises(InvalidInput, match=f"{edited}: .*encryption.json has a key that the cluster's"):
        planes.bootstrap()
    with pytest.raises(Failure, match="Rename it and keep it"):
        planes.share("cp1")
    assert planes.keys(edited)[-1][1] == "mine"


def test_between_rotations_the_config_is_the_users_and_must_be_the_same_everywhere(planes):
    planes.rotate()
    planes.add_by_hand("cp1")
    with pytest.raises(InvalidInput, match=r"cp1 has another encryption\.json than cp2, cp3"):
        planes.bootstrap()
    with pytest.raises(Failure, match="is not the cluster's"):
        planes.share("cp2")
    planes.add_by_hand("cp2")
    planes.add_by_hand("cp3")
    planes.rotate()
    assert "mine" in codec.dumps(planes.record("cp2").retired)


def test_neither_a_diff_nor_a_fact_has_a_key(planes):
    record, changes = KeyRecord().begin(json.loads(planes.shared("cp1")[ENCRYPTION_CONFIG])), Changes(False)
    authority.store_keys(str(planes.root / "cp1"), record, {}, changes)
    secrets = [base64.b64encode(secret).decode() for _, _, secret in planes.keys("cp1") if secret]
    assert (len(secrets), len(changes.paths)) == (2, 2)
    assert_hidden(codec.dumps([changes.result(), planes.states()]) + repr(record), *secrets)


RESOURCES = ["secrets", "configmaps", "orders.example.com"]
PROVIDERS = st.just(PLAIN) | st.builds(
    lambda kind, names: provider(kind, *names),
    st.sampled_from(["secretbox", "aescbc", "aesgcm"]),
    st.lists(st.sampled_from("abc"), min_size=1, unique=True),
)


def configs(resources):
    names = st.lists(st.sampled_from(resources), min_size=1, unique=True).map(" ".join)
    entries = st.builds(
        lambda listed, providers: (listed, *providers), names, st.lists(PROVIDERS, min_size=1, max_size=3)
    )
    return st.lists(entries, min_size=1, max_size=3).map(lambda found: config(*found))


@given(configs(RESOURCES))
def test_any_config_goes_through_the_phases_and_its_old_keys_can_come_back(before):
    added = KeyRecord().begin(before)
    switched = added.advance()
    dropped = switched.advance()
    back = encryption_edits.with_read_only(dropped.config, dropped.retired)
    for resource in RESOURCES:
        old, add, switch, drop = (
            readers(found, resource) for found in (before, added.config, switched.config, dropped.config)
        )
        assert (add[0], drop[0], readers(back, resource)[0]) == (old[0], switch[0], switch[0])
        assert set(old) <= set(add) == set(switch) <= set(readers(back, resource))
        assert {name for _, name, _ in drop} <= {added.key_name, ""}
        if resource == "secrets" or old[0][0] != "identity":
            assert drop[0][:2] == (old[0][0].replace("identity", "secretbox"), added.key_name)


@given(configs([*RESOURCES, "*.*"]), configs([*RESOURCES, "*.*"]))
def test_a_config_can_be_made_to_read_what_any_other_writes(own, saved):
    sources = [*saved["resources"], *encryption_edits.left_plain(own, by=saved)]
    merged = encryption_edits.with_read_only(own, sources)
    for resource in RESOURCES:
        assert readers(merged, resource)[0] == readers(own, resource)[0]
        assert {*readers(own, resource), readers(saved, resource)[0]} <= set(readers(merged, resource))


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (config(("secrets", {"kms": {"name": "vault"}}, PLAIN)), "it names a KMS"),
        (config(("secrets", PLAIN), ("*.apps", provider("aescbc", "a"))), r"\*\.apps also covers"),
    ],
)
def test_what_cannot_be_rotated_is_refused_with_the_reason(document, reason):
    with pytest.raises(InvalidInput, match=reason):
        encryption_edits.require_rotatable(document)


def test_a_record_of_format_1_opens_and_loses_nothing():
    text = Path(__file__).with_name("key-record-format-1.json").read_text()
    record = recorded_in({KEY_RECORD: text})
    assert json.loads(record.files[KEY_RECORD]).items() >= json.loads(text).items()
    assert (record.state.serial, record.state.phase, len(record.state.keys)) == (6, "switch", 4)
    with pytest.raises(Failure, match="from a newer release"):
        recorded_in({KEY_RECORD: text.replace('"format": 1', '"format": 2')})
    with pytest.raises(Failure, match="is damaged; copy it"):
        recorded_in({KEY_RECORD: text[:200]})


def test_a_kms_is_never_named_twice_though_its_settings_have_changed():
    def kms(timeout):
        return {"kms": {"apiVersion": "v2", "name": "vault", "timeout": timeout}}

    present = config(("events", PLAIN), ("*.*", kms("9s"), PLAIN))
    assert encryption_edits.with_read_only(present, config(("*.*", kms("3s"), PLAIN))["resources"]) == present


def test_a_host_that_was_away_when_the_record_was_deleted_does_not_replace_the_others_keys(planes, tmp_path_factory):
    planes.rotate()
    away = shutil.copytree(planes.root / "cp3", tmp_path_factory.mktemp("away") / "cp3")
    planes.rotate()
    for host in HOSTS:
        (planes.root / host / KEY_RECORD).unlink()
    shutil.copytree(away, planes.root / "cp3", dirs_exist_ok=True)
    with pytest.raises(InvalidInput, match=r"on cp1, cp2 has a key that cp3 lacks.* Keep all of them"):
        planes.bootstrap()


def test_a_restore_in_the_phase_drop_calls_for_the_rewrite_again_though_no_key_is_retired(planes):
    for host in HOSTS:
        (planes.root / host / ENCRYPTION_CONFIG).write_text(json.dumps(config(("secrets", PLAIN))))
    planes.rotate(phases=3)
    assert (planes.record("cp2").phase, planes.record("cp2").retired) == ("drop", [])
    planes.restore()
    assert planes.record("cp2").phase == "switch"
