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
        description: Its lifetime, which may be a fraction; V(0) leaves it to the signer. It never outlives its CA.
        type: float
        default: 365
"""

    SOURCES = """
options:
  algorithm:
    description: The type of the keys of new CAs.
    type: str
    choices: [ecdsa-p256, rsa-2048, rsa-3072, rsa-4096]
    default: ecdsa-p256
  days:
    description: The lifetime of new CAs.
    type: int
    default: 3650
  owners:
    description: The owner of each file, as C(user), or as C(user:group) to let that group read it too.
    type: dict
    default: {}
  supplied:
    description:
      - Certificates in PEM to use in place of new CAs, under the names V(ca), V(etcd/ca) and V(front-proxy-ca).
      - An intermediate may come with the certificates of its issuers. They are logged, so put no key here.
    type: dict
    default: {}
  supplied_keys:
    description: Their keys in PEM, and under V(sa) the key of service-account tokens.
    type: dict
    default: {}
"""

    CFSSL = """
options:
  cfssl:
    description: A cfssl server that holds CAs whose keys are not on this host.
    type: dict
    suboptions:
      url:
        description: Its https URL.
        type: str
        required: true
      ca_cert:
        description: The CA of its TLS certificate, in PEM. By default the system's.
        type: str
        default: ""
      labels:
        description: Its label for each CA that it holds.
        type: dict
        default: {ca: kubernetes, etcd/ca: etcd, front-proxy-ca: front_proxy}
      profiles:
        description: Its profiles for V(server), V(client) and V(peer), if they have other names.
        type: dict
        default: {}
  cfssl_token:
    description: Its API token.
    type: str
"""
