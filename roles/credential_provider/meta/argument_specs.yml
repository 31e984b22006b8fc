---
argument_specs:
  main:
    short_description: Install a kubelet's image credential providers
    version_added: 0.1.0
    author: The boatyard.kube maintainers
    description:
      - Runs M(boatyard.kube.credential_provider), on a node of this collection, of kubeadm or of EKS. It needs root.
      - The module's result is left in C(credential_provider_result).
    examples: |
      - name: Pull from ECR
        hosts: kube_node
        become: true
        vars:
          credential_provider_providers:
            - preset: ecr
              src: files/ecr-credential-provider
        roles: [boatyard.kube.credential_provider]
    options:
      credential_provider_providers:
        description:
          - The providers; see O(boatyard.kube.credential_provider#module:providers). An empty list removes those that
            the role installed. Required unless O(credential_provider_state=absent).
        type: raw
      credential_provider_state:
        description: V(absent) removes the providers that are named, or without any all that the role installed.
          One of V(present), V(absent).
        type: raw
        default: present
      credential_provider_kubelet_version:
        description: The version to check for. Empty means the installed kubelet's, else C(kube_version).
        type: raw
        default: ""
      credential_provider_bin_dir:
        description: The programs' folder. Empty means the kubelet's own, else V(/usr/local/lib/kubelet/credentialproviders).
        type: str
        default: ""
      credential_provider_config_path:
        description: The config to write. Empty means V(/etc/kubernetes/credential-providers.json).
        type: str
        default: ""
      credential_provider_probe:
        description: Images for which to call the providers as the kubelet would. The role fails if one gets no login.
        type: list
        elements: str
        default: []
