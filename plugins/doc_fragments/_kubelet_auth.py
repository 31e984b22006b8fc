from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  client_ca_configmap:
    description: The ConfigMap that holds the client CA. It takes precedence over every other source.
    type: dict
    suboptions:
      namespace:
        description: The namespace that the ConfigMap is in.
        type: str
        default: kube-system
      name:
        description: The name of the ConfigMap, such as V(extension-apiserver-authentication).
        type: str
        required: true
      key:
        description: The key in the ConfigMap whose value is the CA certificates in PEM.
        type: str
        default: client-ca-file
  exclude_fingerprints:
    description: The SHA-256 fingerprints, with or without colons, of CAs in the source that are not to be trusted.
    type: list
    elements: str
    default: []
"""

    LOCAL = """
options:
  context:
    description: The context to use from the kubeconfig. By default its current context is used.
    type: str
  client_ca_file:
    description:
      - A PEM file on the host that holds the client CA. It is used when O(client_ca_configmap) is not set.
      - If neither this nor O(client_ca_data) is set, the kubeconfig's C(certificate-authority) is used.
    type: path
  client_ca_data:
    description:
      - The client CA as PEM text, plain or in base64. It is used when neither a ConfigMap nor a file is set.
      - By default the kubeconfig's C(certificate-authority-data) is used.
    type: str
"""
