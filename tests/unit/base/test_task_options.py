"""Task options are converted for the modules' own specs, and then pass Ansible's validation."""

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.boatyard.kube.plugins.module_utils._base import task_options
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems

from tests.collection import module_named

LEAF = {"name": "a", "common_name": "a", "usages": ["server", "client"]}
READER = {"kind": "Group", "name": "a"}
REQUIRED = {"kubelet_auth_rights": {"holder": "a"}, "pki_request": {"authorities": {}}}


def validated(module, **given):
    spec = module_named(module).ARGUMENT_SPEC
    problems = Problems()
    tidy = task_options.for_module({**REQUIRED.get(module, {}), **given}, spec, problems)
    result = ArgumentSpecValidator(spec).validate(tidy)
    return result.validated_parameters, problems.found + result.error_messages


@pytest.mark.parametrize(
    ("module", "name", "written", "meant"),
    [
        ("bootstrap_token", "return_token", "", False),
        ("bootstrap_token", "state", " Absent", "absent"),
        ("bootstrap_token", "state", "", "present"),
        ("bootstrap_token", "ttl", "", "24h"),
        ("bootstrap_token", "usages", "Signing, authentication\r\n", ["signing", "authentication"]),
        ("bootstrap_token", "usages", "", ["authentication", "signing"]),
        ("bootstrap_token", "id", 123456, "123456"),
        ("kubeadm_renew", "days", "", None),
        ("kubeadm_renew", "days", "5", 5),
        ("kubeconfig", "embed", "false", False),
        ("kubeconfig", "embed", None, True),
        ("kubelet_auth", "exclude_fingerprints", "ab:cd\nef:01", ["ab:cd", "ef:01"]),
        ("kubelet_auth", "client_ca_configmap", "", None),
        ("kubelet_auth_rights", "metrics_readers", "", []),
        ("kubelet_auth_rights", "apiserver_user", "", ""),
        ("pki_authority", "directory", "", "/etc/kubernetes/pki"),
        ("pki_authority", "algorithm", "RSA-2048", "rsa-2048"),
    ],
)
def test_an_awx_surveys_text_gives_the_value_that_was_meant(module, name, written, meant):
    found, errors = validated(module, **{name: written})
    assert (found[name], errors) == (meant, [])


@pytest.mark.parametrize(
    ("module", "name", "written", "meant"),
    [
        ("kubelet_auth", "client_ca_configmap", '{"name": "a", "key": ""}', {"name": "a"}),
        ("kubelet_auth_rights", "metrics_readers", '[{"kind": "group", "name": "a"}]', [READER]),
        ("pki_request", "certificates", [{**LEAF, "usages": "server, client", "days": "", "issuer": ""}], [LEAF]),
    ],
)
def test_text_inside_an_option_gives_the_value_that_was_meant(module, name, written, meant):
    assert validated(module, **{name: written}) == (validated(module, **{name: meant})[0], [])


@pytest.mark.parametrize(
    ("module", "given", "problem"),
    [
        ("bootstrap_token", {"token": 123456.1234567890123456}, "token: is not text; quote it"),
        (
            "pki_request",
            {"certificates": [{**LEAF, "common_name": 1.30}]},
            "certificates.common_name: YAML read this as 1.3, not as text; quote it",
        ),
    ],
)
def test_what_yaml_has_damaged_is_refused_and_not_shown(module, given, problem):
    assert validated(module, **given)[1] == [problem]


def test_empty_text_does_not_exclude_another_option():
    spec, given = {"token": {"type": "str"}, "id": {"type": "str"}}, {"token": "", "id": "a"}
    assert task_options.for_module(given, spec, Problems(), exclusive=["token", "id"]) == {"id": "a"}
    assert task_options.for_module(given, spec, Problems()) == given
