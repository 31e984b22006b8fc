"""Reads the conditions of the 65 scored checks of the CIS benchmark 1.12 off a running host.

They are taken from processes and files, not from the collection's plans. Our units stand for the static pod manifests.
"""

import json

from .cluster import sudo

SCORED = 65
_UNITS, _KUBERNETES = "/etc/systemd/system", "/etc/kubernetes"
_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "kubelet", "kube-proxy")


class _Host:
    def __init__(self, name):
        self.name, self.flags = name, {}
        for line in sudo(name, "ps", "-ww", "-e", "-o", "args=").splitlines():
            program, *args = line.split()
            if program.rpartition("/")[2] in _PROGRAMS:
                self.flags[program.rpartition("/")[2]] = dict(arg[2:].partition("=")[::2] for arg in args)
        folders = [_UNITS, _KUBERNETES, *filter(None, [self.flags.get("etcd", {}).get("data-dir")])]
        listed = sudo(name, "find", *folders, "-printf", "%m %u:%g %p\\n").splitlines()
        self.files = {path: (int(mode, 8), owner) for mode, owner, path in (line.split(" ", 2) for line in listed)}

    def document(self, path):
        return json.loads(sudo(self.name, "cat", path))

    def private(self, mode_check, owner_check, *paths):
        return {
            mode_check: all(not self.files[path][0] & ~0o600 for path in paths),
            owner_check: all(self.files[path][1] == "root:root" for path in paths),
        }


def results(name):
    """Returns whether each check holds that applies to the host."""
    host = _Host(name)
    parts = {"kube-apiserver": _control_plane, "etcd": _etcd, "kubelet": _node}
    return {
        check: held for program, part in parts.items() if program in host.flags for check, held in part(host).items()
    }


def failed(name):
    return {check for check, held in results(name).items() if not held}


def _control_plane(host):
    api, manager, scheduler = (host.flags[program] for program in _PROGRAMS[:3])
    on, off = (api.get(f"{state}-admission-plugins", "").split(",") for state in ("enable", "disable"))
    if "authorization-config" in api:
        modes = [entry["type"] for entry in host.document(api["authorization-config"])["authorizers"]]
    else:
        modes = api["authorization-mode"].split(",")
    pki = [owner for path, (_, owner) in host.files.items() if path.startswith(f"{_KUBERNETES}/pki")]
    return {
        **host.private("1.1.1", "1.1.2", f"{_UNITS}/kube-apiserver.service"),
        **host.private("1.1.3", "1.1.4", f"{_UNITS}/kube-controller-manager.service"),
        **host.private("1.1.5", "1.1.6", f"{_UNITS}/kube-scheduler.service"),
        **host.private("1.1.13", "1.1.14", f"{_KUBERNETES}/admin.conf", f"{_KUBERNETES}/super-admin.conf"),
        **host.private("1.1.15", "1.1.16", f"{_KUBERNETES}/scheduler.conf"),
        **host.private("1.1.17", "1.1.18", f"{_KUBERNETES}/controller-manager.conf"),
        "1.1.19": set(pki) == {"root:root"},
        "1.2.2": "token-auth-file" not in api,
        "1.2.4": {"kubelet-client-certificate", "kubelet-client-key"} <= api.keys(),
        "1.2.5": "kubelet-certificate-authority" in api,
        "1.2.6": "AlwaysAllow" not in modes,
        "1.2.7": "Node" in modes,
        "1.2.8": "RBAC" in modes,
        "1.2.10": "AlwaysAdmit" not in on,
        "1.2.12": "ServiceAccount" not in off,
        "1.2.13": "NamespaceLifecycle" not in off,
        "1.2.14": "NodeRestriction" in on,
        "1.2.15": api.get("profiling") == "false",
        "1.2.16": api.get("audit-log-path", "").startswith("/"),
        "1.2.17": int(api.get("audit-log-maxage", 0)) >= 30,
        "1.2.18": int(api.get("audit-log-maxbackup", 0)) >= 10,
        "1.2.19": int(api.get("audit-log-maxsize", 0)) >= 100,
        "1.2.21": api.get("service-account-lookup", "true") == "true",
        "1.2.22": "service-account-key-file" in api,
        "1.2.23": {"etcd-certfile", "etcd-keyfile"} <= api.keys(),
        "1.2.24": {"tls-cert-file", "tls-private-key-file"} <= api.keys(),
        "1.2.25": "client-ca-file" in api,
        "1.2.26": "etcd-cafile" in api,
        "1.2.30": api.get("service-account-extend-token-expiration") == "false",
        "1.3.2": manager.get("profiling") == "false",
        "1.3.3": manager.get("use-service-account-credentials") == "true",
        "1.3.4": "service-account-private-key-file" in manager,
        "1.3.5": "root-ca-file" in manager,
        "1.3.6": "RotateKubeletServerCertificate=false" not in manager.get("feature-gates", ""),
        "1.3.7": manager.get("bind-address") == "127.0.0.1",
        # With a configuration file, the scheduler ignores the flag.
        "1.4.1": scheduler.get("profiling") == "false"
        and ("config" not in scheduler or host.document(scheduler["config"]).get("enableProfiling") is False),
        "1.4.2": scheduler.get("bind-address") == "127.0.0.1",
    }


def _etcd(host):
    flags = host.flags["etcd"]
    mode, owner = host.files[flags["data-dir"]]
    return {
        **host.private("1.1.7", "1.1.8", f"{_UNITS}/etcd.service"),
        "1.1.11": not mode & ~0o700,
        "1.1.12": owner == "etcd:etcd",
        "2.1": {"cert-file", "key-file"} <= flags.keys(),
        "2.2": flags.get("client-cert-auth") == "true",
        "2.3": flags.get("auto-tls", "false") == "false",
        "2.4": {"peer-cert-file", "peer-key-file"} <= flags.keys(),
        "2.5": flags.get("peer-client-cert-auth") == "true",
        "2.6": flags.get("peer-auto-tls", "false") == "false",
    }


def _node(host):
    flags = host.flags["kubelet"]
    config = host.document(flags["config"])

    def setting(flag, value):
        return flags.get(flag, str(value)).lower()

    return {
        **host.private("4.1.1", "4.1.2", f"{_UNITS}/kubelet.service"),
        **host.private("4.1.5", "4.1.6", flags["kubeconfig"]),
        **host.private("4.1.9", "4.1.10", flags["config"]),
        "4.2.1": setting("anonymous-auth", config["authentication"]["anonymous"]["enabled"]) == "false",
        "4.2.2": setting("authorization-mode", config["authorization"]["mode"]) != "alwaysallow",
        "4.2.3": bool(setting("client-ca-file", config["authentication"]["x509"].get("clientCAFile", ""))),
        "4.2.6": setting("make-iptables-util-chains", config.get("makeIPTablesUtilChains", True)) == "true",
        "4.2.10": setting("rotate-certificates", config.get("rotateCertificates", True)) == "true",
        "4.3.1": host.flags["kube-proxy"].get("metrics-bind-address", "127.0.0.1").startswith("127.0.0.1"),
    }
