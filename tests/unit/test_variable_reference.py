"""docs/reference/variables.md is current, and lists every variable with its default."""

import re

import pytest
from ansible_collections.boatyard.kube.plugins.plugin_utils._typos import documented

from tools import variable_reference

TEXT = variable_reference.PAGE.read_text()
ROWS = re.findall(r"^\| `(\S+)` \| (.*?) \| .* \|$", TEXT, re.M)


def test_the_page_is_current():
    assert variable_reference.generated() == TEXT, "run `make generate`"


def test_it_lists_each_variable_once():
    assert sorted(name for name, _ in ROWS if "." not in name) == sorted(documented())


@pytest.mark.parametrize(
    ("name", "default"),
    [
        ("kube_network", "`routed`"),
        ("kube_verbosity", "`0`"),
        ("reset_confirm", "`false`"),
        ("kube_pod_cidrs", '`["10.244.0.0/16"]`'),
        ("backup_storage", "that of `export_images_storage`"),
        ("kubelet_auth_api_host", ""),
        ("host_files[].dest", "required"),
    ],
)
def test_it_shows_each_kind_of_default(name, default):
    assert dict(ROWS)[name] == default


def test_none_of_ansibles_markup_is_left():
    assert re.findall(r"\b[A-Z]{1,2}\(.*|\{\{.*", TEXT) == []
