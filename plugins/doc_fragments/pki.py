from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
requirements:
  - cryptography 3.4 or newer, on the host
options:
  directory:
    description: The folder on the host that holds the certificates and keys.
    type: path
    default: /etc/kubernetes/pki
"""

    FOLDERS = """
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

    CERTIFICATES = """
options:
  certificates:
    description: The wanted certificates. Give the same list when requesting, signing and installing them.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The path of the certificate and its key in O(directory), without C(.crt) or C(.key).
        type: str
        required: true
      common_name:
        description: The subject's common name (CN), which Kubernetes takes as the user's name.
        type: str
        required: true
      organizations:
        description: The subject's organizations (O), which Kubernetes takes as the user's groups.
        type: list
        elements: str
        default: []
      usages:
        description: Whether the certificate authenticates a TLS server, a TLS client, or both.
        type: list
        elements: str
        choices: [server, client]
        required: true
      sans:
        description: The subject alternative names, which are the DNS names and IP addresses that it is valid for.
        type: list
        elements: str
        default: []
      issuer:
        description: The CA that signs the certificate, given as its path in O(directory) without C(.crt).
        type: str
        default: ca
      owner:
        description: The owner of the key's file, as C(user) or C(user:group). By default it is the module's user.
        type: str
        default: ""
      algorithm:
        description: The algorithm and size of the private key. A key of another type is replaced.
        type: str
        choices: [ecdsa-p256, rsa-2048, rsa-3072, rsa-4096]
        default: ecdsa-p256
      days:
        description:
          - The certificate's lifetime in days, which may be a fraction. With V(0) the signer decides.
          - A certificate never outlives its CA.
        type: float
        default: 365
"""

    SOURCES = """
options:
  algorithm:
    description: The algorithm and size of the keys of new CAs.
    type: str
    choices: [ecdsa-p256, rsa-2048, rsa-3072, rsa-4096]
    default: ecdsa-p256
  days:
    description: The lifetime of new CAs, in days.
    type: int
    default: 3650
  owners:
    description:
      - The owner of each file, by its path in O(directory).
      - Give C(user), or C(user:group) to let that group read the file too.
    type: dict
    default: {}
  supplied:
    description:
      - Certificates in PEM to use in place of new CAs, under the names V(ca), V(etcd/ca) and V(front-proxy-ca).
      - An intermediate may come with the certificates of its issuers. They are logged, so put no key here.
    type: dict
    default: {}
  supplied_keys:
    description:
      - The private keys of the CAs in O(supplied), in PEM and under the same names.
      - The name V(sa) supplies the key that signs service-account tokens.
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
        description: The URL of the server, which must use HTTPS.
        type: str
        required: true
      ca_cert:
        description: The CA that verifies the server's TLS certificate, in PEM. By default the system's CAs are used.
        type: str
        default: ""
      labels:
        description: The server's label for each CA that it holds, by the CA's name.
        type: dict
        default: {ca: kubernetes, etcd/ca: etcd, front-proxy-ca: front_proxy}
      profiles:
        description: The server's names for the signing profiles V(server), V(client) and V(peer), where they differ.
        type: dict
        default: {}
  cfssl_token:
    description: The key that authenticates requests to the O(cfssl) server (its C(auth_key)), in hexadecimal.
    type: str
"""
