"""Versions that the inventory leaves unset, and what upstream supports."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import preflight, upstream_support, version_choice
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.version_choice import (
    CONTAINERD,
    COREDNS,
    ETCD,
    FLANNEL,
    KUBE,
    Choice,
)
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd, coredns, flannel
from ansible_collections.boatyard.kube.plugins.module_utils._components.common import releases
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostState
from ansible_collections.boatyard.kube.plugins.module_utils._host import state
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Facts
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status import findings
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.inspection import Inspection
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade.checks import why_not_upgradable
from hypothesis import given
from hypothesis import strategies as st

RELEASED = Path(__file__).parents[1] / "promises/releases/f3feec9/stored"
EMPTY = Facts("cp", "x86_64", ["debian"], [6, 1], "/usr/bin/python3", [])


def running(kube="1.34.3", etcd="3.5.16", containerd="2.1.9"):
    records = {name: {KUBE: kube} for name in ("kube-apiserver", "kubelet")}
    return {"records": records, "releases": {"kubelet": kube, "etcd": etcd, "containerd": containerd}}


def settings_of(variables=None, facts=None, choice=None):
    settings = read_settings(variables or {}, Problems())
    return version_choice.applied(settings, replace(EMPTY, **facts or {}), choice or Choice())


def chosen(*arguments, **options):
    found = version_choice.planned(settings_of(*arguments, **options))
    return found[KUBE], found[ETCD], found[CONTAINERD]


def test_a_new_cluster_gets_the_defaults():
    assert chosen() == ("1.36.4", "3.6.14", "2.3.4")
    assert chosen({KUBE: "1.37.1"}) == ("1.37.1", "3.7.0", "2.3.4")


@pytest.mark.parametrize(("host", "more"), [("cp1", {ETCD: "3.5.16"}), ("node1", {})])
def test_a_host_that_the_first_release_built_tells_its_versions(monkeypatch, host, more):
    monkeypatch.setattr(paths, "STATE", str(RELEASED / host / "var/lib/boatyard"))
    facts = replace(EMPTY, records=state.records(), releases=state.releases())
    parts = {CONTAINERD: "2.1.9", "containerd_runc_version": "1.1.15", "network_cni_version": "1.3.0"}
    assert version_choice.on_host(facts) == {KUBE: "1.34.3", **parts, **more}
    assert facts.releases["kubelet"] == "1.34.3"


@pytest.mark.parametrize("names", [["kubelet", "containerd"], ["kube-apiserver", "containerd"]])
def test_a_host_whose_state_was_replaced_by_an_empty_one_tells_its_versions_by_its_units(monkeypatch, tmp_path, names):
    monkeypatch.setattr(paths, "STATE", str(RELEASED / "cp1/var/lib/boatyard"))
    units = [file for name in names for file in state.load(name).good_files if file.path.endswith(".service")]
    monkeypatch.setattr(paths, "STATE", str(tmp_path))
    monkeypatch.setattr(paths, "UNITS", str(tmp_path))
    for unit in units:
        (tmp_path / Path(unit.path).name).write_text(unit.content)
        state.save(Path(unit.path).stem, state.State())
    kube, _, runtime = chosen(facts={"records": state.records(), "releases": state.releases()})
    assert (kube, runtime) == ("1.34.3", "2.1.9")


def test_the_versions_of_copied_cni_plugins_are_kept(inventory, tmp_path, monkeypatch):
    given = {"network_cni_version": "1.6.2", "network_flannel_cni_version": "1.6.0-flannel1"}
    programs = ("flannel/releases/download/v0.28.9/flanneld", "cni-plugin/releases/download/v1.6.0-flannel1/flannel")
    sums = {f"github.com/flannel-io/{program}-amd64": "a" * 64 for program in programs}
    context = inventory.add("cp", {"kube_network": "flannel", "kube_artifact_checksums": sums, **given})
    planned = [containerd.component(context), flannel.component(context)]
    monkeypatch.setattr(paths, "STATE", str(tmp_path))
    for component in planned:
        state.save(component.name, state.State(good_files=component.files, good_plan=codec.dumps(component)))
    kept = version_choice.planned(settings_of(facts={"releases": state.releases()}))
    assert {name: kept[name] for name in given} == given


@pytest.mark.parametrize("unset", [None, "", " "])
def test_a_built_host_keeps_what_is_unset_and_takes_what_is_set(unset):
    assert chosen({KUBE: unset, ETCD: unset, CONTAINERD: "2.2.1"}, running()) == ("1.34.3", "3.5.16", "2.2.1")


def test_a_new_host_gets_the_clusters_versions_and_a_built_one_only_that_of_kubernetes():
    choice = Choice({KUBE: "1.35.2", ETCD: "3.6.1", CONTAINERD: "2.2.0"})
    assert chosen(choice=choice) == ("1.35.2", "3.6.1", "2.2.0")
    assert chosen(facts=running(), choice=choice) == ("1.35.2", "3.5.16", "2.1.9")


def test_an_upgrade_raises_all_but_kubernetes_and_lowers_nothing():
    upgrade = Choice({KUBE: "1.34.3"}, upgrading=True)
    assert chosen({}, running(), upgrade) == ("1.34.3", "3.5.33", "2.3.4")
    assert chosen({KUBE: "1.35.8"}, running(containerd="2.3.10"), upgrade) == ("1.35.8", "3.6.14", "2.3.10")


def test_an_upgrade_does_not_migrate_etcd_to_3_7_unasked():
    assert chosen({KUBE: "1.37.1"}, running("1.37.0", "3.6.14"), Choice(upgrading=True))[1] == "3.6.14"
    assert chosen({KUBE: "1.37.1"}, running("1.37.0", "3.7.0"), Choice(upgrading=True))[1] == "3.7.0"


def test_the_snapshot_decides_kubernetes_and_etcd_even_on_hosts_that_survive():
    backed_up = [HostState(facts=replace(EMPTY, **running("1.34.1", "3.5.20", "2.1.5")))]
    saved, survivor = version_choice.for_backup(backed_up), running("1.34.9", "3.5.33", "2.3.0")
    assert chosen(choice=version_choice.of_backup("1.34.1", saved, [])) == ("1.34.1", "3.5.20", "2.1.5")
    in_place = version_choice.of_backup("1.34.1", saved, [HostState(facts=replace(EMPTY, **survivor))])
    assert chosen(facts=survivor, choice=in_place) == ("1.34.1", "3.5.20", "2.3.0")


@given(st.permutations(["1.34.9", "1.34.11", "1.35.0-rc.1", "1.35.0"]), st.booleans())
def test_an_unfinished_upgrade_counts_as_its_target_in_any_order(held, upgrading):
    states = [HostState(facts=replace(EMPTY, **running(kube))) for kube in held]
    choice = Choice(version_choice.of_cluster(states), upgrading=upgrading)
    assert {chosen(facts=running(kube), choice=choice)[0] for kube in held} == {"1.35.0"}


@pytest.mark.parametrize(
    ("sums", "expected"), [([], "0.28.9"), (["4"], "0.28.4"), (["9"], "0.28.9"), (["4", "9"], "0.28.9")]
)
def test_flannel_stays_at_the_former_default_if_only_that_has_a_checksum(sums, expected):
    files = [f"https://github.com/flannel-io/flannel/releases/download/v0.28.{patch}/flanneld-amd64" for patch in sums]
    variables = {"kube_artifact_checksums": dict.fromkeys(files, "0" * 64)}
    for choice in (Choice(), Choice({FLANNEL: "0.28.4"}, upgrading=True)):
        assert str(settings_of(variables, choice=choice).network.flannel_version) == expected


@pytest.mark.parametrize(
    ("variables", "choice", "tag", "kept"),
    [
        ({KUBE: "1.34.11"}, Choice(), "v1.14.2", "0.0.0"),
        ({}, Choice({KUBE: "1.34.11"}), "v1.12.1", "0.0.0"),
        ({}, Choice({KUBE: "1.34.11"}, upgrading=True), "v1.12.1", "1.12.1"),
        ({KUBE: "1.34.12"}, Choice(upgrading=True), "v1.14.2", "1.12.1"),
        ({KUBE: "1.35.8"}, Choice(upgrading=True), "v1.14.2", "1.12.4"),
        ({KUBE: "1.37.1"}, Choice(upgrading=True), "v1.14.6", "1.14.2"),
        ({COREDNS: "1.11.0"}, Choice(), "v1.11.0", ""),
        ({"addons_coredns_image": "example.org/dns:1"}, Choice(), "1", ""),
    ],
)
def test_coredns(inventory, variables, choice, tag, kept):
    context = replace(inventory.add("cp"), settings=settings_of(variables, choice=choice))
    assert (releases.coredns_image(context).rpartition(":")[2], coredns.oldest_kept_version(context)) == (tag, kept)


def test_only_a_host_whose_versions_change_is_checked_again(inventory):
    inventory.add("cp")
    inventory.add("node")
    states, outdated = inventory.host_states, version_choice.is_outdated
    assert [name for name in states if outdated(states[name], Choice({KUBE: "1.36.4"}))] == []
    assert [name for name in states if outdated(states[name], Choice({ETCD: "3.6.1"}))] == ["cp"]
    assert [name for name in states if outdated(states[name], Choice({KUBE: "1.36.3"}))] == ["cp", "node"]


@pytest.mark.parametrize(
    ("kube", "variable", "supported", "unsupported"),
    [
        ("1.34.3", CONTAINERD, "1.7.24 2.0.0", ""),
        ("1.35.8", CONTAINERD, "1.7.28 2.1.5 2.2.0 3.0.0", "1.7.27 2.0.10 2.1.4"),
        ("1.36.4", CONTAINERD, "2.2.0 2.3.4 2.4.0-rc.1", "1.7.33 2.1.9"),
        ("1.37.0", ETCD, "3.5.24 3.6.0 3.7.0", "3.5.16"),
    ],
)
def test_pairs(kube, variable, supported, unsupported):
    refused = [
        one for one in f"{supported} {unsupported}".split() if upstream_support.why_unsupported(variable, one, kube)
    ]
    assert refused == unsupported.split()


def test_an_unsupported_pair_is_refused_for_a_new_cluster_and_an_upgrade_but_not_a_restore(inventory):
    settings = inventory.add("cp", {CONTAINERD: "2.1.9"}).settings
    refusal = r"cp: containerd_version: Kubernetes 1\.36\.4 is not supported with containerd 2\.1\.9; use 2\.2\.0 or"
    with pytest.raises(InvalidInput, match=refusal):
        inventory.check()
    with pytest.raises(InvalidInput, match=refusal):
        preflight.check_cluster(settings.with_options(upgrading=True), inventory.host_states, ["cp"], [KUBE])
    assert preflight.check_cluster(settings, inventory.host_states, ["cp"], [KUBE]) == "cp"
    inventory.add("cp", {CONTAINERD: "2.1.9", "kube_allow_changes": CONTAINERD})
    assert inventory.check() == "cp"


@pytest.mark.parametrize(
    ("runs", "variables", "outcome"),
    [
        (("1.36.3", "2.1.8"), {CONTAINERD: "2.1.9"}, "warned"),
        (None, {CONTAINERD: "1.7.24"}, "warned"),
        (("1.35.8", "2.1.9"), {CONTAINERD: "2.1.9"}, "refused"),
        (("1.36.4", "2.1.9"), {CONTAINERD: "1.7.24"}, "refused"),
        (("1.35.8", "2.1.5"), {KUBE: "1.35.8", CONTAINERD: "2.1.4"}, "refused"),
        (("1.34.3", "1.7.24"), {CONTAINERD: "1.7.24", "kubelet_image": "example.org/kubelet:v1.34.3"}, "supported"),
    ],
    ids=["patches", "new host", "new kubernetes", "other containerd", "older patch", "older kubelet"],
)
def test_a_built_cluster_is_refused_only_a_change_to_an_unsupported_pair(inventory, runs, variables, outcome):
    inventory.add("cp", **running("1.36.4", "3.6.14", "2.3.4"))
    inventory.add("node", {KUBE: "1.36.4", **variables}, **running(runs[0], "", runs[1]) if runs else {})
    problems = Problems()
    upstream_support.check(inventory.host_states, ["node"], (), problems)
    warned = upstream_support.planned_warnings(inventory.host_states, ["node"])
    assert inventory.host_states["node"].problems == []
    assert ("refused" if problems.found else "warned" if warned else "supported") == outcome


def test_status_warns_from_the_day_after_the_end():
    def warnings(today, coredns="1.14.2", **versions):
        host = findings.Host("cp", HostState(facts=replace(EMPTY, **running(**versions))), Inspection(coredns=coredns))
        return " ".join(text for _, text in findings.warnings(findings.Cluster({"cp": host}, []), today))

    assert warnings(date(2026, 10, 27), containerd="2.3.4") == ""
    assert "Kubernetes 1.34 has had no fixes since its support ended on 2026-10-27" in warnings(date(2026, 10, 28))
    assert "containerd 2.1 has had no fixes" in warnings(date(2026, 7, 4))
    assert "not supported with containerd 2.1.9" in warnings(date(2026, 1, 1), kube="1.36.4")
    assert "CoreDNS 1.12.1 lacks" in warnings(date(2026, 1, 1), coredns="1.12.1")
    assert warnings(date(2040, 1, 1), kube="1.99.0", etcd="3.9.0", containerd="9.0.0") == ""


def test_etcd_3_7_needs_a_late_3_6():
    assert "etcd_version at 3.6.11 or a later 3.6" in why_not_upgradable("etcd", version("3.6.10"), version("3.7.0"))
    assert why_not_upgradable("etcd", version("3.6.11"), version("3.7.0")) == ""
