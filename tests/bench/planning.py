"""The preflight role, which plans every component of every host, on hosts that a connection plugin stands in for."""

import json
import tempfile
from pathlib import Path

from .measure import ROUNDS, Row, Side, timed
from .processes import run

PLAYBOOK = Path(__file__).with_suffix(".yml")
WORK = "Validating and planning 1,000 hosts"
MOST_SECONDS = 21.5


def side(folder, count, tag):
    hosts = [(f"host{n}", {"ansible_host": f"192.168.{n // 250}.{n % 250 + 1}"}) for n in range(count)]
    groups = {"kube_control_plane": {"hosts": dict(hosts[:3])}, "kube_node": {"hosts": dict(hosts[3:])}}
    variables = {"ansible_connection": "empty_host", "ansible_python_interpreter": "/usr/bin/python3"}
    inventory = Path(folder, f"{count}.json")
    inventory.write_text(json.dumps({"all": {"vars": variables, "children": groups}}))
    return Side(lambda: run("ansible-playbook", "-i", inventory, "--tags", tag, PLAYBOOK))


def preflight():
    with tempfile.TemporaryDirectory() as folder:
        sides = [side(folder, 1000, "preflight"), side(folder, 100, "preflight"), side(folder, 1000, "ping")]
        ours, fewer, ping = map(list, zip(*([timed(each) for each in sides] for _ in range(ROUNDS)), strict=True))
    yield Row(WORK, "", ours, limit=MOST_SECONDS)
    yield Row(WORK, "100 hosts", ours, fewer, 11)
    # This ratio tells the collection's share from Ansible's, and does not depend on the machine's speed.
    yield Row(WORK, "one ping task", ours, ping, 1.75)


BENCHMARKS = {"preflight": preflight}
