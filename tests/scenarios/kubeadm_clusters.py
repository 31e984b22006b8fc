"""Clusters that real kubeadm builds from Debian packages, with its add-ons and with settings that are not defaults."""

from functools import partial

import yaml

from tests import lab

from . import kubeadm, kubeadm_images, kubeadm_packages, load_balancer
from . import kubeadm_steps as steps
from .cluster import kubectl, sudo, together
from .upgrading import OLD

CONTROL_PLANES, WORKERS = ("cp1", "cp2", "cp3"), ("node1", "node2")
POD_RANGE, SERVICE_RANGE, DOMAIN = "10.120.0.0/16", "10.121.0.0/20", "harbour.internal"
EXTRA_SAN = "api.harbour.test"
FEATURE_GATE = "InPlacePodVerticalScalingExclusiveCPUs"
MAX_PODS = 77
# node2 has these two.
LABEL, TAINT = "example.com/disk=ssd", "dedicated=web:NoSchedule"
AUDIT_POLICY, AUDIT_LOG = "/etc/kubernetes/audit/policy.yaml", "/var/log/kubernetes/audit/audit.log"
_MOUNTED_AUDIT_POLICY = "/etc/audit-policy.yaml"
_AUDIT_RULES = """apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    resources:
      - resources: [secrets]
  - level: None
"""
_PKI = "/etc/kubernetes/pki"
_ETCD_CLIENT = {
    "caFile": f"{_PKI}/etcd/ca.crt",
    "certFile": f"{_PKI}/apiserver-etcd-client.crt",
    "keyFile": f"{_PKI}/apiserver-etcd-client.key",
}


def build_one_host():
    lab.fresh("cp1")
    _install(lab.KUBE_VERSION, ["cp1"])
    _init(lab.KUBE_VERSION, {}, taints=[])
    steps.await_addons(["cp1"])


def build_with_one_worker():
    lab.fresh("cp1", "node1")
    _install(lab.KUBE_VERSION, ["cp1", "node1"])
    _init(lab.KUBE_VERSION, {})
    steps.join("node1", f"{lab.host('cp1').address}:6443")
    steps.await_addons(["cp1", "node1"])


def build_three_control_planes():
    version, endpoint, nodes = OLD["kube_version"], load_balancer.endpoint(), (*CONTROL_PLANES, *WORKERS)
    lab.fresh(*nodes, load_balancer.HOST)
    together(partial(_install, version, nodes), partial(load_balancer.start, CONTROL_PLANES))
    _init(version, {"controlPlaneEndpoint": endpoint}, "--upload-certs")

    def join_control_planes():
        # etcd takes one learner at a time.
        for host in CONTROL_PLANES[1:]:
            steps.join(host, endpoint, control_plane=True)

    together(join_control_planes, *(partial(steps.join, host, endpoint) for host in WORKERS))
    kubectl("label", "node", "node2", LABEL)
    kubectl("taint", "node", "node2", TAINT)
    steps.await_addons(nodes)


def build_with_external_etcd():
    lab.fresh("cp1", "etcd1")
    _install(lab.KUBE_VERSION, ["cp1", "etcd1"])
    _start_external_etcd("etcd1")
    for path in _ETCD_CLIENT.values():
        mode = "600" if path.endswith(".key") else "644"
        sudo("cp1", "install", "-D", "-m", mode, "/dev/stdin", path, input=sudo("etcd1", "cat", path))
    external = {"endpoints": [f"https://{lab.host('etcd1').address}:2379"], **_ETCD_CLIENT}
    _init(lab.KUBE_VERSION, {"etcd": {"external": external}}, taints=[])
    steps.await_addons(["cp1"])


def _install(version, hosts):
    lab.add_kubernetes(version)
    urls = kubeadm_packages.publish(version)
    containerd = {
        "/usr/lib/systemd/system/containerd.service": kubeadm.UNITS["containerd.service"],
        "/etc/containerd/config.toml": kubeadm.CONTAINERD,
    }
    together(
        partial(kubeadm_images.push_control_plane, version),
        partial(kubeadm_images.push_addons, version),
        *(partial(_install_packages, host, urls) for host in hosts),
        *(partial(steps.install_containerd, host, "/usr/bin", containerd) for host in hosts),
    )


def _install_packages(host, urls):
    paths = {kubeadm_packages.path_on_host(name): url for name, url in urls.items()}
    steps.run_script(
        host,
        *(f"{steps.download(url)} >{path}" for path, url in paths.items()),
        steps.apt_install(*paths),
        f"apt-mark hold {' '.join(urls)}",
        "sysctl -p /etc/sysctl.d/k8s.conf",
        files={"/etc/sysctl.d/k8s.conf": steps.SYSCTLS}
        | ({AUDIT_POLICY: _AUDIT_RULES} if host in CONTROL_PLANES else {}),
    )


def _init(version, settings, *flags, **registration):
    gate = {"feature-gates": f"{FEATURE_GATE}=true"}
    audit = {"audit-policy-file": _MOUNTED_AUDIT_POLICY, "audit-log-path": AUDIT_LOG, "audit-log-maxage": "7"}
    cluster = steps.cluster_configuration(
        version,
        networking={"podSubnet": POD_RANGE, "serviceSubnet": SERVICE_RANGE, "dnsDomain": DOMAIN},
        apiServer={
            "certSANs": [EXTRA_SAN],
            "extraArgs": steps.arguments(audit | gate),
            "extraVolumes": [
                steps.volume("audit-policy", AUDIT_POLICY, _MOUNTED_AUDIT_POLICY, readOnly=True, pathType="File"),
                steps.volume("audit-log", AUDIT_LOG.rpartition("/")[0], pathType="DirectoryOrCreate"),
            ],
        },
        controllerManager={"extraArgs": steps.arguments(gate)},
        scheduler={"extraArgs": steps.arguments(gate)},
        **settings,
    )
    steps.init(cluster, {"maxPods": MAX_PODS, "featureGates": {FEATURE_GATE: True}}, *flags, **registration)


def _start_external_etcd(host):
    """Follows kubeadm's guide: a kubelet with no API server runs the static pod."""
    drop_ins = "/etc/systemd/system/kubelet.service.d"
    kubelet = steps.KUBELET | {
        "authentication": {"anonymous": {"enabled": False}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "systemd",
        "address": "127.0.0.1",
        "containerRuntimeEndpoint": "unix:///var/run/containerd/containerd.sock",
        "staticPodPath": "/etc/kubernetes/manifests",
    }
    unit = f"[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --config={drop_ins}/kubelet.conf\nRestart=always\n"
    documents = [steps.init_configuration(host), steps.cluster_configuration(lab.KUBE_VERSION)]
    certificates = ("etcd-ca", "etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client")
    phases = (*(f"certs {name}" for name in certificates), "etcd local")
    steps.run_script(
        host,
        *(f"kubeadm init phase {phase} --config /root/kubeadmcfg.yaml" for phase in phases),
        "systemctl daemon-reload",
        "systemctl restart kubelet",
        files={
            f"{drop_ins}/kubelet.conf": yaml.safe_dump(kubelet),
            f"{drop_ins}/20-etcd-service-manager.conf": unit,
            "/root/kubeadmcfg.yaml": yaml.safe_dump_all(documents),
        },
    )
