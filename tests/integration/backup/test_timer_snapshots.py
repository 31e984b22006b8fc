"""The timer's job against a real etcd, a restore of what it took, and the schedule against systemd's own parser."""

import functools
import itertools
import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import etcd_snapshotter
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._components import etcd_snapshots
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import client, snapshot_folder, snapshot_retention
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot_folder import Snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._host import schedules
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import steps
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.progress import Progress
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.snapshots import missed_moment
from ansible_collections.boatyard.kube.plugins.modules.internal import member_snapshots

from tests import lab
from tests.integration.images.support.servers import free_port, listens, running
from tests.unit.cluster.conftest import Inventory

TWICE_A_DAY, HOUR = "*-*-* 00,12:00:00 UTC", 3600
TAKEN = Snapshot("20260301T000412Z-cp1")
NOON = TAKEN.taken_at - 252 + 12 * HOUR


class Member:
    """An etcd with the files that a host has of it. It is not started."""

    def __init__(self, root, name="cp1"):
        self.root, self.name, self.folder, self.port = root, name, root / "my snap%shots", free_port()
        self.url, self.peer_url = f"https://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"

    def install(self):
        links = {f"{paths.COMMANDS}/{name}": str(lab.tool(name)) for name in ("etcdctl", "etcdutl")}
        plan = json.dumps({"links": links, "records": {"client_url": self.url}})
        Path(paths.STATE, "components").mkdir(parents=True, exist_ok=True)
        Path(paths.STATE, "components/etcd.json").write_text(json.dumps({"format": 1, "plan": plan}))

    @contextmanager
    def running(self, *flags):
        command = [lab.tool("etcd"), f"--name={self.name}", f"--data-dir={self.root}/{self.name}"]
        command += [f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"]
        command += [f"--listen-peer-urls={self.peer_url}", f"--initial-advertise-peer-urls={self.peer_url}"]
        command += [f"--cert-file={paths.certificate(client.SERVER)}", f"--key-file={paths.key(client.SERVER)}"]
        command += [f"--initial-cluster={self.name}={self.peer_url}", "--unsafe-no-fsync", "--backend-batch-limit=1"]
        command += ["--heartbeat-interval=20", "--election-timeout=100", *flags]
        with running(command, self.root / f"{self.name}.log", self.answers):
            yield

    def answers(self):
        return listens(self.port) and self.etcdctl("endpoint", "status", check=False)

    def etcdctl(self, *argv, check=True):
        command = [lab.tool("etcdctl"), *client.Etcd(self.url).etcdctl_flags, *argv]
        return subprocess.run(command, capture_output=True, text=True, check=check).stdout.strip()

    def job(self, keep=2, *mode):
        """Runs the job, and returns the cause of its failure."""
        config = etcd_snapshotter.Config(self.name, str(self.folder), keep, 0, {}, "daily", 0)
        (self.root / "config.json").write_text(json.dumps(asdict(config)))
        try:
            etcd_snapshotter.main(str(self.root / "config.json"), *mode)
        except SystemExit as end:
            return end.code
        return None

    def kept(self):
        return [item.name for item in snapshot_folder.listed(str(self.folder))]

    def damage(self, name):
        with (self.folder / f"{name}.db").open("r+b") as stream:
            stream.seek(-1, os.SEEK_END)
            last = stream.read(1)[0]
            stream.seek(-1, os.SEEK_END)
            stream.write(bytes([last ^ 1]))


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "PKI", str(tmp_path))
    monkeypatch.setattr(paths, "STATE", str(tmp_path / "state"))
    monkeypatch.setattr(paths, "RESTORING", f"{paths.STATE}/restoring.json")
    monkeypatch.setattr(etcd_snapshotter, "FAILURE", str(tmp_path / "failure"))
    monkeypatch.setattr(etcd_snapshotter, "WAIT_SECONDS", 0)
    # The jobs of a test run within one second.
    minutes = itertools.count(10)
    monkeypatch.setattr(snapshot_folder, "new_name", lambda name: f"20260301T00{next(minutes)}00Z-{name}")
    (tmp_path / "etcd").mkdir()
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    request += ["-subj", "/CN=etcd", "-addext", "subjectAltName=IP:127.0.0.1", "-out", "ca.crt", "-keyout", "ca.key"]
    subprocess.run(request, cwd=tmp_path / "etcd", capture_output=True, check=True)
    for name, path in itertools.product((client.SERVER, client.PEER, client.IDENTITY), (paths.certificate, paths.key)):
        shutil.copy(path("etcd/ca"), path(name))
    member, handler = Member(tmp_path), signal.getsignal(signal.SIGTERM)
    member.install()
    yield member
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def member(stopped):
    with stopped.running():
        stopped.etcdctl("put", "/shop", "open")
        yield stopped


def test_the_newest_are_kept_for_root_alone_and_what_a_killed_job_left_goes(member):
    assert member.job(2, "--check") is None
    (member.folder / ".20250101T000000Z-cp1.db.partial.part").touch()
    assert [member.job() for _ in range(3)] == [None] * 3

    assert member.kept() == ["20260301T001200Z-cp1", "20260301T001100Z-cp1"]
    assert [path.stat().st_mode & 0o777 for path in (member.folder, *member.folder.iterdir())] == [0o700, *[0o600] * 4]
    record = snapshot_folder.listed(str(member.folder))[0].record
    assert (record.revision, record.etcd_version, list(record.authorities)) == (2, lab.ETCD_VERSION, ["etcd/ca"])


def test_a_folder_that_others_can_write_to_is_refused_and_keeps_its_mode(stopped):
    stopped.folder.mkdir()
    stopped.folder.chmod(0o777)
    assert "other users can write" in stopped.job(2, "--check")
    assert stopped.folder.stat().st_mode & 0o777 == 0o777


def test_a_nearly_full_disk_costs_old_snapshots_but_never_the_last_good_one(member, monkeypatch):
    assert [member.job(5) for _ in range(3)] == [None] * 3
    newest, good, oldest = member.kept()
    size, real = (member.folder / f"{good}.db").stat().st_size, shutil.disk_usage(member.folder)
    member.damage(newest)

    def leave_room_for(snapshots):
        free = int(snapshot_retention.reserve(real.total, 0, size) + snapshots * size)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: real._replace(free=free))

    leave_room_for(-1.5)
    assert "make room" in member.job(5)
    assert "make room" in Path(etcd_snapshotter.FAILURE).read_text()
    assert member.kept() == [newest, good, oldest]

    leave_room_for(-0.5)
    assert member.job(5) is None
    taken, spared = snapshot_folder.listed(str(member.folder))
    assert (taken.record.short_of_room, spared.name) == (True, good)
    assert not Path(etcd_snapshotter.FAILURE).exists()


def test_a_member_that_may_be_behind_pushes_no_snapshot_out(stopped):
    member, learner = stopped, Member(stopped.root, "cp2")
    with ExitStack() as stack:
        stack.enter_context(member.running())
        assert member.job(1) is None
        kept = member.kept()

        Path(paths.RESTORING).touch()
        assert member.job(1) == "a restore is unfinished"
        Path(paths.RESTORING).unlink()

        added = member.etcdctl("member", "add", "cp2", "--learner", f"--peer-urls={learner.peer_url}", "-w", "json")
        both = f"--initial-cluster=cp1={member.peer_url},cp2={learner.peer_url}"
        with learner.running(both, "--initial-cluster-state=existing"):
            learner.install()
            assert learner.job(1) == "the etcd member has not finished joining"
            promote = functools.partial(member.etcdctl, "member", "promote", f"{json.loads(added)['member']['ID']:x}")
            assert any(promote(check=False) or time.sleep(0.2) for _ in range(150))
        member.install()
        assert member.job(1) == "the etcd member is not part of a quorum"
    assert "does not answer" in member.job(1)
    assert member.kept() == kept


def hand_over(member, name, key):
    params = {"folder": str(member.folder), "name": name, "key": key, "dest": str(member.root / "sent")}
    member_snapshots.work(ModuleCall(params, check_mode=False, diff=False, warn=print))
    return params["dest"]


def test_a_deleted_key_comes_back_on_another_member_and_a_damaged_snapshot_is_refused(member):
    assert member.job() is None
    member.etcdctl("del", "/shop")
    (name,), key, other = member.kept(), os.urandom(32).hex(), Member(member.root, "cp2")
    sent = hand_over(member, name, key)
    assert b"/shop" not in Path(sent).read_bytes()

    progress, user = Progress(name, "attempt", {"cp2": other.peer_url}), pwd.getpwuid(os.geteuid()).pw_name
    request = steps.StepRequest(progress, f"{other.root}/cp2", "cp2", user, str(lab.tool("etcdutl")), 1000, sent, key)
    for step in (steps.stage, steps.switch):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(steps.progress, "UNFINISHED", f"{paths.STATE}/restoring.json")
            patch.setattr(steps.progress, "FINISHED", f"{paths.STATE}/restored.json")
            step(request, Changes(check_mode=False))
    with other.running():
        assert other.etcdctl("get", "/shop", "--print-value-only") == "open"

    member.damage(name)
    with pytest.raises(Failure, match="does not match etcd's checksum"):
        hand_over(member, name, key)


@pytest.mark.parametrize(
    ("schedule", "fault"),
    [
        *((good, "") for good in (TWICE_A_DAY, "daily", "00/6:00", "Mon..Fri 03:30", "hourly Europe/Berlin")),
        *((bad, "Failed to parse") for bad in ("0 */12 * * *", "twice a day", "--help")),
        ("2020-01-01", "'2020-01-01' has no moment in the future"),
    ],
)
def test_systemd_judges_the_schedule(schedule, fault):
    assert schedules.fault(schedule).partition(" calendar")[0] == fault


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "Africa/Abidjan"])
@pytest.mark.parametrize(
    ("kept", "started", "now", "missed"),
    [
        ([], NOON - 9 * HOUR, NOON + HOUR, None),
        ([], NOON - 9 * HOUR, NOON + 2 * HOUR, NOON),
        ([TAKEN], NOON - 99 * HOUR, NOON + HOUR, None),
        ([TAKEN], NOON - 99 * HOUR, NOON + 2 * HOUR, NOON),
        ([TAKEN], NOON + 99 * HOUR, NOON + 100 * HOUR, None),
        ([TAKEN], None, NOON + 100 * HOUR, NOON),
        ([replace(TAKEN, fault="cut")], NOON - 13 * HOUR, NOON, NOON - 12 * HOUR),
        ([Snapshot("20360301T000412Z-cp1"), TAKEN], None, NOON + 2 * HOUR, NOON),
    ],
)
def test_a_snapshot_is_overdue_only_once_the_timer_has_had_its_turn(monkeypatch, zone, kept, started, now, missed):
    monkeypatch.setenv("TZ", zone)
    assert missed_moment(TWICE_A_DAY, 300, kept, started, now) == missed


def test_systemd_reads_the_units_without_a_remark(tmp_path):
    context = Inventory().add("cp", {"etcd_snapshot_dir": '/srv/50% "off"'}, python=shutil.which("true"))
    units = [file for file in etcd_snapshots.component(context).files if file.path.startswith(paths.UNITS)]
    for unit in units:
        (tmp_path / Path(unit.path).name).write_text(unit.content)
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "boatyard" in line]) == (0, [])
