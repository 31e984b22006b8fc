import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.plugin_utils._typos import documented, misspelt

KUBESPRAY = {
    **dict.fromkeys(("kube_config_dir", "kube_cert_dir", "kube_owner", "kube_log_level", "kube_proxy_mode"), "x"),
    **dict.fromkeys(("kube_network_plugin", "kube_service_addresses", "kube_pods_subnet", "kube_apiserver_port"), "x"),
    **dict.fromkeys(("etcd_deployment_type", "containerd_registries_mirrors", "kubelet_max_pods", "proxy_env"), "x"),
    "kube_version": "v1.33.4",
    "etcd_data_dir": "/var/lib/etcd",
    "kube_feature_gates": [],
    "kubelet_feature_gates": ["ImageVolume=True"],
    "containerd_extra_args": "",
}


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("kube_verison", "kube_version"),
        ("kube_pod_cidr", "kube_pod_cidrs"),
        ("kubelet_lables", "kubelet_labels"),
        ("ETCD_DATA_DIR", "etcd_data_dir"),
        ("export_images_basepath", "export_images_base_path"),
        ("backup_passprase", "backup_passphrase"),
    ],
)
def test_a_typo_gets_the_nearest_name(typo, meant):
    assert [warning.endswith(f"did you mean {meant}?") for warning in misspelt([typo, meant], documented())] == [True]


def test_kubesprays_variables_neither_warn_nor_stop_a_run():
    problems = Problems()
    settings = read_settings(KUBESPRAY, problems)
    assert (problems.found, misspelt([*KUBESPRAY, "export_images_result", "hostvars"], documented())) == ([], [])
    assert (str(settings.kube.version), settings.kubelet.feature_gates) == ("1.33.4", {"ImageVolume": True})
