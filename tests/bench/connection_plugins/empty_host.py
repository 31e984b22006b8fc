"""Answers the module host_state as an empty Debian host would, since a thousand real ones do not fit into the lab."""

import json
import time

from ansible.plugins.connection import ConnectionBase
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts


class Connection(ConnectionBase):
    transport = "empty_host"
    has_pipelining = True

    def is_pipelining_enabled(self, wrap_async=False):
        return True

    def exec_command(self, cmd, in_data=None, sudoable=True):
        addresses = [Address(self._play_context.remote_addr, 16, "eth0")]
        facts = Facts("host", "x86_64", ["debian"], [6, 12], "/usr/bin/python3", addresses, time.time())
        return 0, json.dumps({"facts": codec.dumps(facts), "cluster": "{}", "files": "[]"}).encode(), b""

    def put_file(self, in_path, out_path):
        raise NotImplementedError

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError

    def _connect(self):
        return self

    def close(self):
        pass
