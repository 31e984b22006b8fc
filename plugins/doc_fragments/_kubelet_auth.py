from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  client_ca_configmap:
    description: The ConfigMap that holds the client CA. It goes before every other source.
    type: dict
    suboptions:
      namespace:
        description: Its namespace.
        type: str
        default: kube-system
      name:
        description: Its name.
        type: str
        required: true
      key:
        description: The key with the PEM certificates.
        type: str
        default: client-ca-file
  exclude_fingerprints:
    description: SHA-256 fingerprints of CAs to leave out, with or without colons.
    type: list
    elements: str
    default: []
"""

    LOCAL = """
options:
  context:
    description: The kubeconfig's context, in place of its current one.
    type: str
  client_ca_file:
    description:
      - A PEM file on the host, used when there is no ConfigMap.
      - Without it and O(client_ca_data), the kubeconfig's C(certificate-authority).
    type: path
  client_ca_data:
    description:
      - PEM text, plain or in base64, used when there is neither a ConfigMap nor a file.
      - By default the kubeconfig's C(certificate-authority-data).
    type: str
"""
