"""Runs a pod by its RuntimeClass, and asks the runtime's own program whether it runs it."""

import json

from .cluster import attempt, eventually, get, kubectl, sudo

# containerd's shim gives this folder to whichever program it calls in runc's place.
_STATE = "/run/containerd/runc/k8s.io"


def run_under_crun(runtime_class="crun", host="cp1"):
    """Returns the node that the scheduler chose. The pod passes the Pod Security level `restricted`."""
    name = f"under-{runtime_class}"
    container = {
        "name": "main",
        "image": "busybox:1.37",
        "command": ["sleep", "1000000"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "runtimeClassName": runtime_class,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
    eventually(lambda: kubectl("apply", "-f", "-", input=json.dumps(pod), host=host))
    running = eventually(lambda: _running(name, host))
    node = running["spec"]["nodeName"]
    container_id = running["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")

    # crun and runc keep their state in different files, so each knows only the containers that it has created.
    state = json.loads(sudo(node, "crun", "--root", _STATE, "state", container_id))
    assert state["status"] == "running"
    assert attempt(node, "sudo", "test", "-e", f"{_STATE}/{container_id}/state.json").returncode == 1
    assert sudo(node, "cat", f"/proc/{state['pid']}/comm").strip() == "sleep"
    # A scope of this name shows that the cgroup driver is systemd.
    assert f"cri-containerd-{container_id}.scope" in sudo(node, "cat", f"/proc/{state['pid']}/cgroup")
    assert kubectl("exec", name, "--", "id", "-u", host=host).strip() == "65534"
    kubectl("delete", "pod", name, host=host)
    return node


def _running(name, host):
    pod = get("pod", name, host=host)
    assert pod["status"]["phase"] == "Running", kubectl("describe", "pod", name, host=host)
    return pod
