---
argument_specs:
  main:
    short_description: Run etcd
    description:
      - Founds the cluster or joins it. On an empty host it follows the role C(boatyard.kube.pki).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run etcd on the control planes
        hosts: kube_control_plane
        become: true
        roles: [boatyard.kube.etcd]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      etcd_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      etcd_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      etcd_snapshot_enabled:
        description: Whether each member takes snapshots on a timer. A boolean.
        type: raw
        default: true
      etcd_snapshot_schedule:
        description: When, as the C(OnCalendar) of a systemd timer, in the host's time zone.
        type: str
        default: '*-*-* 00,12:00:00'
      etcd_snapshot_delay:
        description: Each snapshot is put off by a random time up to this, so that the members take turns.
        type: str
        default: 5m
      etcd_snapshot_keep:
        description: How many snapshots each member keeps. A whole number.
        type: raw
        default: 5
      etcd_snapshot_dir:
        description: Where the snapshots are.
        type: str
        default: /var/lib/etcd-snapshots
      etcd_snapshot_reserve_percent:
        description: How much of that disk a snapshot must leave free, beside room for etcd to work. A whole number.
        type: raw
        default: 15
      etcd_version:
        description: The etcd release. By default the running one, or that of C(kube_version).
        type: str
      etcd_feature_gates:
        description: etcd's own feature gates, from etcd 3.6.
        type: raw
      etcd_data_dir:
        description: Where the data is.
        type: str
        default: /var/lib/etcd
      etcd_client_port:
        description: The port for API servers. A whole number.
        type: raw
        default: 2379
      etcd_peer_port:
        description: The port for other members. A whole number.
        type: raw
        default: 2380
      etcd_quota:
        description: The most that the database may hold, such as V(4GiB). By default etcd's 2 GiB.
        type: str
      etcd_rejoin:
        description: Members, by node name, that join anew if they are unhealthy. Their old data is kept aside.
        type: list
        elements: str
      etcd_extra_sans:
        description: More names and addresses for its certificates.
        type: list
        elements: str
