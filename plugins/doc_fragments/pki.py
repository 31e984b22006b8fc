from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
requirements:
  - cryptography 3.4 or newer, on the host
options:
  directory:
    description: The folder of the certificates and keys.
    type: path
    default: /etc/kubernetes/pki
"""

    CERTIFICATES = """
options:
  certificates:
    description: What each certificate must be.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: Its path in O(directory), without C(.crt) or C(.key).
        type: str
        required: true
      common_name:
        description: The subject's CN, which Kubernetes takes as the user.
        type: str
        required: true
      organizations:
        description: The subject's O, which Kubernetes takes as the groups.
        type: list
        elements: str
        default: []
      usages:
        description: What it may be used as.
        type: list
        elements: str
        choices: [server, client]
        required: true
      sans:
        description: DNS names and IP addresses.
        type: list
        elements: str
        default: []
      issuer:
        description: The CA, as its path in O(directory) without C(.crt).
        type: str
        default: ca
      owner:
        description: The key's owner, as C(user) or C(user:group). By default whoever runs the module.
        type: str
        default: ""
      algorithm:
        description: The key's type.
        type: str
        choices: [ecdsa-p256, rsa-2048, rsa-3072, rsa-4096]
        default: ecdsa-p256
      days:
        description: Its lifetime. It never outlives its CA.
        type: int
        default: 365
"""
