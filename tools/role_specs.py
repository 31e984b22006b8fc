"""Writes the roles' meta files from the options that the code declares. `make generate` runs it."""

from __future__ import annotations

from pathlib import Path

import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import argument_spec
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.settings import SECTIONS
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.issuing import Issue
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.machine import Machine
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.render import Output

ROLES = Path(__file__).resolve().parent.parent / "roles"
SUMMARIES = {
    "preflight": "Check every host and variable before anything changes",
    "host": "Fetch the binaries and prepare the operating system",
    "pki": "Keep the CAs and issue each host's certificates",
    "containerd": "Run containerd",
    "etcd": "Run etcd",
    "apiserver": "Run kube-apiserver",
    "controller_manager": "Run kube-controller-manager",
    "scheduler": "Run kube-scheduler",
    "balancer": "Run the HAProxy through which a worker reaches several control planes",
    "kubelet": "Run the kubelet",
    "proxy": "Run kube-proxy",
    "network": "Run the pod network",
    "addons": "Apply CoreDNS and your addons, and prune those that have left",
    "rotate_ca": "Replace the CAs and the service-account key of a running cluster",
    "joining": "Let nodes join by themselves, and approve their serving certificates",
    "cfssl": "Run a cfssl server that signs a cluster's certificates",
    "userdata": "Mint a token, and write userdata for machines that join by themselves",
}
_HEADER = "---\n# Written by `make generate` from plugins/module_utils.\n"
_AUTHOR = "The boatyard.kube maintainers"


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _options(prefix: str) -> dict[str, object]:
    classes = (Issue, Machine, Output) if prefix == "userdata" else (SECTIONS[prefix],)
    options = {name: spec for cls in classes for name, spec in argument_spec(cls, f"{prefix}_").items()}
    # The role takes these from the cluster and the inventory.
    return {name: spec for name, spec in options.items() if name not in ("userdata_kubeconfig", "userdata_variables")}


def generated() -> dict[Path, str]:
    files = {}
    for role, summary in SUMMARIES.items():
        prefix = "kube" if role == "preflight" else role
        scope = "Its variables are those of the whole cluster, which every role reads."
        if role != "preflight":
            scope = "It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents."
        main = {
            "short_description": summary,
            "description": [f"{summary}.", scope],
            "author": _AUTHOR,
            "version_added": "0.1.0",
            "options": _options(prefix),
        }
        text = yaml.dump({"argument_specs": {"main": main}}, Dumper=_Dumper, sort_keys=False, width=110)
        files[ROLES / role / "meta" / "argument_specs.yml"] = _HEADER + text
    for folder in sorted(ROLES.iterdir()):
        path = folder / "meta" / "argument_specs.yml"
        main = yaml.safe_load(files.get(path) or path.read_text())["argument_specs"]["main"]
        files.update(_for_galaxy(folder, main["short_description"]))
    return files


def _for_galaxy(folder: Path, summary: str) -> dict[Path, str]:
    """Its importer wants both of every role."""
    info = {"author": _AUTHOR, "description": summary, "license": "GPL-3.0-or-later", "min_ansible_version": "2.19"}
    meta = yaml.dump({"galaxy_info": info}, Dumper=_Dumper, width=110)
    name = f"boatyard.kube.{folder.name}"
    return {
        folder / "meta" / "main.yml": f"---\n# Written by `make generate`.\n{meta}",
        folder / "README.md": f"# {name}\n\n{summary}. `ansible-doc -t role {name}` lists its variables.\n",
    }


if __name__ == "__main__":
    for path, content in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
