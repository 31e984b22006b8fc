"""However a value is written, it gives what its clean form gives."""

import json

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import fields_of, read_options
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import kubespray, plan
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import SECTIONS, read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd, pki
from ansible_collections.boatyard.kube.plugins.module_utils._components.common import config_files
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot.options import RebootOptions
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.report import StatusOptions
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade.checks import UpgradeOptions
from ansible_collections.boatyard.kube.plugins.module_utils._pki import sources, x509
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.machine import Machine
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.render import Output
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.role_options import IssueOptions

from tests import toml_reader
from tests.userdata_samples import request

KEY = x509.new_key("ecdsa-p256")
AUTHORITY = x509.new_authority("ca", x509.load_key(KEY), 900)

CLASSES = [*SECTIONS.items(), ("upgrade", UpgradeOptions), ("status", StatusOptions), ("reboot", RebootOptions)]
CLASSES += [("userdata", cls) for cls in (IssueOptions, Machine, Output)]
FIELDS = {f"{prefix}_{field.name}": (cls, field) for prefix, cls in CLASSES for field in fields_of(cls)}
VERSIONS = [name for name in FIELDS if name.endswith("_version")]
# They are handed on as they are, and have tests of their own below and among those of userdata.
HANDED_ON = {"credential_provider_providers", "userdata_credential_providers", "userdata_request"}
# test_addon_patches.py covers its text, which is YAML or a path.
HANDED_ON.add("addons_patches")

# A variable is tried with each of these that it takes.
SAMPLES = {
    "bool": [True, False],
    "int": [5, 28, 48, 1400],
    "str": [
        *("1.35.1", "3.6.14", "/srv/a", "192.0.2.7", "https://a.example", "a.example", "ab" * 16, "5", "45m"),
        *("20000-22767", "rhel", AUTHORITY),
    ],
    "list": [
        ["192.0.2.7", "192.0.2.8"],
        ["10.1.0.0/16", "fd00:1::/56"],
        ["system:bootstrappers:a", "system:bootstrappers:b"],
        [{"host": "a.example", "mirror": ["b.example", "c.example"]}],
        [{"name": "a", "common_name": "b"}],
        [{"name": "a", "groups": ["b", "c"]}],
        [{"dest": "/a", "content": "b, c"}],
    ],
    "dict": [{"server": "https://a.example"}, {"a": {"chart": "oci://a.example/a"}}, {"a": {"binary": "/a"}}],
    "raw": [
        *(5, ["a=b:NoSchedule", "c:NoExecute"], {"A": True, "B": False}, {"a": "b", "c": 5}, {"a/b": "0" * 64}),
        *({"ca": {"cert": AUTHORITY, "key": KEY}}, {"cniVersion": "1.0.0", "name": "own", "type": "ptp"}),
        *({"MaxPods": 5}, {"InsecureRegistries": ["a.example"]}, request()["Kubeconfig"]),
    ],
}
ONLY_JSON = {"network_cni_config", "userdata_kubelet_configs"}
# Their other texts are YAML or a path, which test_config_files.py covers.
ONLY_JSON |= {name for name, (_, field) in FIELDS.items() if field.metadata["kind"] is config_files.SOURCE}


def read(name, value):
    """Returns the value in a list, or None if it is refused."""
    (cls, field), problems = FIELDS[name], Problems()
    options = read_options(cls, {field.name: value}, problems)
    return None if problems.found else [getattr(options, field.name)]


def as_strings(name, value):
    if isinstance(value, bool):
        return ["true", "True", "yes", "1"] if value else ["false", "False", "no", "0"]
    if isinstance(value, (int, str)):
        return [str(value)]
    forms, parts = [json.dumps(value), json.dumps(value, indent=2).replace("\n", "\r\n")], value
    if isinstance(value, dict):
        flat = FIELDS[name][1].metadata["kind"].spec["type"] == "raw" and name not in ONLY_JSON
        flat = flat and all(isinstance(item, (str, int)) for item in value.values())
        parts = [f"{key}={str(item).lower()}" for key, item in value.items()] if flat else [value]
    if all(isinstance(part, str) for part in parts):
        # An SSH key may have commas.
        commas = [] if name == "userdata_ssh_keys" else [",", ", "]
        forms += [separator.join(parts) + end for separator in ("\n", "\r\n", *commas) for end in ("", separator)]
    return forms


@pytest.mark.parametrize("name", sorted(FIELDS.keys() - HANDED_ON))
def test_every_variable_takes_an_awx_surveys_strings(name):
    cls, field = FIELDS[name]
    spec, default = field.metadata["kind"].spec, [getattr(cls(), field.name)]
    samples = SAMPLES[spec["type"]]
    if choices := spec.get("choices"):
        samples = [choices[-2:]] if spec["type"] == "list" else choices
    taken = [value for value in samples if read(name, value) not in (None, default)]
    assert taken, "add a sample that it takes"
    for value in taken:
        for written in as_strings(name, value):
            assert read(name, written) == read(name, value), written


@pytest.mark.parametrize("empty", ["", " \r\n", None])
def test_an_empty_answer_leaves_every_variable_unset(empty):
    for name, (cls, field) in FIELDS.items():
        assert read(name, empty) == [getattr(cls(), field.name)], name


def test_credential_providers_may_be_json_text(inventory):
    providers = [{"preset": "ecr", "url": "https://example.org/ecr", "checksum": "a" * 64, "cacheDuraton": "1h"}]
    for given in (providers, json.dumps(providers)):
        inventory.add("cp", {"credential_provider_providers": given})
        assert ["cacheDuraton" in problem for problem in inventory.host_states["cp"].problems] == [True]


@pytest.mark.parametrize("name", VERSIONS)
def test_every_version_may_have_a_v(name):
    assert [str(*read(name, written)) for written in ("3.34.3", "v3.34.3", " V3.34.3\n")] == ["3.34.3"] * 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, 1.30) for name in VERSIONS),
        ("kubelet_labels", {"release": 1.30}),
        ("kubelet_taints", [{"key": "release", "value": 1.30, "effect": "NoSchedule"}]),
        ("kube_node_name", 1.30),
        ("host_sysctls", {"a": 1.30}),
        ("containerd_registries", [{"host": "a.example", "username": "u", "password": 1.30}]),
        ("userdata_labels", {"release": 1.30}),
    ],
)
def test_what_yaml_has_damaged_is_refused(name, value):
    (cls, field), problems = FIELDS[name], Problems()
    read_options(cls, {field.name: value}, problems)
    assert [problem.endswith("quote it") for problem in problems.found] == [True]


def whole_plan(inventory, variables):
    inventory.host_states.clear()
    context = inventory.add("cp", {"cfssl_token": "ab" * 16, **variables})
    assert inventory.host_states["cp"].problems == []
    return {name: step(context) for name, step in plan.STEPS.items()}


def from_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def with_ca(text):
    return [{"host": "a.example", "ca_cert": text}]


@pytest.mark.parametrize(
    ("name", "clean", "written"),
    [
        ("etcd_data_dir", "/srv/etcd", "/srv/etcd/"),
        ("kube_api_endpoint", "api.example", "https://api.example:6443/"),
        ("kube_artifact_mirror", "https://m.example/k8s", "m.example/k8s/"),
        ("kube_image_registry", "r.example/k8s", "r.example/k8s/"),
        ("kube_image_registry", "r.example", "https://r.example"),
        ("containerd_mirror", "https://m.example", "https://m.example/v2/"),
        ("containerd_registries", with_ca(AUTHORITY), with_ca(from_windows(AUTHORITY))),
        ("addons_coredns_corefile", ".:53 {\n    loop\n}\n", from_windows(".:53 {\n    loop\n}\n")),
        ("kube_network", "none", "None"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_untidy_value_gives_the_same_plan(inventory, name, clean, written):
    assert whole_plan(inventory, {name: written}) == whole_plan(inventory, {name: clean}) != whole_plan(inventory, {})


def test_a_ca_from_windows_is_stored_clean(inventory, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "pki").mkdir()
    for name, text in (("ca.crt", AUTHORITY), ("ca.key", KEY)):
        (tmp_path / "pki" / name).write_bytes(from_windows(text).encode())
    inline = {"ca": {"cert": from_windows(AUTHORITY), "key": from_windows(KEY)}}
    for variables in ({"pki_import_dir": "~/pki/"}, {"pki_authorities": inline}):
        options = pki.authority_options(inventory.add("cp", variables))
        stored = sources.read_supplied(options["supplied"], options["supplied_keys"], print)["ca"]
        assert (stored["ca.crt"], stored["ca.key"]) == (AUTHORITY, KEY)


@pytest.mark.parametrize("mirrors", ["https://m.example", ["https://m.example"]])
def test_kubesprays_registries_become_mirrors(inventory, mirrors):
    context = inventory.add("cp", {"containerd_registries": {"docker.io": mirrors}})
    (file,) = containerd.registry_files(context.settings.containerd.registries)
    hosts = toml_reader.loads(file.content)["host"]
    assert (file.path.split("/")[-2], [*hosts]) == ("docker.io", ["https://m.example"])


@pytest.mark.parametrize(
    ("given", "flags"),
    [
        ('[plugins."io.containerd.cri.v1.images"]\n  use_local_image_pull = true\n', {}),
        ("log-level=debug", {"log-level": ["debug"]}),
        ('["log-level=debug"]', {"log-level": ["debug"]}),
    ],
)
def test_only_kubesprays_toml_is_left_out_of_containerds_flags(given, flags):
    variables, problems = {"containerd_extra_args": given}, Problems()
    assert (read_settings(variables, problems).containerd.extra_args, problems.found) == (flags, [])
    assert len(kubespray.toml_warnings(variables)) == (0 if flags else 1)
