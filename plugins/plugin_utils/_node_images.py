"""Brings the images that no registry served from the nodes to the store's host, so that neither reaches the other."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._base import codec, values
from ..module_utils._base.errors import Failure, InvalidInput, about, some
from ..module_utils._images.archives.node_messages import FromNodes, Missing, NodeAnswer, NodeQuestion, Unfinished
from ._private_api import BaseAction, DelegatedHost
from ._run_state import path_of

Result = dict[str, Any]
DEFAULT_ADDRESS = "/run/containerd/containerd.sock"
# Each node that does not answer costs a connection's timeout, and an inventory may give access to none.
MAX_FAILED_AT_FIRST = 5
_GROUPS = ("kube_node", "kube_control_plane")


class NodeImages:
    def __init__(self, action: BaseAction, variables: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        """`options` are those of image_export, already tidied."""
        self._action, self._variables = action, variables
        given = options.get("nodes") or [node for group in _GROUPS for node in variables["groups"].get(group, ())]
        self._nodes = list(dict.fromkeys(map(str, given))) if _is_on(options, "use_nodes") else []
        if unknown := [node for node in self._nodes if node not in variables["hostvars"]]:
            raise InvalidInput(f"nodes: the inventory has no {some(unknown)}")
        self._address = options.get("containerd_address") or DEFAULT_ADDRESS
        self._become = _is_on(options, "nodes_become")

    def export(self, store: BaseAction, execute: Callable[[Result], Result]) -> Result:
        """`execute` runs image_export on the host of `store`, with these options added. Only one run commits."""
        if not self._nodes:
            return execute({})
        result = execute({"from_nodes": codec.dumps(FromNodes(can_ask=True))})
        if "unfinished" not in result:
            return result
        unfinished = codec.loads(Unfinished, result["unfinished"])
        with tempfile.TemporaryDirectory(dir=path_of("")) as staging:
            archives = self._gather(unfinished.missing, staging, store)
            return execute({"from_nodes": codec.dumps(FromNodes(archives=archives, fetched=unfinished.fetched))})

    def _gather(self, missing: list[Missing], staging: str, store: BaseAction) -> list[str]:
        archives: list[str] = []
        known: list[str] = []
        has_answer = False
        for number, node in enumerate(self._nodes):
            if number == MAX_FAILED_AT_FIRST and not has_answer:
                self._warn(
                    f"none of the first {number} nodes has answered, so the other {len(self._nodes) - number} are not "
                    "asked; name those to ask in nodes, or set use_nodes to false"
                )
                break
            name = f"node-{number}.tar"
            try:
                answer = self._ask(node, NodeQuestion(missing, known), path := f"{staging}/{name}")
                if answer.found and not store.is_controller:
                    sent = f"{store.upload({name: path})}/{name}"
                    os.unlink(path)
                    path = sent
            except (Failure, AnsibleError) as error:
                self._warn(f"no image is taken from {node}: {error}")
                continue
            has_answer = True
            for problem in answer.problems:
                self._warn(f"{node} cannot give {problem}")
            archives += [path] if answer.found else []
            known += answer.blobs
            found = {one.position: one for one in answer.found}
            # A node of another architecture may have more platforms of the same index.
            missing = [
                replace(image, digest=found[position].digest) if position in found else image
                for position, image in enumerate(missing)
                if position not in found or found[position].lacks_platforms
            ]
            if not missing:
                break
        return archives

    def _ask(self, node: str, question: NodeQuestion, path: str) -> NodeAnswer:
        # This imports all of the cluster's planning, which Ansible would compile for every task of an image module.
        from ._store_host import succeeded

        with closing(DelegatedHost(self._action, self._variables, node, self._become, "the node")) as host:
            dest = f"{host.temporary_folder()}/images.tar"
            arguments = {"address": self._address, "question": codec.dumps(question), "dest": dest}
            result = succeeded(host.execute("boatyard.kube.internal.containerd_export", arguments))
            answer = codec.loads(NodeAnswer, result["answer"])
            if answer.found:
                host.fetch(dest, path)
            return answer

    def _warn(self, message: str) -> None:
        self._action._display.warning(message)


def _is_on(options: Mapping[str, Any], name: str) -> bool:
    with about(name):
        return values.is_unset(options.get(name)) or values.boolean(options[name])
