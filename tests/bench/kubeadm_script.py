"""What an operator would write by hand: one shell script a host, all at once, and then kubeadm init and join.

It ends as `bootstrap` does, with kube-proxy, routes between the nodes' pods, and CoreDNS. It makes six SSH calls.
"""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from tests import lab
from tests.lab import releases, remote
from tests.scenarios import kubeadm, kubeadm_steps

_MIRROR = f'server = "{lab.REGISTRY_URL}"\nca = "/etc/containerd/lab.pem"\n'
_START = """export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
apt-get -qq install --no-install-recommends ca-certificates conntrack curl iptables kmod nftables >/dev/null
sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
mkdir -p /var/tmp/downloads /opt/cni/bin
cd /var/tmp/downloads
get() { curl -fsSO "$1"; curl -fsS "$2" | grep -q "$(sha256sum <"${1##*/}" | cut -c-64)"; }"""
_KUBECTL = "kubectl --kubeconfig=/etc/kubernetes/admin.conf -n kube-system"
# The lab's CoreDNS is older than the cache plugin's `disable`.
_OLDER_COREFILE = f"{_KUBECTL} get configmap coredns -o yaml | sed '/ disable /d' | {_KUBECTL} replace -f -"


def _download(asset, version, folder):
    urls = [kubeadm.mirrored(url, version) for url in (asset.url, asset.checksum_url)]
    name = urls[0].rpartition("/")[2]
    unpack = f"tar -xzf {name} -C {folder} --strip-components=1 --no-same-owner"
    return f"(get {shlex.join(urls)}; {f'install {name} {folder}/{asset.program}' if asset.program else unpack}) &"


def _install(host, is_leader):
    programs = ("kubelet", "kubeadm", *(["kubectl"] if is_leader else []))
    downloads = [
        *(
            _download(a, lab.KUBE_VERSION, "/usr/bin")
            for a in releases.kubernetes(lab.KUBE_VERSION).assets
            if a.program in programs
        ),
        _download(releases.RUNC.assets[0], lab.version_of(releases.RUNC), "/usr/bin"),
        _download(releases.CONTAINERD_2.assets[0], lab.version_of(releases.CONTAINERD_2), "/usr/bin"),
        _download(releases.CNI.assets[0], lab.version_of(releases.CNI), "/opt/cni/bin"),
    ]
    cluster = kubeadm_steps.cluster_configuration(lab.KUBE_VERSION, networking={"podSubnet": "10.244.0.0/16"})
    documents = [kubeadm_steps.init_configuration(host), cluster, kubeadm_steps.KUBELET, kubeadm_steps.PROXY]
    files = {
        **{f"/usr/lib/systemd/system/{name}": text for name, text in kubeadm.UNITS.items()},
        "/etc/containerd/config.toml": kubeadm.CONTAINERD,
        "/etc/containerd/lab.pem": lab.CA_CERT.read_text(),
        **{f"/etc/containerd/certs.d/{registry}/hosts.toml": _MIRROR for registry in ("registry.k8s.io", "docker.io")},
        "/root/kubeadm.yaml": yaml.safe_dump_all(documents),
        "/root/network.yaml": Path(kubeadm.__file__).with_name("pod_network.yml").read_text(),
    }
    return [
        _START,
        *downloads,
        "wait",
        *(f"printf %s {shlex.quote(text)} | install -D /dev/stdin {path}" for path, text in files.items()),
        "systemctl -q enable kubelet containerd",
        "systemctl start containerd",
        kubeadm_steps.HOLD_SLICE,
    ]


def build(control_plane, *workers, ssh_options=None):
    """`ssh_options` has more options of ssh, by host."""

    def run(host, *lines):
        command = remote.ssh_command(host, "sudo", "sh", "-eus")
        place = command.index("ssh") + 1
        command[place:place] = (ssh_options or {}).get(host, [])
        lab.run(*command, input="\n".join(lines) + "\n", timeout=400)

    def prepare(host):
        init = ["kubeadm init --config=/root/kubeadm.yaml", _OLDER_COREFILE, f"{_KUBECTL} create -f /root/network.yaml"]
        run(host, *_install(host, host == control_plane), *(init if host == control_plane else []))

    def join(host):
        document = kubeadm_steps.join_configuration(f"{lab.host(control_plane).address}:6443")
        run(host, f"echo {shlex.quote(json.dumps(document))} >/root/join.yaml", "kubeadm join --config=/root/join.yaml")

    with ThreadPoolExecutor() as pool:
        list(pool.map(prepare, [control_plane, *workers]))
        list(pool.map(join, workers))
    addons = ("daemonset/kube-proxy", "daemonset/pod-network", "deployment/coredns")
    run(
        control_plane,
        f"{_KUBECTL} wait --for=condition=Ready --timeout=200s node {control_plane} {' '.join(workers)}",
        f"{_KUBECTL} rollout status --timeout=200s {' '.join(addons)}",
        "install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config",
    )
