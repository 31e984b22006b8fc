"""Variables that several tests share."""

_FLANNEL_FILES = [
    f"github.com/flannel-io/{repository}/releases/download/v{release}/{program}-{architecture}"
    for repository, program, default in (("flannel", "flanneld", "0.28.9"), ("cni-plugin", "flannel", "1.7.1-flannel1"))
    for release in (default, "9.9.9")
    for architecture in ("amd64", "arm64")
]
# Nothing is downloaded with these sums.
FLANNEL = {"kube_network": "flannel", "kube_artifact_checksums": dict.fromkeys(_FLANNEL_FILES, "0" * 64)}
