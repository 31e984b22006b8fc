from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  kubeconfig_directory:
    description: The folder that holds the kubeconfigs (C(*.conf)), such as C(admin.conf).
    type: path
    default: /etc/kubernetes
  kubelet_directory:
    description: The folder in which the kubelet keeps its own certificates, which is its C(--cert-dir).
    type: path
    default: /var/lib/kubelet/pki
"""
