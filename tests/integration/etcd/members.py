"""Real etcd members on loopback, and the hosts that they would have."""

import base64
import json
import shutil
from contextlib import ExitStack, suppress

from ansible_collections.boatyard.kube.plugins.module_utils._etcd import alarms, client, space
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.client import Etcd, EtcdError
from ansible_collections.boatyard.kube.plugins.module_utils._host.waiting import wait_until

from tests import lab
from tests.integration.images.support.servers import free_port, running

QUOTA = 4 << 20


def encoded(data):
    return base64.b64encode(data).decode()


def write_credentials(pki):
    lab.ensure_credentials()
    (pki / "etcd").mkdir(parents=True)
    shutil.copy(lab.CA_CERT, pki / "etcd/ca.crt")
    for name in (client.SERVER, client.PEER, client.IDENTITY):
        shutil.copy(lab.SERVER_CERT, pki / f"{name}.crt")
        shutil.copy(lab.SERVER_KEY, pki / f"{name}.key")


class Member:
    def __init__(self, name, folder):
        self.name, self.folder, self._process = name, folder / name, ExitStack()
        self.etcd = Etcd(f"https://127.0.0.1:{free_port()}", f"https://127.0.0.1:{free_port()}")
        records = {"client_url": self.etcd.client_url, "peer_url": self.etcd.peer_url, "data_dir": str(self.folder)}
        (self.folder / "components").mkdir(parents=True)
        (self.folder / "components/etcd.json").write_text(
            json.dumps({"format": 1, "plan": json.dumps({"records": records})})
        )

    def start(self, members, quota):
        tls = {"cert-file": lab.SERVER_CERT, "key-file": lab.SERVER_KEY}
        flags = {
            "name": self.name,
            "data-dir": self.folder,
            **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), self.etcd.client_url),
            **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), self.etcd.peer_url),
            "initial-cluster": ",".join(f"{member.name}={member.etcd.peer_url}" for member in members),
            **tls,
            **{f"peer-{name}": path for name, path in tls.items()},
            "quota-backend-bytes": quota,
            "unsafe-no-fsync": "true",
            "backend-batch-limit": 1,
        }
        # A trusted CA in a flag would make etcd ask for client certificates, and the lab's is only a server's.
        command = ["env", f"SSL_CERT_FILE={lab.CA_CERT}", lab.tool("etcd")]
        command += [f"--{name}={value}" for name, value in flags.items()]
        self._process.enter_context(running(command, self.folder / "log", lambda: True))

    def stop(self):
        self._process.close()

    @property
    def usage(self):
        return space.usage_of(self.etcd)

    @property
    def defragmentations(self):
        return int(self.etcd.metric("etcd_disk_backend_defrag_duration_seconds_count"))

    @property
    def leads(self):
        status = self.etcd.status()
        return status["leader"] == status["header"]["member_id"]


class Cluster:
    def __init__(self, folder, names):
        self.members = [Member(name, folder) for name in names]
        self.etcd = self.members[0].etcd

    def start(self, quota=QUOTA):
        for member in self.members:
            member.start(self.members, quota)
        wait_until(lambda: [member.name for member in self.members if not member.etcd.is_healthy()], 120)

    def close(self):
        for member in self.members:
            member.stop()

    def put(self, key, size=200_000):
        self.etcd.ask("kv/put", {"key": encoded(key.encode()), "value": encoded(bytes(size))})

    def fill(self, key="/registry/configmaps/shop/{}"):
        with suppress(EtcdError):
            for number in range(60):
                self.put(key.format(number))
        wait_until(lambda: [] if self.alarms == [alarms.NOSPACE] else ["no alarm"], 30)

    def overfill(self):
        """Stores more than QUOTA in a cluster that has none, and then sets it. Filling up would leave free pages."""
        for number in range(12):
            self.put(f"/registry/configmaps/shop/large-{number}", QUOTA // 10)
        self.close()
        self.start()
        self.fill()

    def delete_all(self):
        self.etcd.ask("kv/deleterange", {"key": encoded(b"\0"), "range_end": encoded(b"\0")})

    def raise_alarm(self, alarm):
        self.etcd.ask("maintenance/alarm", {"action": "ACTIVATE", "memberID": "1", "alarm": alarm})

    @property
    def alarms(self):
        return alarms.in_status(self.etcd.status())

    @property
    def defragmentations(self):
        return [member.defragmentations for member in self.members]
