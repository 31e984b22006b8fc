---
argument_specs:
  main:
    short_description: List each host's certificates, and renew those that are due
    description:
      - Serves hosts that this collection or kubeadm built, and leaves others alone.
      - It also reads C(kube_control_plane_hosts) and the variables of the role C(boatyard.kube.pki). Of those, only
        C(pki_certificate_days) applies to kubeadm's hosts.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Renew what is due
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.certificates]
    options:
      certificates_renew:
        description: Which certificates to renew. V(none) only lists them. One of V(due), V(all), V(none).
        type: raw
        default: due
