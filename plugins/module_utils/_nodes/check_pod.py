"""Starts a short-lived pod on each given node, to check that pods can start there."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from .._base import codec
from .._base.errors import Warn
from .._base.timeouts import stretched
from .._host.waiting import wait_until
from .._k8s.client import Client, Object, Refused, Unreachable

_NAMESPACE = "kube-system"
_PODS = f"/api/v1/namespaces/{_NAMESPACE}/pods"
# Creating the pod is retried, because on a new cluster the namespace's ServiceAccount may not exist yet.
_REFUSALS_ALLOWED = 20
_COMBINED = "(combined from similar events): "


def start_on(client: Client, images: Mapping[str, str], timeout: float, warn: Warn) -> set[str]:
    """`images` has each node's sandbox image. Returns the nodes where it was seen to start."""
    pods = [_CheckPod(client, node, image, warn) for node, image in sorted(images.items())]
    # A pod left by a killed run may have started before the change, so it proves nothing.
    for pod in pods:
        pod.delete()
    try:
        wait_until(lambda: [reason for pod in pods if (reason := pod.unmet())], timeout)
    finally:
        with suppress(Unreachable):
            for pod in pods:
                pod.delete()
    return {pod.node for pod in pods if pod.started}


def has_started(pod: Object) -> bool:
    """Counts a pod with an address as started even if its image cannot be pulled, as its sandbox is a container too."""
    status = pod.get("status", {})
    container = (status.get("containerStatuses") or [{}])[0]
    lacks_image = container.get("state", {}).get("waiting", {}).get("reason") in ("ErrImagePull", "ImagePullBackOff")
    return bool(status.get("podIP") and (container.get("started") or lacks_image))


def is_check_pod(pod: Object) -> bool:
    metadata = pod["metadata"]
    return bool(metadata["namespace"] == _NAMESPACE and metadata["name"] == _name(pod["spec"]["nodeName"]))


def _name(node: str) -> str:
    return f"boatyard-trial-{codec.digest(node)[:10]}"


def manifest(node: str, image: str) -> Object:
    """Returns a pod that meets the restricted Pod Security Standard, and has no priority to preempt another."""
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": _name(node), "namespace": _NAMESPACE},
        "spec": {
            "nodeName": node,
            "tolerations": [{"operator": "Exists"}],
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "activeDeadlineSeconds": round(stretched(600)),
            "terminationGracePeriodSeconds": 0,
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [
                {"name": "pause", "image": image, "imagePullPolicy": "IfNotPresent", "securityContext": confined}
            ],
        },
    }


class _CheckPod:
    def __init__(self, client: Client, node: str, image: str, warn: Warn) -> None:
        self.node, self.started = node, False
        self._client, self._warn, self._manifest = client, warn, manifest(node, image)
        self._path = f"{_PODS}/{self._manifest['metadata']['name']}"
        self._given_up, self._refusals = False, 0

    def delete(self) -> None:
        self._client.delete(self._path)

    def unmet(self) -> str:
        if self.started or self._given_up:
            return ""
        # The pod is created again if it is gone, as when another run has finished its own check.
        pod = self._client.get(self._path) or self._create()
        status = (pod or {}).get("status", {})
        if status.get("reason", "").startswith("OutOf"):
            self._give_up(status.get("message", "it is full"))
        self.started = pod is not None and has_started(pod)
        if self.started or self._given_up:
            return ""
        return f"no pod starts on {self.node}: {self._cause(pod or {})}"

    def _create(self) -> Object | None:
        try:
            return self._client.call("POST", _PODS, body=self._manifest)
        except Refused as refusal:
            self._refusals += 1
            if self._refusals > stretched(_REFUSALS_ALLOWED):
                self._give_up(str(refusal))
            return None

    def _give_up(self, cause: str) -> None:
        self._given_up = True
        self._warn(f"whether a pod starts on {self.node} could not be tried: {cause}")

    def _cause(self, pod: Object) -> str:
        selector = f"involvedObject.uid={pod.get('metadata', {}).get('uid')},type=Warning"
        events = list(self._client.items(f"/api/v1/namespaces/{_NAMESPACE}/events", {"fieldSelector": selector}))
        said = events[-1]["message"].removeprefix(_COMBINED) if events else pod.get("status", {}).get("message")
        return said or "its kubelet gives no cause; see `journalctl -u kubelet -u containerd` there"
