"""The real API server and scheduler judge their configuration files, as they do on a host before any restart."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._host import config_trial, token_issuers
from ansible_collections.boatyard.kube.plugins.module_utils._host.flag_check import objections
from ansible_collections.boatyard.kube.plugins.module_utils._host.token_issuers import Issuer

from tests import lab
from tests.lab import binaries, releases
from tests.scenarios.identity_provider import IdentityProvider
from tests.unit.cluster.conftest import Inventory

HOOK = "/etc/kubernetes/hook.conf"
JWT = {
    "issuer": {"url": "https://127.0.0.1:1", "audiences": ["kubernetes"]},
    "claimMappings": {"username": {"claim": "sub", "prefix": ""}},
}
WEBHOOK = {
    "type": "Webhook",
    "name": "hook",
    "webhook": {
        "timeout": "3s",
        "failurePolicy": "NoOpinion",
        "subjectAccessReviewVersion": "v1",
        "matchConditionSubjectAccessReviewVersion": "v1",
        "connectionInfo": {"type": "KubeConfigFile", "kubeConfigFile": HOOK},
    },
}
AUTHORIZERS = [{"type": "Node", "name": "node"}, {"type": "RBAC", "name": "rbac"}, WEBHOOK]


def hook_files(authority="hook-ca.pem"):
    kubeconfig = json.loads(config_trial.kubeconfig(HOOK).content)
    kubeconfig["clusters"][0]["cluster"]["certificate-authority"] = authority
    lab.ensure_credentials()
    return [{"dest": HOOK, "content": kubeconfig}, {"dest": "/etc/kubernetes/hook-ca.pem", "src": str(lab.CA_CERT)}]


def verdicts(version, **variables):
    """Returns each variable's objections."""
    inventory, folder = Inventory(), binaries.fetch(releases.kubernetes(version)) / "bin"
    context = inventory.add("cp", {"kube_version": version, **variables})
    assert inventory.host_states["cp"].problems == []
    checks = [check for check in plan.preparation(context).flag_checks if check.files]
    return {
        check.subject: " ".join(objections(replace(check, program=str(folder / check.program.rpartition("/")[2]))))
        for check in checks
    }


@pytest.mark.parametrize("version", ["1.31.4", "1.34.3"])
def test_what_we_fill_in_is_accepted(version):
    given = {
        "apiserver_audit_policy": {"rules": [{"level": "Metadata"}]},
        "apiserver_authentication_config": {"jwt": [JWT]},
        "apiserver_authorization_config": {"authorizers": AUTHORIZERS},
        "apiserver_admission_config": {"plugins": [{"name": "AlwaysPullImages"}]},
        "scheduler_config": {"profiles": [{"schedulerName": "second"}]},
    }
    assert verdicts(version, kube_profile="cis", host_files=hook_files(), **given) == dict.fromkeys(given, "")


def test_each_fault_is_named_with_its_variable():
    expression = {**JWT, "claimMappings": {"username": {"expression": "claims.sub +"}}}
    faults = {
        "apiserver_audit_policy": ({"rules": [{"level": "None", "verb": ["get"]}]}, 'unknown field "rules[0].verb"'),
        "apiserver_authentication_config": ({"jwt": [expression]}, "Syntax error"),
        "apiserver_authorization_config": ({"authorizers": AUTHORIZERS}, "/etc/kubernetes/absent.pem"),
        "apiserver_admission_config": ({"plugins": [{"name": "PodSecurty"}]}, '"PodSecurty" is unknown'),
        "scheduler_config": (
            {"profiles": [{"plugins": {"score": {"enabled": [{"name": "X"}]}}}]},
            '"X" does not exist',
        ),
    }
    found = verdicts(
        "1.34.3", host_files=hook_files("absent.pem"), **{name: given for name, (given, _) in faults.items()}
    )
    for name, (_, cause) in faults.items():
        assert cause in found[name]
        assert "boatyard-trial" not in found[name]


def test_admission_is_tried_with_the_gates_that_newer_releases_have_on():
    configuration = {"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration"}
    plugin = {"name": "PodSecurity", "configuration": {**configuration, "defaults": {"enforce": "strict"}}}
    gates = {"UnknownVersionInteroperabilityProxy": True, "StorageVersionAPI": True}
    found = verdicts("1.34.3", apiserver_feature_gates=gates, apiserver_admission_config={"plugins": [plugin]})
    assert "enforce: must be one of" in found["apiserver_admission_config"]


def test_a_certificate_that_is_not_issued_yet_is_no_fault():
    files = hook_files("/etc/kubernetes/pki/later.crt")
    with pytest.raises(config_trial.Undecided):
        verdicts("1.34.3", host_files=files, apiserver_authorization_config={"authorizers": AUTHORIZERS})


def test_an_issuer_is_judged_by_its_name_its_keys_and_its_certificate():
    lab.ensure_credentials()
    with closing(IdentityProvider("127.0.0.1")) as provider:
        good = Issuer(provider.url, authority=lab.CA_CERT.read_text())
        assert token_issuers.fault(good) == ""
        assert "calls itself" in token_issuers.fault(replace(good, url=f"{provider.url}/"))
        assert "Not Found" in token_issuers.fault(replace(good, url=f"{provider.url}/realm"))
        assert "certificate verify failed" in token_issuers.fault(replace(good, authority=""))
    assert "refused" in token_issuers.fault(good)
