---
argument_specs:
  main:
    short_description: Run containerd
    description:
      - On an empty host it follows the role C(boatyard.kube.host).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run containerd
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.containerd]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      containerd_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      containerd_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      containerd_version:
        description: The containerd release, 1.7 or newer.
        type: str
        default: 2.3.4
      containerd_runc_version:
        description: The runc release.
        type: str
        default: 1.4.3
      containerd_sandbox_image:
        description: The pause image. By default the one of C(kube_version).
        type: str
      containerd_registries:
        description: Mirrors, CAs and logins of registries. A list of mappings.
        type: raw
        options:
          host:
            description: The registry's host and port, or V(_default) for all others.
            type: str
            required: true
          mirror:
            description: Mirrors to try first. Each uses its own host's entry.
            type: list
            elements: str
          plain_http:
            description: Use http.
            type: bool
            default: false
          ca_cert:
            description: The registry's CA, as PEM text or a path on the host.
            type: str
          validate_certs:
            description: Verify the registry's certificate.
            type: bool
            default: true
          username:
            description: The login.
            type: str
          password:
            description: The password.
            type: str
            no_log: true
          identity_token:
            description: A refresh token, in place of a login.
            type: str
            no_log: true
      containerd_mirror:
        description: A registry that is asked first for every image, as after C(restore).
        type: str
      containerd_restrict_oom_score_adj:
        description: For hosts without CAP_SYS_RESOURCE, such as containers. A boolean.
        type: raw
        default: false
      containerd_selinux:
        description: Confine pods with SELinux. By default where it is on and the host is of the RHEL family. A
          boolean.
        type: raw
      containerd_apparmor_rules:
        description: Add AppArmor rules that let exec send signals. By default on Ubuntu and from kernel 6.17. A
          boolean.
        type: raw
      containerd_extra_config:
        description: Laid over C(config.toml) at every depth. A mapping.
        type: raw
      containerd_runtimes:
        description: More runtime handlers by name, each with a RuntimeClass. One may have C(binary), C(package),
          C(type), C(shim), C(options) and C(runtime_class). A mapping.
        type: raw
      containerd_crictl:
        description: Install and configure crictl. By default, if it can be downloaded. A boolean.
        type: raw
      containerd_crictl_version:
        description: By default the first of the series of C(kube_version).
        type: str
