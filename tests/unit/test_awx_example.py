"""The example for AWX has every playbook, and its surveys ask for variables that exist."""

from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/awx"
PLAYBOOKS = sorted(path.stem for path in ROOT.glob("playbooks/*.yml"))
TEMPLATES = yaml.safe_load((EXAMPLE / "vars.yml").read_text())["templates"]


def options_of(role):
    specs = yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())
    return specs["argument_specs"]["main"].get("options", {})


def test_each_playbook_is_imported_by_one_of_the_project():
    imported = {
        path.stem: [play["ansible.builtin.import_playbook"] for play in yaml.safe_load(path.read_text())]
        for path in EXAMPLE.glob("playbooks/*.yml")
    }
    assert imported == {name: [f"boatyard.kube.{name}"] for name in PLAYBOOKS}


def test_each_playbook_has_a_job_template_with_a_name_of_its_own():
    assert sorted(Path(template["playbook"]) for template in TEMPLATES) == sorted(
        Path(f"playbooks/{name}.yml") for name in PLAYBOOKS
    )
    assert len({template["name"] for template in TEMPLATES}) == len(PLAYBOOKS)


@pytest.mark.parametrize("template", [each for each in TEMPLATES if "survey" in each], ids=lambda each: each["name"])
def test_a_survey_asks_for_variables_of_its_playbook(template):
    name = Path(template["playbook"]).stem
    options = options_of("preflight" if name == "bootstrap" else name)
    assert {question["variable"] for question in template["survey"]} - options.keys() == set()


def test_no_survey_confirms_by_default():
    questions = [question for template in TEMPLATES for question in template.get("survey", [])]
    risky = [question for question in questions if question["variable"].endswith(("_confirm", "_in_place", "_force"))]
    assert {question["default"] for question in risky} == {"false"}
