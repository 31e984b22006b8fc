"""`backup` and `restore` on one lab host, which this throws away, with 1 GiB in etcd and with a tenth of that."""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests import lab
from tests.lab import remote
from tests.scenarios.cluster import etcdctl, eventually, kubectl, put, ready_nodes, sudo
from tests.scenarios.playbooks import bootstrap
from tests.scenarios.recovery import BACKUP, PASSPHRASE, RESTORE, records

from .measure import MIB, MOST_MIB, Row, Side, compare
from .processes import _WATCHER

HOST, SMALL_MIB, LARGE_MIB = "cp1", 102, 1024
_SAVED, _RESTORED, _HOST_PEAK = "/var/tmp/bench.db", "/var/tmp/bench-restored", "/run/bench-peak"
# The API server watches only /registry. Random values cannot be compressed on their way.
_FILL = """seq "$1" "$2" | xargs -P 3 -I N sh -c '
    head -c 1048576 /dev/urandom | etcdctl --command-timeout=60s put /bench/N >/dev/null'"""
# All Python on the host is ours. The kernel keeps each process's peak, so only its last moment can be missed.
_SAMPLER = f"""
import glob, os, re, time
while True:
    for path in glob.glob("/proc/[0-9]*/status"):
        try:
            with open(path) as status:
                peak = re.match(r"Name:\\tpython.*VmHWM:\\s*(\\d+)", status.read(), re.S)
        except OSError:
            continue
        if peak and path != f"/proc/{{os.getpid()}}/status":
            with open("{_HOST_PEAK}", "a") as peaks:
                print(peak[1], file=peaks)
    time.sleep(0.2)
"""


class Cluster:
    def __init__(self, store: Path) -> None:
        self._store, self._filled_mib = store, 0
        # In MiB, by playbook and machine.
        self.peaks: dict[tuple[str, str], list[float]] = {}
        lab.fresh(HOST)
        inventory = {"all": {"children": {"kube_node": {"hosts": {HOST: {}}}}}}
        (lab.INVENTORY / "50-one-host.yml").write_text(json.dumps(inventory))
        bootstrap()
        put(HOST, "/run/bench-sampler.py", _SAMPLER)
        sudo(HOST, "systemd-run", "--unit=bench-sampler", "python3", "/run/bench-sampler.py")

    def fill(self, mebibytes: int) -> None:
        sudo(HOST, "sh", "-c", _FILL, "-", str(self._filled_mib + 1), str(mebibytes))
        self._filled_mib, self.peaks = mebibytes, {}

    def backup(self) -> Row:
        def is_stored():
            (record,) = records(self._store)
            assert record["backup"]["size"] >= self._filled_mib * MIB

        ours = Side(partial(self._play, BACKUP), partial(shutil.rmtree, self._store, ignore_errors=True), is_stored)
        theirs = Side(partial(etcdctl, HOST, "snapshot", "save", _SAVED), partial(sudo, HOST, "rm", "-f", _SAVED))
        return compare(f"Backup with {self._filled_mib} MiB in etcd", "etcdctl snapshot save", ours, theirs, None)

    def restore(self) -> Row:
        def change_and_stop():
            kubectl("create", "configmap", "after-the-backup")
            for unit in ("kube-apiserver", "etcd"):
                sudo(HOST, "systemctl", "stop", unit)

        def is_restored():
            assert etcdctl(HOST, "get", "--prefix", "--keys-only", "/bench/").count("/bench/") == self._filled_mib
            assert "after-the-backup" not in kubectl("get", "configmaps")
            eventually(lambda: ready_nodes() == [HOST])
            sudo(HOST, "sh", "-c", "rm -r /var/lib/etcd/member.replaced-*")

        ours = Side(partial(self._play, RESTORE, restore_in_place=True), change_and_stop, is_restored)
        theirs = Side(
            partial(sudo, HOST, "etcdutl", "snapshot", "restore", _SAVED, f"--data-dir={_RESTORED}"),
            after=partial(sudo, HOST, "rm", "-r", _RESTORED),
        )
        return compare(f"Restore with {self._filled_mib} MiB in etcd", "etcdutl snapshot restore", ours, theirs, None)

    def _play(self, playbook: str, **more: object) -> None:
        store = {"backup_base_path": str(self._store), "backup_passphrase": PASSPHRASE}
        command = remote.play_command(playbook, "-e", json.dumps(store | more))
        sudo(HOST, "truncate", "--size=0", _HOST_PEAK)
        on_controller = lab.run(sys.executable, "-ISc", _WATCHER, *command).stdout
        for machine, samples in (("controller", on_controller), ("host", sudo(HOST, "cat", _HOST_PEAK))):
            self.peaks.setdefault((playbook, machine), []).append(round(max(map(int, samples.split())) / 1024, 1))


def etcd():
    with tempfile.TemporaryDirectory() as folder:
        cluster, rows = Cluster(Path(folder, "store")), {}
        for mebibytes in (SMALL_MIB, LARGE_MIB):
            cluster.fill(mebibytes)
            for measure in (cluster.backup, cluster.restore):
                rows[measure, mebibytes] = measure()
                yield rows[measure, mebibytes]
    for measure in (cluster.backup, cluster.restore):
        small, large = rows[measure, SMALL_MIB], rows[measure, LARGE_MIB]
        yield Row(large.work, "a tenth of that", large.ours, small.ours, LARGE_MIB / SMALL_MIB)
    for (playbook, machine), peaks in cluster.peaks.items():
        work = f"{playbook} with {LARGE_MIB} MiB in etcd, peak memory on the {machine}"
        yield Row(work, "", peaks, limit=MOST_MIB, unit="MiB")
    lab.discard()


BENCHMARKS = {"etcd": etcd}
