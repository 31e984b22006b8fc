"""The preflight role, which plans every component of every host, on hosts that a connection plugin stands in for."""

import json
import tempfile
from pathlib import Path

from .measure import Side, compare
from .processes import run


def side(folder, count):
    hosts = [(f"host{n}", {"ansible_host": f"192.168.{n // 250}.{n % 250 + 1}"}) for n in range(count)]
    groups = {"kube_control_plane": {"hosts": dict(hosts[:3])}, "kube_node": {"hosts": dict(hosts[3:])}}
    variables = {"ansible_connection": "empty_host", "ansible_python_interpreter": "/usr/bin/python3"}
    inventory = Path(folder, f"{count}.json")
    inventory.write_text(json.dumps({"all": {"vars": variables, "children": groups}}))
    return Side(lambda: run("ansible-playbook", "-i", inventory, Path(__file__).with_suffix(".yml")))


def preflight():
    with tempfile.TemporaryDirectory() as folder:
        yield compare("Validating and planning 1,000 hosts", "100 hosts", side(folder, 1000), side(folder, 100), 11)


BENCHMARKS = {"preflight": preflight}
