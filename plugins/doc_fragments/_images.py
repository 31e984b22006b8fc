"""Documentation of the option families in module_utils/_images/options.py. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    STORE = r"""
options:
  base_path:
    description:
      - The folder of the store, on the host that the task runs on. It is created if it is absent.
      - On the controller, a relative path starts at the folder in which Ansible was started.
    type: str
    required: true
  storage:
    description: The kind of store. The default is a folder.
    type: dict
    suboptions:
      target:
        description: V(FILE), in any case, for a folder.
        type: str
        default: FILE
"""

    REGISTRY = r"""
options:
  registries:
    description:
      - How to reach registries. One that is not listed is reached over HTTPS and verified with the system's CAs.
      - Proxies come from E(HTTPS_PROXY), E(HTTP_PROXY) and E(NO_PROXY).
    type: list
    elements: dict
    default: []
    suboptions:
      host:
        description: The registry as image names spell it, with its port if they have one.
        type: str
        required: true
      plain_http:
        description: Use HTTP without TLS.
        type: bool
        default: false
      ca_cert:
        description: CA certificates to trust beside the system's, as PEM text or a path on the task's host.
        type: str
      validate_certs:
        description: Verify the registry's certificate.
        type: bool
        default: true
      username:
        description: The login to try first, before those of pull secrets.
        type: str
      password:
        description: The password or access token of O(registries[].username).
        type: str
      mirror:
        description:
          - A registry to ask first, as C([https://]host[:port][/prefix]). Images keep their own names in the store.
          - Its TLS settings and its login come from its own entry in this list.
          - The origin is contacted only for what the mirror does not serve.
        type: str
"""

    KUBERNETES = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig, as a path, several paths joined by colons, its text, or a dictionary.
      - The default is E(K8S_AUTH_KUBECONFIG), then E(KUBECONFIG), then C(~/.kube/config).
      - The default is not read if O(host) comes with a login.
    type: raw
  context:
    description: The kubeconfig's context to use instead of its current one.
    type: str
  host:
    description: The URL of the API server.
    type: str
  api_key:
    description: A bearer token for the API server.
    type: str
  username:
    description: The user for HTTP basic authentication with the API server.
    type: str
  password:
    description: The password of O(username).
    type: str
  validate_certs:
    description: Verify the API server's certificate. It is verified unless this or the kubeconfig says otherwise.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the CA certificate of the API server.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate for the API server.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the key of O(client_cert).
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of an HTTP proxy to the API server.
    type: str
  no_proxy:
    description: Hosts, domains and networks, divided by commas, for which O(proxy) is not used.
    type: str
  proxy_headers:
    description: Headers for O(proxy).
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the Proxy-Authorization header.
        type: str
      basic_auth:
        description: C(user:password) for the Authorization header.
        type: str
      user_agent:
        description: The User-Agent header.
        type: str
  persist_config:
    description: Write tokens that an authentication provider renews back to the kubeconfig file.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as.
    type: list
    elements: str
notes:
  - Each Kubernetes option falls back to the environment variable C(K8S_AUTH_) plus its name or alias in capitals, as in
    the kubernetes.core collection. Paths and variables are those of the host that the task runs on.
"""
