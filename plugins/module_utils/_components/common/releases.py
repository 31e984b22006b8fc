"""Which release files a host needs, and where their makers publish them."""

from __future__ import annotations

from collections.abc import Mapping

from ..._base import paths
from ..._base.errors import InvalidInput
from ..._base.versions import Version, version
from ..._host.artifacts import Artifact, Downloads
from .context import HostContext

CNI_PLUGINS = ["bridge", "host-local", "loopback", "portmap", "bandwidth", "firewall", "tuning"]

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}
# Each Kubernetes series, and those up to the next entry, gets these versions of etcd, the sandbox image and CoreDNS.
_COMPANIONS = {
    (1, 31): ("3.5.33", "3.10.1", "1.14.2"),
    (1, 35): ("3.6.14", "3.10.1", "1.14.2"),
    (1, 36): ("3.6.14", "3.10.2", "1.14.2"),
    (1, 37): ("3.7.0", "3.10.2", "1.14.6"),
}
# An upgrade keeps an etcd and a CoreDNS from these versions on. A new default alone must not migrate etcd's data,
# or need an image that an air gap lacks.
_KEPT_BY_UPGRADE = {(1, 31): ("3.5.33", "1.12.1"), (1, 35): ("3.6.14", "1.12.4"), (1, 36): ("3.6.14", "1.14.2")}
# The keys are program, version and architecture. Other releases are checked with the upstream checksum file.
_PINNED = {
    "kubelet 1.34.11 amd64": "4777a226b2ba3c1d656254bcf3f7ad471bf210042f361094216e51ab4fa9b4b6",
    "kubelet 1.34.11 arm64": "f12879879481e9af46317c2c82a6dba7d59df78ed095e44e0399643df1c4c8ba",
    "kubectl 1.34.11 amd64": "8efbb9435132a190920eb65a47a8c1ecf755ad85ab57a600c9bedbab460bb7a8",
    "kubectl 1.34.11 arm64": "5b045a4712674c88a56fd98eef4285689738b7fbe8735e1b9ee3509521af5cb4",
    "kubelet 1.35.8 amd64": "6971b9f95e54dbed67a2271abe6e78f8cc2894494649f3cf39e4b25a82dca923",
    "kubelet 1.35.8 arm64": "7744f84c49df6dff7d0a0471f9acef31568c02459659de83aa279cf3a04b1714",
    "kubectl 1.35.8 amd64": "874d5e72dbb819f43cff16bcd1e4f8bac5b7f2361fe1e55049b0a6c676fb0cbf",
    "kubectl 1.35.8 arm64": "cc749967b62f4422260bc9c0aa7a7c55f45175ae38cb8d95767b5d2b7e04c1fd",
    "kubelet 1.36.4 amd64": "cf2562db46c48ab84cc3791540778ee7fb1a0a008529adbb434723dd02ed8b4b",
    "kubelet 1.36.4 arm64": "fd53ea3fcbd077844f50a3c67e9b52f62972a563674956bab0c0f4fb7ea37d50",
    "kubectl 1.36.4 amd64": "8b8f088da2dab964f853b38464033b1be15ede2839eca751482357c45abdd05a",
    "kubectl 1.36.4 arm64": "0ecf44450ee6063bf19dd166a103ee6df4a9034455c2abce626e6eea657d73fb",
    "etcd 3.6.14 amd64": "ffe840ff9295808e88cce2794a18a5ac87f12a5203c8314d0bf6aa119b41bac5",
    "etcd 3.6.14 arm64": "fa1b80565ee6fc2df1ae6f57a508b221f3ecc7d591c317c581cd8281b0842b3e",
    "etcd 3.5.33 amd64": "5025b5b24d81a9616b6e284ccd439b9a3df055ef8fdcdc142af3ec8f6a3b3c95",
    "etcd 3.5.33 arm64": "0764c5c0acef155f4bfa0487791cc5776adef66315bf16ec0653883bfd463a90",
    "containerd 2.3.4 amd64": "1d0eccd52471ab75e8d4645b538f73dc635f905cd2be776366eb1036a0089595",
    "containerd 2.3.4 arm64": "ad21f456a69bca9c183a8bde892a7576d5d09ae88b3e376a47bde4a886037ab3",
    "runc 1.4.3 amd64": "f6ae8efc0fa40079e1475e97cbe9d1bd3f106a28d6af78a11d9f1bd565515e60",
    "runc 1.4.3 arm64": "633301e2e32f8a5ad54031aab4901eb00308bec677dd15faa2751e8f9dab5ca4",
    "crictl 1.34.0 amd64": "a8ff2a3edb37a98daf3aba7c3b284fe0aa5bff24166d896ab9ef64c8913c9f51",
    "crictl 1.34.0 arm64": "c31d252e203df5f4cf37f314bd3092eb79087e791631c1e607087c74b6d0423f",
    "crictl 1.35.0 amd64": "2e141e5b22cb189c40365a11807d69b76b9b3caced89fac2f4ec879408ce2177",
    "crictl 1.35.0 arm64": "519071de89b64c43e2a1661bb5489c6c3fd5e9e5fcef75e50e542b0c891f1118",
    "crictl 1.36.0 amd64": "83855e114566a8a8c44c548d515670f51de3a5e1da8b2effb59870e2f10c25a3",
    "crictl 1.36.0 arm64": "68328594ccf780a80ae2b092d9f6ce484eec7cf540c275242e8fd954bfd95332",
    "bridge 1.9.1 amd64": "b98f74a0f8522f0a83867178729c1aa70f2158f90c45a2ca8fa791db1c76b303",
    "bridge 1.9.1 arm64": "56171987d3947707c3563db2f4001bccaf50fd63468611b9f3cbecb1375ee7ec",
}


def etcd_version(context: HostContext) -> Version:
    return context.settings.etcd.version or default_etcd(context.settings.kube.version)


def default_etcd(kube: Version) -> Version:
    return version(_companions(kube)[0])


def oldest_etcd_after_upgrade(kube: Version) -> str:
    return _for_series(_KEPT_BY_UPGRADE, kube)[0]


def oldest_coredns_after_upgrade(kube: Version) -> str:
    return _for_series(_KEPT_BY_UPGRADE, kube)[1]


def coredns_version(context: HostContext) -> Version:
    return context.settings.addons.coredns_version or version(_companions(context.settings.kube.version)[2])


def sandbox_image(context: HostContext) -> str:
    return (
        context.settings.containerd.sandbox_image
        or f"{context.settings.kube.image_registry}/pause:{_companions(context.settings.kube.version)[1]}"
    )


def coredns_image(context: HostContext) -> str:
    addons, registry = context.settings.addons, context.settings.kube.image_registry
    return addons.coredns_image or f"{registry}/coredns/coredns:v{coredns_version(context)}"


def kubernetes(context: HostContext, program: str) -> Artifact:
    release = context.settings.kubelet_version if program == "kubelet" else context.settings.kube.version
    source = kubernetes_source(release, context.facts.machine, program)
    return _artifact(context, "kubernetes", release, source, f"{source}.sha256", [program])


def kubernetes_source(release: Version, machine: str, program: str) -> str:
    return f"dl.k8s.io/release/v{release}/bin/linux/{_ARCHITECTURES.get(machine, machine)}/{program}"


def etcd(context: HostContext) -> Artifact:
    release = etcd_version(context)
    base = _github("etcd-io/etcd", release)
    source = f"{base}/etcd-v{release}-linux-{_architecture(context)}.tar.gz"
    return _artifact(context, "etcd", release, source, f"{base}/SHA256SUMS", ["etcd", "etcdctl", "etcdutl"])


def containerd(context: HostContext) -> Artifact:
    release = context.settings.containerd.version
    # This is the static build, since the other needs a newer glibc than RHEL 9 has.
    source = (
        f"{_github('containerd/containerd', release)}/containerd-static-{release}-linux-{_architecture(context)}.tar.gz"
    )
    programs = ["containerd", "containerd-shim-runc-v2", "ctr"]
    return _artifact(context, "containerd", release, source, f"{source}.sha256sum", programs)


def runc(context: HostContext) -> Artifact:
    release = context.settings.containerd.runc_version
    base = _github("opencontainers/runc", release)
    return _artifact(
        context, "runc", release, f"{base}/runc.{_architecture(context)}", f"{base}/runc.sha256sum", ["runc"]
    )


def crictl(context: HostContext) -> Artifact:
    kube = context.settings.kube.version
    release = context.settings.containerd.crictl_version or version(f"{kube.major}.{kube.minor}.0")
    source = f"{_github('kubernetes-sigs/cri-tools', release)}/crictl-v{release}-linux-{_architecture(context)}.tar.gz"
    return _artifact(context, "crictl", release, source, f"{source}.sha256", ["crictl"])


def cni(context: HostContext) -> Artifact:
    release = context.settings.network.cni_version
    source = (
        f"{_github('containernetworking/plugins', release)}/cni-plugins-linux-{_architecture(context)}-v{release}.tgz"
    )
    return _artifact(context, "cni", release, source, f"{source}.sha256", CNI_PLUGINS)


def flannel(context: HostContext) -> tuple[Artifact, Artifact]:
    """Returns the daemon and its CNI plugin. No checksum file is relied on for either, so the user gives the sums."""
    options, architecture = context.settings.network, _architecture(context)
    daemon = f"{_github('flannel-io/flannel', options.flannel_version)}/flanneld-{architecture}"
    plugin = f"{_github('flannel-io/cni-plugin', options.flannel_cni_version)}/flannel-{architecture}"
    found = (
        _artifact(context, "flannel", options.flannel_version, daemon, "", ["flanneld"]),
        _artifact(context, "flannel-cni", options.flannel_cni_version, plugin, "", ["flannel"]),
    )
    if unknown := [artifact.source for artifact in found if not artifact.sha256]:
        raise InvalidInput(f"kube_artifact_checksums: flannel needs the SHA-256 of {' and of '.join(unknown)}")
    return found


def cfssl(context: HostContext) -> Artifact:
    release = context.settings.cfssl.version
    base = _github("cloudflare/cfssl", release)
    source = f"{base}/multirootca_{release}_linux_{_architecture(context)}"
    return _artifact(context, "cfssl", release, source, f"{base}/cfssl_{release}_checksums.txt", ["multirootca"])


def helm(context: HostContext) -> Artifact:
    release = context.settings.addons.helm_version
    source = f"get.helm.sh/helm-v{release}-linux-{_architecture(context)}.tar.gz"
    return _artifact(context, "helm", release, source, f"{source}.sha256sum", ["helm"])


def downloads(context: HostContext, *artifacts: Artifact) -> Downloads:
    kube = context.settings.kube
    return Downloads(
        list(artifacts), kube.artifact_mirror, context.proxy_environment(), bool(kube.artifact_dir), context.uploads
    )


def _artifact(
    context: HostContext, part: str, release: Version, source: str, checksums: str, programs: list[str]
) -> Artifact:
    given = context.settings.kube.artifact_checksums
    pinned = _PINNED.get(f"{programs[0]} {release} {_architecture(context)}", "")
    sha256 = given.get(source) or given.get(f"https://{source}") or pinned
    return Artifact(source, checksums, sha256, f"{paths.RELEASES}/{part}/{release}", programs)


def _github(repository: str, release: Version) -> str:
    return f"github.com/{repository}/releases/download/v{release}"


def _architecture(context: HostContext) -> str:
    if context.facts.machine not in _ARCHITECTURES:
        raise InvalidInput(f"the architecture {context.facts.machine} is neither amd64 nor arm64")
    return _ARCHITECTURES[context.facts.machine]


def _companions(kube: Version) -> tuple[str, ...]:
    return _for_series(_COMPANIONS, kube)


def _for_series(table: Mapping[tuple[int, int], tuple[str, ...]], kube: Version) -> tuple[str, ...]:
    return table[max(series for series in table if series <= kube.series)]
