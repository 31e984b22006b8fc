"""A playbook or program written against a release keeps working in every later one.

`tools/release_interface.py COMMIT` records a release. A record is never edited to make this pass.
"""

import json
from pathlib import Path

import pytest
import yaml

from tools import interface

ROOT = Path(__file__).resolve().parents[3]
RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("releases/*/interface.json"))


def record(release):
    return json.loads((Path(__file__).parent / "releases" / release / "interface.json").read_text())


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    collection = tmp_path_factory.mktemp("present") / "ansible_collections/boatyard/kube"
    collection.parent.mkdir(parents=True)
    collection.symlink_to(ROOT)
    return interface.read(collection, [subject for release in RELEASES for subject in record(release)])


def test_the_first_release_has_a_record():
    assert "f3feec9" in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_a_release_offered_is_still_there(release, present):
    broken = interface.breaks(record(release), present)
    assert not broken, "\n".join(broken)


def plugin(options, returned=None, **more):
    documentation = {"short_description": "A sample", "options": options, **more}
    return f"DOCUMENTATION = {json.dumps(documentation)!r}\nRETURN = {json.dumps(returned or {})!r}\n"


def publishing(**data):
    return [{"block": [{"ansible.builtin.set_stats": {"data": data}}]}]


def sample(folder, later):
    """A small collection at a release, or after it. What is called `lost` is then gone, and `new` is added."""

    def names(**all_of_them):
        return {name: value for name, value in all_of_them.items() if ("lost" if later else "new") not in name}

    words, required = list(names(kept=0, lost=0, new=0)), {"required": True}
    options = names(
        lost={},
        new={"suboptions": {"key": required}},
        new_demand=required,
        tightened={"required": later},
        loosened={"required": not later},
        state={"choices": words},
        storage={"suboptions": names(kept={}, lost={}, new={}, new_demand=required)},
        path={"aliases": [f"{word}_alias" for word in words]},
    )
    options |= {"dest": {"aliases": ["target"], **required}} if later else {"target": required}
    variables = names(
        lost={},
        new={},
        new_demand=required,
        mode={"description": f"The mode. One of {', '.join(f'V({word})' for word in words)}."},
        items={"options": names(kept={"aliases": [f"{word}_alias" for word in words]}, lost={})},
    )
    play = {"hosts": "all", "tasks": [{"ansible.builtin.import_role": {"name": "boatyard.kube.kept"}}]}
    internal = "internal/" if later else ""
    files = {
        "meta/runtime.yml": {
            "action_groups": names(kept=["internal.moved"] if later else ["moved", "kept"], lost=["kept"]),
            "plugin_routing": {"modules": {"moved": {"redirect": "boatyard.kube.internal.moved"}} if later else {}},
        },
        "plugins/modules/kept.py": plugin(options, names(lost={}, report={"contains": names(lost={}, new={})})),
        f"plugins/modules/{internal}moved.py": plugin(names(kept={}, lost={})),
        "plugins/filter/kept.py": plugin({"a": {}, "b": {}}, name="kept", positional="b" if later else "a")
        + "class FilterModule:\n    def filters(self):\n        return {'kept': lambda value: value}\n",
        "roles/kept/meta/argument_specs.yml": {"argument_specs": names(main={"options": variables}, lost={}, new={})},
        "roles/kept/tasks/main.yml": [{"include_tasks": "{{ part }}.yml"}, *({"register": word} for word in words)],
        "roles/kept/tasks/report.yml": publishing(report=names(kept=1, lost=1, new=1)),
        "playbooks/kept.yml": [play],
    }
    for name in names(lost=0, new=0):
        files[f"playbooks/{name}.yml"] = [play]
        files[f"plugins/modules/{name}.py"] = plugin({"key": required})
        files[f"plugins/lookup/{name}.py"] = plugin({}, name=name)
        files[f"roles/{name}/meta/argument_specs.yml"] = {"argument_specs": {"main": {}}}

    collection = folder / "ansible_collections/boatyard/kube"
    for name, content in files.items():
        (collection / name).parent.mkdir(parents=True, exist_ok=True)
        (collection / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return collection


def test_each_loss_is_named_and_additions_aliases_and_redirects_pass(tmp_path):
    subjects = ["module kept", "module moved", "module lost", "role kept", "role lost", "filter kept", "lookup lost"]
    released = interface.read(sample(tmp_path / "released", later=False), subjects)
    later = interface.read(sample(tmp_path / "later", later=True), [*released, "module new", "role new"])
    assert interface.breaks(released, later) == [
        "action group kept: member kept is gone",
        "action group lost is gone",
        "filter kept: positional argument 1=a is gone",
        "lookup lost is gone",
        "module kept: choice state=lost is gone",
        "module kept: option lost is gone",
        "module kept: option lost_alias is gone",
        "module kept: option storage.lost is gone",
        "module kept: return value lost is gone",
        "module kept: return value report.lost is gone",
        "module kept: option new_demand has become required",
        "module kept: option storage.new_demand has become required",
        "module kept: option tightened has become required",
        "module lost is gone",
        "module moved: option lost is gone",
        "playbook kept: registered variable lost is gone",
        "playbook kept: set_stats key report.lost is gone",
        "playbook lost is gone",
        "role kept lost is gone",
        "role kept main: choice mode=lost is gone",
        "role kept main: option items.lost is gone",
        "role kept main: option items.lost_alias is gone",
        "role kept main: option lost is gone",
        "role kept main: registered variable lost is gone",
        "role kept main: set_stats key report.lost is gone",
        "role kept main: option new_demand has become required",
        "role lost main is gone",
    ]
