---
argument_specs:
  main:
    short_description: Run kube-apiserver
    description:
      - Also writes the admin kubeconfig. On an empty host it follows the role C(boatyard.kube.etcd).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the API servers, and save the admin kubeconfig
        hosts: kube_control_plane
        become: true
        vars:
          kube_admin_kubeconfig: ~/admin.conf
        roles: [boatyard.kube.apiserver]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      apiserver_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      apiserver_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      apiserver_feature_gates:
        description: Feature gates, laid over C(kube_feature_gates).
        type: raw
      apiserver_advertise_address:
        description: The address that others use. By default the node's.
        type: str
      apiserver_bind_address:
        description: The address to listen on.
        type: str
        default: 0.0.0.0
      apiserver_secure_port:
        description: The port to listen on. A whole number.
        type: raw
        default: 6443
      apiserver_extra_sans:
        description: More names and addresses for its certificate.
        type: list
        elements: str
      apiserver_allow_privileged:
        description: Allow privileged containers, which most CNI and CSI drivers need. A boolean.
        type: raw
        default: true
      apiserver_api_audiences:
        description: The audiences that tokens must have. By default the issuer.
        type: list
        elements: str
      apiserver_authorization_mode:
        description: The authorizers, in order. Any of V(Node), V(RBAC), V(Webhook), V(ABAC), V(AlwaysAllow), V(AlwaysDeny).
        type: raw
        default:
          - Node
          - RBAC
      apiserver_audit_policy:
        description: 'An audit Policy: a mapping, YAML text, or a file on the controller. By default changes and
          people''s reads are logged.'
        type: raw
      apiserver_authentication_config:
        description: 'An AuthenticationConfiguration, as for OIDC: a mapping, YAML text, or a file on the controller.'
        type: raw
      apiserver_authorization_config:
        description: 'An AuthorizationConfiguration, in place of O(apiserver_authorization_mode): a mapping, YAML
          text, or a file on the controller.'
        type: raw
      apiserver_admission_config:
        description: 'An AdmissionConfiguration, whose plugins are turned on: a mapping, YAML text, or a file on
          the controller.'
        type: raw
      apiserver_authorization_policy:
        description: The policies of the ABAC authorizer. A list of mappings.
        type: raw
      apiserver_webhook_config:
        description: The kubeconfig of the Webhook authorizer.
        type: str
      apiserver_token_auth_file:
        description: A file of static tokens.
        type: str
      apiserver_enable_admission_plugins:
        description: Plugins to add to the default ones and NodeRestriction.
        type: list
        elements: str
      apiserver_disable_admission_plugins:
        description: Admission plugins to turn off.
        type: list
        elements: str
      apiserver_runtime_config:
        description: API groups to turn on or off.
        type: raw
      apiserver_preferred_address_types:
        description: Which of a node's addresses reaches its kubelet. Any of V(InternalIP), V(ExternalIP), V(Hostname),
          V(InternalDNS), V(ExternalDNS).
        type: raw
        default:
          - InternalIP
          - ExternalIP
          - Hostname
      apiserver_etcd_servers:
        description: An etcd of your own. Then the playbooks run none.
        type: list
        elements: str
      apiserver_etcd_ca_file:
        description: The CA that etcd is verified with.
        type: str
        default: /etc/kubernetes/pki/etcd/ca.crt
      apiserver_etcd_cert_file:
        description: The client certificate for etcd.
        type: str
        default: /etc/kubernetes/pki/apiserver-etcd-client.crt
      apiserver_etcd_key_file:
        description: Its key.
        type: str
        default: /etc/kubernetes/pki/apiserver-etcd-client.key
      apiserver_client_ca_file:
        description: The CAs of client certificates.
        type: str
        default: /etc/kubernetes/pki/ca.crt
      apiserver_tls_cert_file:
        description: The serving certificate.
        type: str
        default: /etc/kubernetes/pki/apiserver.crt
      apiserver_tls_key_file:
        description: Its key.
        type: str
        default: /etc/kubernetes/pki/apiserver.key
      apiserver_kubelet_client_ca_file:
        description: The CA that kubelets are verified with.
        type: str
        default: /etc/kubernetes/pki/ca.crt
      apiserver_kubelet_client_cert_file:
        description: The client certificate for kubelets.
        type: str
        default: /etc/kubernetes/pki/apiserver-kubelet-client.crt
      apiserver_kubelet_client_key_file:
        description: Its key.
        type: str
        default: /etc/kubernetes/pki/apiserver-kubelet-client.key
      apiserver_proxy_client_cert_file:
        description: The client certificate for aggregated API servers.
        type: str
        default: /etc/kubernetes/pki/front-proxy-client.crt
      apiserver_proxy_client_key_file:
        description: Its key.
        type: str
        default: /etc/kubernetes/pki/front-proxy-client.key
      apiserver_service_account_issuer:
        description: The issuer of tokens. By default the API's URL inside the cluster.
        type: str
      apiserver_service_account_key_file:
        description: The keys that tokens are verified with.
        type: str
        default: /etc/kubernetes/pki/sa.pub
      apiserver_service_account_signing_key_file:
        description: The key that signs tokens.
        type: str
        default: /etc/kubernetes/pki/sa.key
