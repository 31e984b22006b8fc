---
argument_specs:
  main:
    short_description: Run kube-scheduler
    description:
      - On an empty host it follows the role C(boatyard.kube.apiserver).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the schedulers of an inventory with other group names
        hosts: masters
        become: true
        vars:
          kube_control_plane_hosts: "{{ groups.masters }}"
        roles: [boatyard.kube.scheduler]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      scheduler_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      scheduler_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      scheduler_feature_gates:
        description: Feature gates, laid over C(kube_feature_gates).
        type: raw
      scheduler_kubeconfig:
        description: How it reaches the API, laid over C(kube_kubeconfig). A mapping.
        type: raw
        options:
          server:
            description: The API server's URL.
            type: str
          ca_file:
            description: The CA certificates that the API server is verified with.
            type: str
          cert_file:
            description: The client certificate.
            type: str
          key_file:
            description: The client certificate's key.
            type: str
      scheduler_enabled:
        description: False stops and removes it. A boolean.
        type: raw
        default: true
      scheduler_bind_address:
        description: Where its health and metrics listen, in place of C(kube_metrics_address).
        type: str
      scheduler_leader_elect:
        description: Let only one control plane's copy act at a time. A boolean.
        type: raw
        default: true
      scheduler_tls_cert_file:
        description: A serving certificate to use in place of the issued one.
        type: str
      scheduler_tls_key_file:
        description: The key of that serving certificate.
        type: str
      scheduler_secure_port:
        description: The port of its health and metrics endpoints. A whole number.
        type: raw
        default: 10259
      scheduler_authentication_kubeconfig:
        description: For checking who calls those endpoints. By default its own.
        type: str
      scheduler_authorization_kubeconfig:
        description: For checking their rights. By default its own.
        type: str
      scheduler_config:
        description: 'A KubeSchedulerConfiguration: a mapping, YAML text, or a file on the controller.'
        type: raw
