from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  kubeconfig_directory:
    description: The folder of the kubeconfigs, C(*.conf).
    type: path
    default: /etc/kubernetes
  kubelet_directory:
    description: The kubelet's C(--cert-dir).
    type: path
    default: /var/lib/kubelet/pki
"""
