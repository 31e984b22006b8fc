"""The README and docs/ link to what is there, and name only what the collection has."""

import re
from collections import Counter
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._components.common import releases
from ansible_collections.boatyard.kube.plugins.plugin_utils._typos import documented

from tests.collection import module_named

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/**/README.md"))
ROLES = {path.name for path in ROOT.glob("roles/*")}
MODULES = {path.stem for path in ROOT.glob("plugins/modules/*.py")}
PLAYBOOKS = {path.stem for path in ROOT.glob("playbooks/*.yml")}
GROUPS = {"kube_control_plane", "kube_node"}
RESULTS = {"cfssl_ca_cert", "etcd_members", "userdata_result", "userdata_summary"}

each_page = pytest.mark.parametrize("page", PAGES + EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each relative link."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    """The anchors that GitHub gives the headings. A repeated heading gets a number."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    counts = Counter(re.sub(r"\]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)
    return {f"{name}-{number}" if number else name for name, count in counts.items() for number in range(count)}


def options(module):
    loaded = module_named(module)
    spec = getattr(loaded, "ARGUMENT_SPEC", {})
    return {*spec, *(alias for option in spec.values() for alias in option.get("aliases", ()))}


def tasks(node):
    """The module and the arguments of each task of ours, at any depth."""
    if isinstance(node, list):
        for item in node:
            yield from tasks(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if str(key).startswith("boatyard.kube."):
                yield key.removeprefix("boatyard.kube."), value or {}
            else:
                yield from tasks(value)


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert broken == []


def test_pages_that_the_code_names_exist():
    sources = [path for folder in ("plugins", "roles", "tools") for path in ROOT.glob(f"{folder}/**/*")]
    texts = (path.read_text() for path in sources if path.suffix in (".py", ".yml"))
    named = {name for text in texts for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {to for to, _ in links(README)} == {README}


@each_page
def test_names_with_a_roles_prefix_exist(page):
    known = documented().union(ROLES, MODULES, GROUPS, RESULTS, *map(options, MODULES))
    named = re.findall(rf"(?<![\w/.-])(?:kube|{'|'.join(ROLES)})_[a-z0-9_]*", page.read_text())
    # One that ends in an underscore stands for all that begin so.
    beginnings = {name[: end + 1] for name in known for end, sign in enumerate(name) if sign == "_"}
    assert set(named) - known - beginnings == set()


@each_page
def test_qualified_names_exist(page):
    action_groups = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]
    named = re.findall(r"boatyard\.kube\.([a-z]\w*)", page.read_text())
    assert set(named) - ROLES - MODULES - PLAYBOOKS - action_groups.keys() == set()


@each_page
def test_yaml_parses_and_its_tasks_have_only_their_modules_options(page):
    blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)
    for module, arguments in tasks([yaml.safe_load(block) for block in blocks]):
        assert arguments.keys() - options(module) == set(), module


def test_the_images_to_carry_over_an_air_gap_are_the_default_ones():
    page = (ROOT / "docs/guides/air-gap.md").read_text()
    rows = re.findall(r"^\| 1\.(\d+).*? \| (\S+) \| v(\S+) \|$", page, re.M)
    listed = {(1, int(minor)): (pause, coredns) for minor, pause, coredns in rows}
    assert listed == {series: versions[1:] for series, versions in releases._COMPANIONS.items()}


def test_the_playbooks_for_molecule_are_those_that_the_tests_run():
    page = (ROOT / "docs/testing.md").read_text().partition("## Testing a role with molecule")[2]
    settings, *playbooks = map(yaml.safe_load, re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S))
    names = ("config", "containerd/converge", "containerd/verify", "default/converge")
    config, *tested = (yaml.safe_load((ROOT / f"extensions/molecule/{name}.yml").read_text()) for name in names)
    assert playbooks == tested
    assert settings["ansible"]["executor"] == config["ansible"]["executor"]


def test_the_changelog_ends_with_the_collections_version():
    changelog = yaml.safe_load((ROOT / "changelogs/changelog.yaml").read_text())["releases"]
    assert list(changelog)[-1] == yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    sections = (entries for release in changelog.values() for entries in release["changes"].values())
    # A colon in an entry would make YAML read it as a mapping.
    assert [entry for entries in sections for entry in entries if not isinstance(entry, str)] == []
