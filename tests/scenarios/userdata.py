"""Runs the playbook `userdata`."""

from tests import lab

from .cluster import get
from .playbooks import play

JOINABLE = {"joining_enabled": True, "joining_approval_seconds": 2, "kube_api_endpoint": lab.host("cp1").address}
ASKED = {"userdata_os": "debian", "userdata_labels": "pool=batch", "userdata_taints": "spot=yes:PreferNoSchedule"}


def issue(*arguments, **variables):
    return play("boatyard.kube.userdata", *arguments, **{**JOINABLE, **ASKED, **variables})


def tokens():
    return get("secrets", "-n", "kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")["items"]
