"""Documentation, argument specs and roles agree with the code."""

import ast
import importlib
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.plan import STEPS

from tools import role_specs

ROOT = Path(__file__).resolve().parents[2]
MODULES = sorted((ROOT / "plugins/modules").glob("*.py"))
COMPARED = ("type", "elements", "default", "choices", "required", "aliases")


@pytest.fixture(scope="module")
def documentation():
    command = ["ansible-doc", "--json", *(f"boatyard.kube.{path.stem}" for path in MODULES)]
    return json.loads(subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout)


def comparable(options, nested):
    return {
        name: {key: option.get(key) for key in COMPARED if option.get(key) not in (None, False) or key == "default"}
        | {"nested": comparable(option.get(nested, {}), nested)}
        for name, option in options.items()
    }


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_a_modules_documentation_equals_its_argument_spec(path, documentation):
    parts = documentation[f"boatyard.kube.{path.stem}"]
    module = importlib.import_module(f"ansible_collections.boatyard.kube.plugins.modules.{path.stem}")
    documented = comparable(parts["doc"]["options"], "suboptions")
    assert documented == comparable(getattr(module, "ARGUMENT_SPEC", {}), "options")
    assert f"boatyard.kube.{path.stem}" in str(yaml.safe_load(parts["examples"]))


def test_the_roles_argument_specs_are_current():
    stale = [str(path) for path, content in role_specs.generated().items() if path.read_text() != content]
    assert stale == [], "run `make generate`"


def test_roles_use_every_part_of_the_plan_and_no_other():
    lines = (line.split() for path in ROOT.glob("roles/*/tasks/*.yml") for line in path.read_text().splitlines())
    assert {words[1] for words in lines if words[:1] == ["plan:"]} == set(STEPS)


def test_code_for_hosts_has_the_syntax_of_python_3_9():
    sources = [*MODULES, *(ROOT / "plugins/module_utils").rglob("*.py")]
    assert all(ast.parse(path.read_text(), feature_version=(3, 9)) for path in sources)
