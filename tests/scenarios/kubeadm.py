"""A one-node cluster that real kubeadm makes on an empty lab host, laid out as its packages would be.

The control plane's images are made on the host from the mirror's programs. There is no kube-proxy and no CoreDNS.
"""

import json
from pathlib import Path

from tests import lab
from tests.lab import releases

from .cluster import eventually, kubectl, put, ready_nodes, sudo

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
ETCD_TAG = f"{lab.ETCD_VERSION}-0"
_DOWNLOADS = "/var/tmp/kubeadm"
_FETCH = "import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])"
UNITS = {
    "containerd.service": """[Service]
ExecStart=/usr/bin/containerd
Type=notify
Delegate=yes
KillMode=process
Restart=always

[Install]
WantedBy=multi-user.target
""",
    "kubelet.service": """[Unit]
Description=kubelet: The Kubernetes Node Agent
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
StartLimitInterval=0
RestartSec=10

[Install]
WantedBy=multi-user.target
""",
    "kubelet.service.d/10-kubeadm.conf": """[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
--kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
""",
}
CONTAINERD = """version = 3
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "registry.k8s.io/pause:3.10.1"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
"""
POD_NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [{"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": "10.85.0.0/24"}}],
}


def build(host):
    """Leaves a Ready node that takes pods, and root's kubectl working there."""
    install(host)
    init(host)
    eventually(lambda: ready_nodes(host=host) == [host])


def install(host):
    """All that `kubeadm init` expects to find."""
    sudo(host, "mkdir", "-p", _DOWNLOADS, "/opt/cni/bin")
    for name in ("kubelet", "kubeadm", "kubectl"):
        fetch_program(host, name, "/usr/bin")
    for name in CONTROL_PLANE:
        fetch_program(host, name, _DOWNLOADS)
    _fetch(host, releases.RUNC.assets[0], lab.version_of(releases.RUNC), "/usr/bin/runc")
    fetch_containerd(host)
    _unpack(host, releases.CNI.assets[0], lab.version_of(releases.CNI), "/opt/cni/bin")
    _unpack(host, releases.ETCD.assets[0], lab.ETCD_VERSION, _DOWNLOADS)

    for name, text in UNITS.items():
        put(host, f"/usr/lib/systemd/system/{name}", text)
    put(host, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n")
    put(host, "/etc/containerd/config.toml", CONTAINERD)
    put(host, "/etc/cni/net.d/10-pods.conflist", json.dumps(POD_NETWORK))
    for registry in ("registry.k8s.io", "docker.io"):
        trust_registry(host, registry, lab.REGISTRY_URL)
    sudo(host, "systemctl", "enable", "kubelet", "containerd")
    sudo(host, "systemctl", "start", "containerd")

    script = Path(__file__).with_name("import_image.sh").read_text()
    for name, tag in {**dict.fromkeys(CONTROL_PLANE, f"v{lab.KUBE_VERSION}"), "etcd": ETCD_TAG}.items():
        sudo(host, "sh", "-s", f"{_DOWNLOADS}/{name}", f"registry.k8s.io/{name}:{tag}", lab.ARCH, input=script)
    sudo(host, "rm", "-r", _DOWNLOADS)


def config(host, **more):
    api = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    documents = [
        {
            **api,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": lab.host(host).address},
            # The checks are about the machine's kernel and size, which a lab host cannot choose.
            "nodeRegistration": {"taints": [], "ignorePreflightErrors": ["all"]},
            "skipPhases": ["addon"],
            **more,
        },
        {
            **api,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{lab.KUBE_VERSION}",
            "etcd": {"local": {"imageTag": ETCD_TAG}},
        },
        {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "failCgroupV1": False},
    ]
    return "\n---\n".join(map(json.dumps, documents))


def init(host):
    put(host, "/root/kubeadm.yaml", config(host))
    sudo(host, "kubeadm", "init", "--config=/root/kubeadm.yaml", timeout=400)
    sudo(host, "install", "-D", "-m", "600", "/etc/kubernetes/admin.conf", "/root/.kube/config")
    eventually(lambda: kubectl("get", "serviceaccount", "default", host=host))


def trust_registry(host, name, url):
    """Has containerd pull the images of `name` from a server with the lab's certificate."""
    folder = f"/etc/containerd/certs.d/{name}"
    put(host, f"{folder}/lab.pem", lab.CA_CERT.read_text())
    put(host, f"{folder}/hosts.toml", f'server = "{url}"\nca = "{folder}/lab.pem"\n')


def mirrored(url, version):
    return f"{lab.MIRROR_URL}/{url.format(v=version).partition('://')[2]}"


def fetch_program(host, name, folder):
    """One of Kubernetes' own."""
    (asset,) = (asset for asset in releases.kubernetes(lab.KUBE_VERSION).assets if asset.program == name)
    _fetch(host, asset, lab.KUBE_VERSION, f"{folder}/{name}")


def fetch_containerd(host):
    _unpack(host, releases.CONTAINERD_2.assets[0], lab.version_of(releases.CONTAINERD_2), "/usr/bin")


def _fetch(host, asset, version, path):
    sudo(host, "python3", "-c", _FETCH, mirrored(asset.url, version), path)
    sudo(host, "chmod", "755", path)


def _unpack(host, asset, version, folder):
    sudo(host, "mkdir", "-p", _DOWNLOADS)
    _fetch(host, asset, version, f"{_DOWNLOADS}/archive")
    sudo(host, "tar", "-xzf", f"{_DOWNLOADS}/archive", "-C", folder, "--strip-components=1", "--no-same-owner")
