"""The steps of an install with kubeadm, from an empty host to a cluster whose add-ons run. cp1 is the first node."""

import json
import re
import shlex
from pathlib import Path

import yaml

from tests import lab
from tests.lab import releases

from . import kubeadm
from .cluster import eventually, get, kubectl, ready_nodes, sudo

API = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "failCgroupV1": False}
SYSCTLS = "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n"
CONFIG = "/etc/kubernetes/kubeadm-config.yaml"
_TOKEN = "abcdef.0123456789abcdef"
_CERTIFICATE_KEY = "0123456789abcdef" * 4
# The checks are about the machine's kernel and size, which a lab host cannot choose.
_REGISTRATION = {"ignorePreflightErrors": ["all"], "imagePullSerial": False}
# The machine may lack CAP_SYS_RESOURCE, and the size of the conntrack table is not a host's to set.
PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    "oomScoreAdj": 0,
    "conntrack": {"maxPerCore": 0},
}
# On cgroup v1, systemd prunes this slice while it has no process, and a first pod then starts 12 s late.
HOLD_SLICE = "systemd-run --unit=hold-slice --slice=kubepods-burstable.slice --property=Delegate=yes sleep infinity"
_DOWNLOAD = "import shutil, sys, urllib.request as r; shutil.copyfileobj(r.urlopen(sys.argv[1]), sys.stdout.buffer)"


def run_script(host, *lines, files=None):
    """Writes the files, and then runs the lines, all in one command."""
    writes = [
        f"printf %s {shlex.quote(text)} | install -D -m 644 /dev/stdin {path}" for path, text in (files or {}).items()
    ]
    return sudo(host, "bash", "-euo", "pipefail", "-c", "\n".join([*writes, *lines]), timeout=400)


def download(url):
    """A command that prints the file."""
    return shlex.join(["python3", "-c", _DOWNLOAD, url])


def unpack(release, folder):
    """A command that puts the programs of a release's archive into the folder."""
    url = kubeadm.mirrored(release.assets[0].url, lab.version_of(release))
    return f"mkdir -p {folder}; {download(url)} | tar -xz -C {folder} --strip-components=1 --no-same-owner"


def download_program(asset, version, folder):
    return f"{download(kubeadm.mirrored(asset.url, version))} | install /dev/stdin {folder}/{asset.program}"


def apt_install(*packages):
    options = "-qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io -o Dpkg::Use-Pty=0"
    return f"apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get install {options} {shlex.join(packages)}"


def install_containerd(host, programs, files, *before_start):
    """Starts containerd from the folder `programs`, with runc and the CNI plugins. `files` has its unit and config."""
    mirrors = {}
    for registry in ("registry.k8s.io", "docker.io"):
        folder = f"/etc/containerd/certs.d/{registry}"
        mirrors[f"{folder}/lab.pem"] = lab.CA_CERT.read_text()
        mirrors[f"{folder}/hosts.toml"] = f'server = "{lab.REGISTRY_URL}"\nca = "{folder}/lab.pem"\n'
    run_script(
        host,
        download_program(releases.RUNC.assets[0], lab.version_of(releases.RUNC), programs),
        unpack(releases.CONTAINERD_2, programs),
        unpack(releases.CNI, "/opt/cni/bin"),
        *before_start,
        "systemctl enable --now containerd",
        files=mirrors | files,
    )


def arguments(flags):
    return [{"name": name, "value": value} for name, value in flags.items()]


def volume(name, host_path, mount_path=None, **more):
    return {"name": name, "hostPath": host_path, "mountPath": mount_path or host_path, **more}


def cluster_configuration(version, **settings):
    return {
        **API,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": f"v{version}",
        "etcd": {"local": {"imageTag": kubeadm.ETCD_TAG}},
        "dns": {"imageTag": f"v{lab.COREDNS_VERSION}"},
        **settings,
    }


def init_configuration(host, **registration):
    return {
        **API,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": lab.host(host).address},
        "nodeRegistration": _REGISTRATION | registration,
        "bootstrapTokens": [{"token": _TOKEN}],
        "certificateKey": _CERTIFICATE_KEY,
    }


def init(cluster, kubelet, *flags, proxy=None, **registration):
    """Leaves root's kubectl working on cp1, and the add-ons on their way."""
    documents = [init_configuration("cp1", **registration), cluster, KUBELET | kubelet, PROXY | (proxy or {})]
    _kubeadm("cp1", ["init", *flags], documents)
    _copy_admin_kubeconfig("cp1")
    # The lab's CoreDNS is older than the cache plugin's `disable`. No pod has read the file, as there is no CNI yet.
    config = get("configmap", "coredns", "-n", "kube-system")
    config["data"]["Corefile"] = re.sub(r"(cache 30) \{.*?\}", r"\1", config["data"]["Corefile"], flags=re.S)
    kubectl("replace", "-f", "-", input=json.dumps(config))
    kubectl("create", "-f", "-", input=Path(__file__).with_name("pod_network.yml").read_text())


def join_configuration(endpoint):
    token = {"apiServerEndpoint": endpoint, "token": _TOKEN, "unsafeSkipCAVerification": True}
    return {
        **API,
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": token},
        "nodeRegistration": _REGISTRATION,
    }


def join(host, endpoint, control_plane=False):
    document = join_configuration(endpoint)
    if control_plane:
        local = {"advertiseAddress": lab.host(host).address}
        document["controlPlane"] = {"localAPIEndpoint": local, "certificateKey": _CERTIFICATE_KEY}
    _kubeadm(host, ["join"], [document])
    if control_plane:
        _copy_admin_kubeconfig(host)


def await_addons(nodes):
    eventually(lambda: ready_nodes() == sorted(nodes))
    for name in ("daemonset/kube-proxy", "daemonset/pod-network", "deployment/coredns"):
        kubectl("rollout", "status", "--timeout=120s", "-n", "kube-system", name)


def _kubeadm(host, argv, documents):
    run_script(
        host,
        HOLD_SLICE,
        shlex.join(["kubeadm", *argv, "--config", CONFIG]),
        "systemctl stop hold-slice",
        files={CONFIG: yaml.safe_dump_all(documents)},
    )


def _copy_admin_kubeconfig(host):
    sudo(host, "install", "-D", "-m", "600", "/etc/kubernetes/admin.conf", "/root/.kube/config")
