"""Writes what follows from the code and from each role's argument spec. `make generate` runs it."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import argument_spec
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.settings import SECTIONS
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.report import StatusOptions
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade.checks import UpgradeOptions
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.issuing import Issue
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.machine import Machine
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.render import Output

ROLES = Path(__file__).resolve().parent.parent / "roles"
MARK = "    # From here on, written by `make generate` from plugins/module_utils.\n"
_FORMS = {"bool": "A boolean.", "int": "A whole number.", "float": "A number.", "dict": "A mapping."}
_CLASSES = {"userdata": (Issue, Machine, Output), "status": (StatusOptions,), "upgrade": (UpgradeOptions,)}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _options(role: str) -> dict[str, object]:
    prefix = "kube" if role == "preflight" else role
    classes = _CLASSES.get(prefix) or (SECTIONS[prefix],)
    options = {name: spec for cls in classes for name, spec in argument_spec(cls, f"{prefix}_").items()}
    # The role takes these from the cluster and the inventory.
    taken = ("userdata_kubeconfig", "userdata_variables")
    return {name: tolerant(spec) for name, spec in options.items() if name not in taken}


def tolerant(spec: dict[str, Any]) -> dict[str, Any]:
    """Ansible checks a role's variables by type before the role can read them, and would refuse a survey's text."""
    kind, elements = spec["type"], spec.get("elements", "str")
    if "choices" in spec:
        form = f"{'Any' if kind == 'list' else 'One'} of {', '.join(f'V({word})' for word in spec['choices'])}."
    elif kind in _FORMS or elements not in ("str", "raw", "path"):
        form = _FORMS.get(kind) or f"A list of {'mappings' if elements == 'dict' else 'numbers'}."
    else:
        return spec
    kept = {key: value for key, value in spec.items() if key not in ("elements", "choices")}
    return {**kept, "description": f"{spec['description']} {form}", "type": "raw"}


def generated() -> dict[Path, str]:
    files = {}
    for folder in sorted(ROLES.iterdir()):
        path = folder / "meta" / "argument_specs.yml"
        head, mark, _ = path.read_text().partition(MARK)
        if mark:
            options = yaml.dump({"options": _options(folder.name)}, Dumper=_Dumper, sort_keys=False, width=106)
            files[path] = head + mark + textwrap.indent(options, "    ")
        files.update(_for_galaxy(folder, yaml.safe_load(head)["argument_specs"]["main"]))
    return files


def _for_galaxy(folder: Path, main: dict[str, Any]) -> dict[Path, str]:
    """Its importer wants both of every role."""
    name, summary = f"boatyard.kube.{folder.name}", main["short_description"]
    info = {
        "author": main["author"],
        "description": summary,
        "license": "GPL-3.0-or-later",
        "min_ansible_version": "2.19",
    }
    meta = yaml.dump({"galaxy_info": info}, Dumper=_Dumper, width=110)
    readme = f"# {name}\n\n{summary}. `ansible-doc -t role {name}` lists its variables.\n"
    return {
        folder / "meta" / "main.yml": f"---\n# Written by `make generate`.\n{meta}",
        folder / "README.md": f"{readme}\n```yaml\n{main['examples']}```\n",
    }


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content)
