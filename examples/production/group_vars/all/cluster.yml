---
# A free address on the control planes' link. Every kubeconfig names it, and a ready API server holds it.
kube_api_vip: 192.0.2.100
kube_admin_kubeconfig: "{{ inventory_dir }}/admin.conf"

# Prometheus can reach etcd, the scheduler, the controller manager and kube-proxy. Its files are in prometheus/.
kube_metrics_address: node

# Pods with `schedulerName: bin-packing` fill one node before the next. The default profile stays beside this one.
scheduler_config:
  profiles:
    - schedulerName: bin-packing
      pluginConfig:
        - name: NodeResourcesFit
          args:
            scoringStrategy: {type: MostAllocated}

# Pods with `runtimeClassName: crun` run under crun.
containerd_runtimes:
  crun: {package: crun}

# `ansible-playbook -i hosts.yml boatyard.kube.backup` saves the cluster here, on the controller.
backup_base_path: /srv/backups/production
backup_passphrase: "{{ vault_backup_passphrase }}"
backup_retention: {max_successful: 14}
