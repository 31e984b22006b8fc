"""The variables that give the API server's and the scheduler's configuration files."""

import json

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base import flags
from ansible_collections.boatyard.kube.plugins.module_utils._components import apiserver, scheduler
from ansible_collections.boatyard.kube.plugins.module_utils._components.apiserver_audit import POLICY
from ansible_collections.boatyard.kube.plugins.module_utils._host import units
from ansible_collections.boatyard.kube.plugins.module_utils._host.named_files import MISSING
from hypothesis import given
from hypothesis import strategies as st

from .conftest import Inventory

RULES = {"rules": [{"level": "None", "users": ["système:a"]}, {"level": "Metadata"}]}
AUTHORIZERS = {"authorizers": [{"type": "Node", "name": "node"}, {"type": "RBAC", "name": "rbac"}]}


def planned(module=apiserver, **variables):
    """Returns a function that gives a flag's value, and one that gives the document that a flag names."""
    inventory = Inventory()
    context = inventory.add("cp", variables)
    assert inventory.host_states["cp"].problems == []
    unit, *others = module.component(context).files
    contents = {file.path: file.content for file in others}

    def flag(name):
        return flags.value_of(name, units.command_in(unit.content))

    return flag, lambda name: json.loads(contents[flag(name)])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", yaml.safe_dump(RULES)),
        ("utf-8-sig", "---\r\n" + yaml.safe_dump(RULES, allow_unicode=True).replace("\n", "\r\n") + "---\r\n"),
        ("utf-16", json.dumps({"kind": "Policy", **RULES}, indent="\t", ensure_ascii=False)),
    ],
)
def test_a_mapping_its_text_and_its_file_are_the_same(tmp_path, encoding, text):
    (path := tmp_path / "my policy.yaml").write_bytes(text.encode(encoding))
    assert POLICY.read(text) == POLICY.read(str(path)) == POLICY.read(RULES) == {"kind": "Policy", **RULES}


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_a_users_text_stays_text(text):
    file = POLICY.file(POLICY.read({"rules": [{"level": "None", "users": [text]}]}), "v1", "root")
    assert yaml.safe_load(file.content)["rules"][0]["users"] == [text]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"apiserver_audit_policy": "/absent.yml"}, "apiserver_audit_policy: /absent.yml: it cannot be read"),
        ({"apiserver_audit_policy": "kind: Role\n"}, "its kind is Role, not Policy"),
        ({"apiserver_audit_policy": "a: 1\n---\nb: 2\n"}, "it has 2 documents"),
        ({"apiserver_audit_policy": "# nothing\n#\n"}, "it has 0 documents"),
        ({"apiserver_audit_policy": "$ANSIBLE_VAULT;1.1;AES256\n6162\n"}, "it is encrypted"),
        ({"apiserver_audit_policy": RULES["rules"]}, "expected a mapping, YAML text, or the path"),
        ({"apiserver_audit_policy": "rules: []\nrules: []\n"}, "line 2 has the key rules a second time"),
        ({"apiserver_audit_policy": "/a\0"}, "NUL"),
        ({"apiserver_audit_policy": {"a": "\ud800"}}, "Unicode"),
        ({"apiserver_admission_config": {"plugin": []}}, "did you mean plugins?"),
        (
            {
                "apiserver_admission_config": {"plugins": [{"name": "A"}]},
                "apiserver_extra_args": "enable-admission-plugins=B",
            },
            "would replace the plugins",
        ),
        ({"apiserver_audit_policy": {"a": "x" * 2**20}}, "limit of 1 MiB"),
        (
            {"apiserver_audit_policy": RULES, "apiserver_extra_args": {"audit-policy-file": "/a"}},
            "apiserver_audit_policy takes the place of audit-policy-file",
        ),
        (
            {"apiserver_authentication_config": {"jwt": []}, "apiserver_extra_args": {"oidc-client-id": "a"}},
            "takes the place of oidc-client-id",
        ),
        (
            {"apiserver_authorization_config": AUTHORIZERS, "apiserver_authorization_mode": "RBAC,Node"},
            "takes the place of apiserver_authorization_mode",
        ),
        ({"apiserver_authorization_config": {"authorizers": [{"type": "RBAC"}]}}, "config: without Node"),
        ({"apiserver_authorization_config": {"authorizers": [{"type": "Node"}]}}, "config: without RBAC"),
        ({"apiserver_admission_config": {"plugins": "PodSecurity"}}, "plugins is not a list of mappings"),
        ({"apiserver_admission_config": {"plugins": 1}}, "plugins is not a list of mappings"),
        ({"apiserver_admission_config": {"plugins": [{"name": "A", "configuraton": {}}]}}, "mean configuration?"),
        ({"apiserver_admission_config": {"plugins": [{"name": "A", "path": "a.yml"}]}}, "a.yml is not an absolute"),
        ({"scheduler_config": {"parallelism": 2}, "scheduler_extra_args": "kube-api-qps=9"}, "clientConnection.qps"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inventory, variables, cause):
    inventory.add("cp", variables)
    (problem,) = inventory.host_states["cp"].problems
    assert cause in problem


def test_there_is_an_audit_log_by_default_that_holds_no_body():
    flag, document = planned()
    assert (flag("audit-log-path"), flag("audit-log-maxsize")) == ("/var/log/kube-apiserver/audit.log", "100")
    assert {rule["level"] for rule in document("audit-policy-file")["rules"]} == {"None", "Metadata"}


def test_a_policy_that_a_flag_names_keeps_its_own_backend_and_retention():
    own = {"audit-policy-file": "/etc/a.yml", "audit-log-path": "/var/log/a/a.log"}
    flag, _ = planned(apiserver_extra_args=own)
    assert [flag(name) for name in (*own, "audit-log-maxage")] == [*own.values(), ""]
    flag, _ = planned(apiserver_extra_args=own, kube_profile="cis")
    assert [flag(name) for name in (*own, "audit-log-maxage")] == [*own.values(), "30"]


@pytest.mark.parametrize(("version", "written"), [("1.31.4", "v1beta1"), ("1.34.3", "v1")])
def test_the_authorizers_replace_the_mode_in_the_version_that_the_cluster_reads(version, written):
    flag, document = planned(apiserver_authorization_config=AUTHORIZERS, kube_version=version)
    assert flag("authorization-mode") == ""
    assert document("authorization-config")["apiVersion"] == f"apiserver.config.k8s.io/{written}"


@pytest.mark.parametrize(
    ("variables", "caller", "anonymous_too"),
    [({}, "addon-manager-client", True), ({"kube_api_vip": "192.0.2.200"}, "keepalived-client", False)],
)
def test_with_a_webhook_health_is_asked_as_the_balancers_ask(inventory, variables, caller, anonymous_too):
    config = {"authorizers": [{"type": "Webhook"}, *AUTHORIZERS["authorizers"]]}
    inventory.variables = {"kube_control_plane_hosts": ["cp", "other"], "apiserver_authorization_config": config}
    health = apiserver.component(inventory.add("cp", variables)).health
    assert (health.cert_file, health.anonymous_too) == (f"/etc/kubernetes/pki/{caller}.crt", anonymous_too)


def test_a_configured_plugin_is_on_and_the_users_pod_security_wins():
    own = {"name": "PodSecurity", "configuration": {"defaults": {"enforce": "restricted"}}}
    flag, document = planned(kube_profile="cis", apiserver_admission_config={"plugins": [{"name": "A"}]})
    assert flag("enable-admission-plugins") == "NodeRestriction,A"
    assert [plugin["name"] for plugin in document("admission-control-config-file")["plugins"]] == ["A", "PodSecurity"]
    _, document = planned(kube_profile="cis", apiserver_admission_config={"plugins": [own]})
    assert document("admission-control-config-file")["plugins"] == [own]


def test_the_scheduler_gets_its_kubeconfig_and_keeps_the_default_profile():
    config = {"profiles": [{"schedulerName": "second"}], "leaderElection": {"leaderElect": False}}
    for profile in ("default", "cis"):
        flag, document = planned(scheduler, scheduler_config=config, kube_profile=profile)
        written = document("config")
        assert written["clientConnection"] == {"kubeconfig": flag("kubeconfig")}
        assert [profile["schedulerName"] for profile in written["profiles"]] == ["default-scheduler", "second"]
        assert (written["enableProfiling"], flag("leader-elect")) == (False, "")


def test_a_file_that_a_document_names_must_be_there_and_is_an_input(inventory):
    variables = {"apiserver_admission_config": {"plugins": [{"name": "A", "path": "/etc/a.yml"}]}}
    assert "/etc/a.yml" in apiserver.component(inventory.add("cp", variables, file_fault=MISSING)).inputs
    with pytest.raises(Exception, match=r"apiserver_admission_config: /etc/a\.yml does not exist"):
        inventory.check()
    inventory.add("cp", {**variables, "host_files": [{"dest": "/etc/a.yml", "content": "a"}]}, file_fault=MISSING)
    assert inventory.check() == "cp"
