import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.versions import announced, measured, tables


@pytest.mark.parametrize(
    ("release", "gate", "value", "ending"),
    [
        ("1.31.4", "KubeletPSI", True, "it needs 1.33"),
        ("1.34.3", "GangScheduling", True, "it needs 1.35"),
        ("1.34.3", "CPUManager", True, "it was removed in 1.33; remove it"),
        ("1.36.0", "SizeMemoryBackedVolumes", True, "it was removed by 1.35; remove it"),
        ("1.34.3", "imagevolume", True, "did you mean ImageVolume?"),
        ("1.37.0", "SidecarContainers", True, "it was removed by 1.37; remove it"),
        ("1.37.0", "HostnameOverride", False, "is locked to true in Kubernetes 1.37; remove it"),
        ("1.36.0", "ImageVolumes", True, "did you mean ImageVolume?"),
        ("1.34.3", "Qqq", True, "Qqq is not a feature gate in Kubernetes 1.34; remove it"),
        ("1.34.3", "NodeSwap", False, "NodeSwap is locked to true in Kubernetes 1.34; remove it"),
        ("1.35.0", "InPlacePodVerticalScaling", False, "locked to true in Kubernetes 1.35; remove it"),
        ("1.32.3", "AllowServiceLBStatusOnNonLB", True, "locked to false in Kubernetes 1.32; remove it"),
    ],
)
def test_a_gate_that_would_be_fatal(release, gate, value, ending):
    (problem,) = tables.unknown_gates({gate: value}, version(release))
    assert problem.endswith(ending)


@pytest.mark.parametrize(
    ("release", "gates"),
    [
        ("1.31.4", {"AllAlpha": True, "AllBeta": False, "KMSv1": True}),
        ("1.31.9", {"OrderedNamespaceDeletion": True}),
        ("1.33.4", {"NodeSwap": False}),
        ("1.34.3", {"NodeSwap": True}),
        ("1.36.0", {"DeclarativeValidationBeta": True, "NotInTheLists": True}),
        ("1.38.0", {"NodeSwap": False, "CPUManager": True, "ImageVolumes": True}),
        ("2.31.0", {"Anything": True}),
    ],
)
def test_gates_that_pass(release, gates):
    assert tables.unknown_gates(gates, version(release)) == []


@pytest.mark.parametrize(("flag", "last"), [("register-schedulable", 33), ("pod-infra-container-image", 34)])
def test_a_flag_is_refused_from_the_release_that_dropped_it(flag, last):
    refusing = [minor for minor in range(31, 38) if tables.unknown_flag(flag, version(f"1.{minor}.0"))]
    assert refusing == list(range(last + 1, 38))


def test_the_announced_changes_continue_the_measured_tables():
    later = list(range(measured.NEWEST + 1, announced.NEWEST + 1))
    assert list(announced.FLAGS) == list(announced.GATES) == later
    for minor, changes in announced.GATES.items():
        for word in changes.split():
            assert (word.lstrip("+-").partition("=")[0] in tables.gates(minor - 1)) != word.startswith("+"), word
