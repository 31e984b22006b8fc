"""The tables and the schema against real kubelets, each of which exits before it starts anything."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet import schema, spec
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.versions import measured, tables

from tools import kubelet_tables

pytestmark = pytest.mark.parametrize("minor", kubelet_tables.RELEASES)

# This flag fails the kubelet's last check before it runs, and that check lists every problem that it finds.
STOP = "--oom-score-adj=5000"
STOPPED = "error: invalid configuration: oomScoreAdj (--oom-score-adj) 5000 must be between -1000 and 1000, inclusive,"
STREAM = {"splitStream": True, "infoBufferSize": 1024}
SAMPLES = {
    "clusterDNS": ["192.0.2.53"],
    "crashLoopBackOff": {"maxContainerRestartPeriod": "9s"},
    "featureGates": {"ImageVolume": True},
    "logging": {
        "flushFrequency": "5s",
        "format": "text",
        "options": {"text": STREAM, "json": STREAM},
        "verbosity": 1,
        "vmodule": [{"filePattern": "a", "verbosity": 1}],
    },
    "memorySwap": {"swapBehavior": "NoSwap"},
    "registerWithTaints": [{"key": "a", "value": 1, "effect": "NoSchedule"}],
    "reservedMemory": [{"numaNode": 0, "limits": {"memory": "1Gi"}}],
    "shutdownGracePeriodByPodPriority": [{"priority": 1, "shutdownGracePeriodSeconds": 1}],
    "tracing": {"endpoint": "localhost:4317", "samplingRatePerMillion": 1},
    "userNamespaces": {"idsPerPod": 65536},
}
# These values are tried in turn on every other field. The kubelet must decode the first that the schema accepts.
GUESSES = [
    *({"memory.available": "1s"}, {"memory.available": 5}, {"memory": "5%"}, {"cpu": 1}, {"a": ["b"]}, ["pods"], [23]),
    *(True, 2, 1, "1s", "192.0.2.1", "systemd", "Get", "none", "None", "pod", "AlwaysVerify", "VersionTLS12"),
]


def kubelet_output(minor, config, folder, *args):
    (folder / "config").write_text(codec.document(config))
    return kubelet_tables.answer(kubelet_tables.kubelet(minor), *args, f"--config={folder}/config", STOP)


def sample(key, release):
    for value in [SAMPLES[key]] if key in SAMPLES else GUESSES:
        try:
            return schema.FIELDS[key](value, release)
        except InvalidInput:
            continue
    return None


def words(table):
    return {f"{name}={detail}" if detail else name for name, detail in table.items()}


def test_the_tables_are_what_the_binary_says(minor):
    program = kubelet_tables.kubelet(minor)
    assert kubelet_tables.flags(program, kubelet_tables.names(measured.FLAGS)) == words(tables.flags(minor))
    assert kubelet_tables.gates(program, kubelet_tables.names(measured.GATES)) == words(tables.gates(minor))


def test_every_field_decodes_and_those_of_later_releases_do_not(minor, tmp_path):
    release = version(kubelet_tables.RELEASES[minor])
    head = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    newest = {key: sample(key, version("1.37.0")) for key in schema.FIELDS}
    assert None not in newest.values()
    output = kubelet_output(minor, {**head, **newest}, tmp_path)
    assert "command failed" in output
    assert "failed to load" not in output
    unknown = {key for key in newest if f'unknown field \\"{key}' in output or f'unknown field "{key}' in output}
    assert unknown == {key for key in newest if sample(key, release) is None}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"skip_node_registration": True, "cloud_provider_external": True},
        {"extra_config": {"shutdownGracePeriod": "5s", "imageMaximumGCAge": "7d"}},
        {"extra_config": {"shutdownGracePeriodByPodPriority": SAMPLES["shutdownGracePeriodByPodPriority"]}},
        {"feature_gates": {"GracefulNodeShutdown": False, "GracefulNodeShutdownBasedOnPodPriority": False}},
        {"extra_args": {"eviction-hard": "memory.available<1Gi", "anonymous-auth": False}},
    ],
)
def test_a_rendered_spec_passes_the_kubelets_validation(minor, options, tmp_path):
    rendered = spec.render(spec.Request(version=version(kubelet_tables.RELEASES[minor]), **options), spec.Placement())
    output = kubelet_output(minor, rendered["config"], tmp_path, *rendered["args"])
    assert STOPPED in output
    assert "strict decoding error" not in output


@pytest.mark.parametrize(
    "config",
    [
        {"cpuCFSQuotaPeriod": "50ms"},
        {"crashLoopBackOff": SAMPLES["crashLoopBackOff"]},
        {"enableSystemLogQuery": True},
        {"enforceNodeAllocatable": ["kube-reserved"]},
        {"imageGCHighThresholdPercent": 80},
        {"imagePullCredentialsVerificationPolicy": "AlwaysVerify"},
        {"maxParallelImagePulls": 2, "serializeImagePulls": True},
        {"shutdownGracePeriodCriticalPods": "1m"},
    ],
)
def test_the_kubelet_objects_to_what_the_spec_refuses(minor, config, tmp_path):
    release = version(kubelet_tables.RELEASES[minor])
    with pytest.raises(InvalidInput):
        spec.render(spec.Request(version=release, extra_config=config), spec.Placement())
    plain = spec.render(spec.Request(version=release), spec.Placement())["config"]
    output = kubelet_output(minor, {**plain, **config}, tmp_path)
    assert "error: [invalid configuration" in output or "unknown field" in output
