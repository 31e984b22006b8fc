"""How soon a plugin of machine-controller answers."""

import json
import subprocess
import sys
import tempfile

from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._userdata import plugin, plugin_files

from tests.userdata_samples import request

from .measure import Row, Side, timed


def answer():
    with tempfile.TemporaryDirectory() as folder:
        path = plugin_files.install(folder, {}, "", Changes(check_mode=False))[-1]
        environment = {plugin.REQUEST: json.dumps(request())}

        def ask():
            assert json.loads(subprocess.check_output([sys.executable, path], env=environment))["UserData"]

        yield Row("A userdata plugin's answer", "", [1000 * timed(Side(ask)) for _ in range(15)], limit=200, unit="ms")


BENCHMARKS = {"answer": answer}
