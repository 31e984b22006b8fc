import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import flags
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import read_options
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet import node
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.spec import Placement, Request, render


def spec(**options):
    problems = Problems()
    request = read_options(Request, {"version": "1.34.3", **options}, problems)
    problems.raise_if_any()
    return render(request, Placement())


def refusal(**options):
    with pytest.raises(InvalidInput) as error:
        spec(**options)
    return str(error.value)


def flag(name, **options):
    return flags.value_of(name, spec(**options)["args"])


def test_it_is_secure_by_default():
    config = spec()["config"]
    assert config["authentication"]["anonymous"] == {"enabled": False}
    assert config["authorization"] == {"mode": "Webhook"}


def test_the_node_name_follows_talos():
    rendered = spec(hostname="_My_Host!.Example.org.")
    assert rendered["expectedNodename"] == "my-host.example.org"
    assert "--hostname-override=my-host.example.org" in rendered["args"]
    assert spec(hostname="a", extra_args={"hostname-override": "b"})["expectedNodename"] == ""


@pytest.mark.parametrize(
    "taints", ["a=b:NoSchedule", {"a": "b:NoSchedule"}, [{"key": "a", "value": "b", "effect": "NoSchedule"}]]
)
def test_each_way_to_write_a_taint(taints):
    assert spec(taints=taints)["config"]["registerWithTaints"] == [{"key": "a", "value": "b", "effect": "NoSchedule"}]


def test_labels_that_would_stop_the_kubelet_stay_out_of_its_flags():
    labels = {"node-role.kubernetes.io/gpu": "", "topology.kubernetes.io/zone": "a", "team": True}
    assert "--node-labels=team=true,topology.kubernetes.io/zone=a" in spec(labels=labels)["args"]


def test_all_that_is_denied_comes_in_one_message():
    with pytest.raises(InvalidInput) as error:
        spec(extra_args={"--kubeconfig": "x", "anonymous-auth": True}, extra_config={"port": 1})
    assert len(error.value.problems) == 3


@pytest.mark.parametrize(
    ("subnets", "selected"),
    [
        (["0.0.0.0/0", "::/0"], ["192.0.2.1", "fd00::1"]),
        (["198.51.100.0/24", "0.0.0.0/0"], ["198.51.100.1"]),
        (["0.0.0.0/0", "!192.0.2.1"], ["198.51.100.1"]),
        (["!192.0.2.1"], []),
    ],
)
def test_address_selection(subnets, selected):
    candidates = ["10.244.0.1", "192.0.2.1", "198.51.100.1", "fd00::1"]
    never = [node.read_subnet("10.244.0.0/16")[1]]
    assert node.select_addresses(candidates, [node.read_subnet(subnet) for subnet in subnets], never) == selected


HOST = ["127.0.0.1/8", "169.254.0.2", "10.244.0.1/24", "192.0.2.100", "192.0.2.1/24", "198.51.100.1", "fd00::1"]
RANGES = {"addresses": HOST, "pod_cidrs": ["10.244.0.0/16"], "virtual_ips": ["192.0.2.100"]}
DEFAULT_THRESHOLDS = {
    "imagefs.available": "15%",
    "imagefs.inodesFree": "5%",
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
}


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ({}, "192.0.2.1"),
        ({"service_cidrs": ["fd01::/108", "10.96.0.0/12"]}, "fd00::1,192.0.2.1"),
        ({"valid_subnets": ["0.0.0.0/0", "!192.0.2.0/24"]}, "198.51.100.1"),
        ({"node_ips": ["203.0.113.1"]}, "203.0.113.1"),
    ],
)
def test_the_nodes_addresses(options, selected):
    assert flag("node-ip", **RANGES, **options) == selected


def test_dns_is_the_tenth_address_of_each_service_range():
    assert spec(service_cidrs="10.32.0.0/24,fd01::/108")["config"]["clusterDNS"] == ["10.32.0.10", "fd01::a"]
    assert spec(service_cidrs="10.32.0.0/24", cluster_dns="192.0.2.53")["config"]["clusterDNS"] == ["192.0.2.53"]


def test_the_short_name():
    assert spec(hostname="A.example.org", register_with_fqdn=False)["expectedNodename"] == "a"
    assert spec(hostname="192.0.2.1", register_with_fqdn=False)["expectedNodename"] == "192.0.2.1"


def test_an_external_cloud_provider():
    assert (flag("cloud-provider"), flag("cloud-provider", cloud_provider_external=True)) == ("", "external")


def test_without_registration_nothing_needs_an_api_server():
    rendered = spec(skip_node_registration=True)
    assert not [arg for arg in rendered["args"] if "kubeconfig" in arg]
    assert rendered["config"]["authorization"] == {"mode": "AlwaysAllow"}
    assert [rendered["config"]["authentication"][way]["enabled"] for way in ("anonymous", "webhook")] == [False, False]


@pytest.mark.parametrize(
    "image", ["kubelet:v1.35.1", "[::1]:5000/a/kubelet:1.35.1-slim", f"example.org:443/k:v1.35.1_x1@sha256:{'0' * 64}"]
)
def test_the_image_gives_the_version(image):
    rendered = spec(version=None, image=image)
    assert rendered["image"] == image
    assert "streamingConnectionIdleTimeout" not in rendered["config"]
    assert rendered == spec(version="1.35.1", image=image)


@pytest.mark.parametrize("minor", range(31, 38))
def test_one_eviction_threshold_keeps_the_others(minor):
    options = {"version": f"1.{minor}.0", "extra_config": {"evictionHard": {"memory.available": "1Gi"}}}
    assert spec(**options)["config"]["evictionHard"] == {**DEFAULT_THRESHOLDS, "memory.available": "1Gi"}
    written = flag("eviction-hard", **options, extra_args={"eviction-hard": ["nodefs.available<0%", "pid.available<9"]})
    changed = {"memory.available": "1Gi", "nodefs.available": "0%", "pid.available": "9"}
    assert dict(item.split("<") for item in written.split(",")) == {**DEFAULT_THRESHOLDS, **changed}


@pytest.mark.parametrize(
    "config", [{"evictionHard": {}}, {"evictionHard": {"pid.available": "9"}, "mergeDefaultEvictionSettings": False}]
)
def test_eviction_thresholds_can_still_be_dropped_on_purpose(config):
    assert spec(extra_config=config)["config"]["evictionHard"] == config["evictionHard"]


@pytest.mark.parametrize(
    ("options", "periods"),
    [
        ({}, ["30s", "10s"]),
        ({"extra_config": {"shutdownGracePeriod": 0}}, ["0s", "0s"]),
        ({"extra_config": {"shutdownGracePeriod": None}}, [None, None]),
        ({"extra_config": {"shutdownGracePeriodByPodPriority": [{"shutdownGracePeriodSeconds": 9}]}}, [None, None]),
        ({"feature_gates": {"GracefulNodeShutdown": False}}, [None, None]),
    ],
)
def test_the_shutdown_defaults_yield_to_conflicting_settings(options, periods):
    config = spec(**options)["config"]
    assert [config.get("shutdownGracePeriod"), config.get("shutdownGracePeriodCriticalPods")] == periods


@pytest.mark.parametrize(
    ("key", "given", "written"),
    [
        ("maxPods", "200", 200),
        ("failSwapOn", "yes", True),
        ("imageMaximumGCAge", "7d", "168h"),
        ("kubeReserved", {"cpu": 0.5, "pid": 1000}, {"cpu": "0.5", "pid": "1000"}),
        ("cpuManagerPolicyOptions", {"full-pcpus-only": True}, {"full-pcpus-only": "true"}),
        ("reservedSystemCPUs", 0, "0"),
    ],
)
def test_values_get_the_type_that_go_decodes(key, given, written):
    assert spec(extra_config={key: given})["config"][key] == written


def test_flags_that_repeat_a_protected_value_pass():
    hardening = {"anonymous-auth": False, "authorization-mode": "Webhook", "read-only-port": 0}
    assert {"--anonymous-auth=false", "--read-only-port=0"} <= set(spec(extra_args=hardening)["args"])


def test_a_newer_release_keeps_only_the_checks_that_cannot_go_stale():
    config = {"newField": {"a": 1}, "cpuManagerPolicy": "new", "logging": {"new": 1}}
    rendered = spec(version="1.38.0", extra_config=config, extra_args={"new-flag": 1}, feature_gates={"New": True})
    assert config.items() <= rendered["config"].items()
    assert "2 problems" in refusal(version="1.38.0", extra_config={"maxPods": "many", "port": 1})


def test_mounts_are_normalised():
    mounts = [{"source": "/srv//a/", "destination": "//mnt/./a", "options": "ro,nosuid"}]
    assert spec(extra_mounts=[*mounts, {"destination": "/b", "type": "tmpfs"}])["extraMounts"] == [
        {"destination": "/mnt/a", "type": "bind", "source": "/srv/a", "options": ["rbind", "ro", "nosuid"]},
        {"destination": "/b", "type": "tmpfs", "source": "tmpfs", "options": []},
    ]


def test_credential_providers_get_their_defaults_and_flags():
    rendered = spec(credential_provider_config={"providers": [{"name": "p", "matchImages": ["example.org"]}]})
    assert rendered["credentialProviderConfig"]["providers"][0]["apiVersion"].endswith("/v1")
    assert sum(arg.startswith("--image-credential-provider-") for arg in rendered["args"]) == 2


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"maxPod": 1}, "unknown key 'maxPod'; did you mean maxPods?"),
        ({"logging": {"options": {"json": {"splitstream": 1}}}}, "logging: options: json: unknown key 'splitstream'"),
        ({"memoryReservationPolicy": "None"}, "it needs 1.36"),
        ({"defaultPodSysctls": {"net.ipv4.ip_forward": 1}}, "it needs 1.37"),
        ({"Authentication": {}}, "is protected"),
        ({"readOnlyPort": 10255}, "without authentication"),
        ({"maxPods": True}, "not a whole number"),
        ({"oomScoreAdj": -1001}, "from -1000 to 1000"),
        ({"syncFrequency": 60}, "not a duration"),
        ({"kubeReserved": {"memory": "1GB"}}, "not a quantity"),
        ({"cpuManagerPolicy": "Static"}, "did you mean static?"),
        ({"clusterDNS": "10.0.0.1"}, "expected a list"),
        ({"evictionHard": {"memory.avail": "1Gi"}}, "did you mean memory.available?"),
        ({"evictionHard": {"memory.available": 0}}, "0% turns a threshold off"),
        ({"evictionHard": {"nodefs.available": "101%"}}, "not a percentage"),
        ({"evictionSoft": {"memory.available": "1Gi"}}, "evictionSoftGracePeriod needs it too"),
        ({"featureGates": {"NodeSwap": False}}, "featureGates: NodeSwap is locked"),
        ({"registerWithTaints": [{"key": "a"}]}, "item 1: effect is required"),
        ({"cpuCFSQuotaPeriod": "50ms"}, "needs the feature gate CustomCPUCFSQuotaPeriod"),
        ({"imageGCHighThresholdPercent": 70}, "must be below"),
        ({"shutdownGracePeriodCriticalPods": "1m"}, "is part of shutdownGracePeriod"),
        ({"enforceNodeAllocatable": ["kube-reserved"]}, "needs kubeReservedCgroup"),
    ],
)
def test_config_that_is_refused(config, message):
    assert message in refusal(extra_config=config)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"max-pod": 1}, "did you mean max-pods?"),
        ({"cloud-config": "/a"}, "removed in 1.34"),
        ({"kubeconfig": None}, "is set by the spec"),
        ({"--Anonymous_Auth": True}, "would undo"),
        ({"anonymous-auth": [False, True]}, "would undo"),
        ({"read-only-port": 10255}, "would undo"),
        ({"config-dir": "/a"}, "would undo"),
        ({"version": True}, "exit at once"),
        ({"fail-swap-on": "no"}, "neither true nor false"),
        ({"event-qps": "many"}, "not a whole number"),
        ({"sync-frequency": "1d"}, "write 24h"),
        ({"cloud-provider": "aws"}, "use external"),
        ({"feature-gates": "ImageVolume=true,NodeSwap=false"}, "feature-gates: NodeSwap is locked"),
        ({"eviction-hard": "memory.available=1Gi"}, "key<value"),
        ({"node-labels": "a=b,node-role.kubernetes.io/gpu="}, "may not give itself node-role.kubernetes.io/gpu"),
        ({"register-with-taints": "a=b:Never"}, "the effect 'Never'"),
    ],
)
def test_flags_that_are_refused(args, message):
    assert message in refusal(extra_args=args)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": "kubelet:v1.34.2"}, "its tag says 1.34.2, but the version is 1.34.3"),
        ({"version": None, "image": "example.org:5000/kubelet"}, "give a version"),
        ({"version": None, "image": "kubelet:v1.30.1"}, "too old"),
        ({"image": "https://example.org/kubelet"}, "not an image's name"),
        ({**RANGES, "valid_subnets": ["!192.0.2.0/24"]}, "! only removes"),
        ({**RANGES, "node_ips": ["192.0.2.100"]}, "is a virtual, pod or service address"),
        ({"service_cidrs": ["10.0.0.0/29"]}, "no tenth address"),
        ({"extra_mounts": [{"source": "a", "destination": "/a"}]}, "source: 'a' is not an absolute path"),
        ({"extra_mounts": [{"source": "/a", "destination": "/a/.."}]}, "has .."),
        ({"extra_mounts": [{"source": "/a", "destination": "/a", "option": []}]}, "did you mean options?"),
        ({"extra_mounts": [{"source": "/a", "destination": "/a"}] * 2}, "an earlier mount"),
    ],
)
def test_other_options_that_are_refused(options, message):
    assert message in refusal(**options)


def test_problems_of_every_option_come_together():
    message = refusal(
        extra_args={"max-pod": 1, "v": "x"},
        extra_config={"maxPods": [], "logging": {"a": 1, "verbosity": -1}},
        extra_mounts=[{"source": "/a"}],
        feature_gates={"Qqq": True},
        credential_provider_config={"providers": [{"name": "a/b", "matchImages": ["example.org"]}]},
    )
    assert message.startswith("8 problems")


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("version", "v1.33.1", "1.33.1"),
        ("cloud_provider_external", "True", True),
        ("skip_node_registration", "false", False),
        ("node_ips", "192.0.2.1, fd00::1", ["192.0.2.1", "fd00::1"]),
        ("cluster_dns", "10.0.0.1\r\n10.0.0.2\r\n", ["10.0.0.1", "10.0.0.2"]),
        ("cluster_domain", "", "cluster.local"),
        ("extra_args", "v=2\n--max-pods=5", {"v": 2, "max-pods": 5}),
        ("extra_config", '{"maxPods": "5", "failSwapOn": "true"}', {"maxPods": 5, "failSwapOn": True}),
        ("extra_mounts", '{"source": "/a", "destination": "/b"}', [{"source": "/a", "destination": "/b"}]),
        ("feature_gates", "NodeLogQuery=true", {"NodeLogQuery": True}),
        ("labels", "a=b, c=d", {"a": "b", "c": "d"}),
        ("taints", '{"a": "b:NoSchedule", "c": "NoExecute"}', ["a=b:NoSchedule", "c:NoExecute"]),
    ],
)
def test_a_surveys_text_gives_the_clean_spec(name, written, meant):
    assert spec(**{name: written}) == spec(**{name: meant})


@pytest.mark.parametrize("options", [{"version": 1.30}, {"labels": {"release": 1.30}}])
def test_what_yaml_has_damaged_is_refused(options):
    assert "quote it" in refusal(**options)
