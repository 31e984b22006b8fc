---
argument_specs:
  main:
    short_description: Gather in one folder all that a cluster without the internet needs
    description:
      - It runs on the controller, and reaches no host. It takes the release files, charts and images that the plans of
        the inventory's hosts name. C(kube_artifact_dir) then makes C(bootstrap) and C(upgrade) use the folder.
      - The distribution's packages are not in the folder. The role lists those that the hosts need.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Fill a folder for an air gap
        hosts: kube_control_plane
        gather_facts: false
        vars:
          download_dir: /srv/air-gap
          download_images: [busybox:1.37]
        roles: [boatyard.kube.download]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      download_dir:
        description: The folder on the controller to fill. By default C(kube_artifact_dir).
        type: str
      download_architectures:
        description: The architectures of the hosts. Any of V(amd64), V(arm64).
        type: raw
        default:
          - amd64
      download_images:
        description: More images, in any form that C(export_images_additional_images) takes.
        type: raw
      download_registries:
        description: How the controller reaches registries. An entry replaces that of its host in C(containerd_registries).
          A list of mappings.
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
