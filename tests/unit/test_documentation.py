"""Documentation, argument specs and roles agree with the code."""

import ast
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import kubespray
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.plan import STEPS
from ansible_collections.boatyard.kube.plugins.plugin_utils._typos import documented

from tests import examples
from tests.collection import MODULES, module_named, steps_in, task_name
from tools import role_specs

ROOT = Path(__file__).resolve().parents[2]
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
COMPARED = ("type", "elements", "default", "choices", "required", "aliases")


@pytest.fixture(scope="module")
def documentation():
    command = ["ansible-doc", "--json", *(f"boatyard.kube.{task_name(path)}" for path in MODULES)]
    return json.loads(subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout)


def comparable(options, nested):
    return {
        name: {key: option.get(key) for key in COMPARED if option.get(key) not in (None, False) or key == "default"}
        | {"nested": comparable(option.get(nested, {}), nested)}
        for name, option in options.items()
    }


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_a_modules_documentation_equals_its_argument_spec(path, documentation):
    parts = documentation[f"boatyard.kube.{task_name(path)}"]
    module = module_named(path.stem)
    stated = comparable(parts["doc"]["options"], "suboptions")
    assert stated == comparable(getattr(module, "ARGUMENT_SPEC", {}), "options")
    assert f"boatyard.kube.{task_name(path)}" in str(yaml.safe_load(parts["examples"]))


def undescribed(options):
    for name, option in options.items():
        if len(str(option.get("description", "")).split()) < 3:
            yield name
        yield from (f"{name}.{inner}" for inner in undescribed(option.get("suboptions", {})))


def test_every_option_of_a_public_module_is_described(documentation):
    modules = {name: parts["doc"] for name, parts in documentation.items() if ".internal." not in name}
    assert modules
    assert [(name, option) for name, doc in modules.items() for option in undescribed(doc["options"])] == []


def test_the_typo_check_knows_the_variables_of_all_roles():
    specs = (
        yaml.safe_load(path.read_text())["argument_specs"] for path in ROOT.glob("roles/*/meta/argument_specs.yml")
    )
    assert documented() == {name for spec in specs for entry in spec.values() for name in entry.get("options", {})}


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/defaults/main.yml")), ids=lambda path: path.parts[-3])
def test_a_roles_defaults_are_those_of_its_spec(path):
    options = yaml.safe_load((path.parent.parent / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]
    defaults = yaml.safe_load(path.read_text())
    assert defaults.keys() <= options.keys()
    stated = {name: option["default"] for name, option in options.items() if "default" in option}
    assert stated == {name: defaults[name] for name in stated}
    assert [name for name, value in defaults.items() if name not in stated and value and "{{" not in str(value)] == []


def as_text(value):
    return "\n".join(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else str(value)


@pytest.mark.parametrize("role", ROLES)
def test_a_roles_spec_lets_a_surveys_text_through(role):
    spec = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    defaults = {name: as_text(option.get("default", "")).upper() for name, option in spec["options"].items()}
    for answers in (dict.fromkeys(defaults, ""), defaults):
        assert ArgumentSpecValidator(spec["options"]).validate(answers, True).error_messages == []


def test_a_scenario_runs_every_example():
    steps = [(where == examples.ROLE, name) for where, names in examples.ORDER for name in names.split()]
    plugins = [name for is_role, name in steps if not is_role] + [*examples.ON_KUBEADM.split(), examples.HALF_ADOPTED]
    assert sorted(name for is_role, name in steps if is_role) == ROLES
    assert sorted(plugins) == sorted(path.stem for path in [*MODULES, *ROOT.glob("plugins/[fl]*/*.py")])


def test_examples_set_only_variables_that_exist():
    plays = [play for role in ROLES for play in examples.of_role(role)]
    plays += examples.of_plugins("all", " ".join(path.stem for path in MODULES))
    named = {name for play in plays for part in (play, *play.get("tasks", [])) for name in part.get("vars", {})}
    prefixes = ("kube_", *(f"{role}_" for role in ROLES))
    assert {name for name in named if name.startswith(prefixes)} - documented() == set()


def test_the_roles_argument_specs_are_current():
    stale = [str(path) for path, content in role_specs.generated().items() if path.read_text() != content]
    assert stale == [], "run `make generate`"


def test_roles_use_every_part_of_the_plan_and_no_other():
    assert {step for path in ROOT.glob("roles/*/tasks/*.yml") for step in steps_in(path)} == set(STEPS)


def test_code_for_hosts_has_the_syntax_of_python_3_9():
    sources = [*MODULES, *(ROOT / "plugins/module_utils").rglob("*.py")]
    assert all(ast.parse(path.read_text(), feature_version=(3, 9)) for path in sources)


def test_every_play_pins_the_linear_strategy():
    plays = [play for path in ROOT.glob("playbooks/*.yml") for play in yaml.safe_load(path.read_text())]
    assert {play.get("strategy") for play in plays if "hosts" in play} == {"linear"}


def test_the_equivalents_of_kubesprays_variables_exist_and_its_names_are_not_ours():
    advice = kubespray._ADVICE
    offered = {name for text in advice.values() if text.startswith("use ") for name in text[4:].split(" and ")}
    assert (offered - documented(), advice.keys() & documented()) == (set(), set())
