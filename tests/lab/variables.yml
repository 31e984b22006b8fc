---
# The constant part of the lab's inventory. A running lab links to this file, so an edit holds at once.
all:
  vars:
    kube_version: "1.34.3"
    kube_artifact_mirror: http://192.168.77.1:8000/mirror
    etcd_version: "3.5.16"
    addons_coredns_version: "1.8.4"

    # The machine may lack CAP_SYS_RESOURCE, and the size of the conntrack table is not a host's to set.
    containerd_restrict_oom_score_adj: true
    proxy_extra_args:
      oom-score-adj: 0
      conntrack-max-per-core: 0
