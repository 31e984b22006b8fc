---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release.
      major_changes:
        - The playbook ``bootstrap`` builds a cluster, adds hosts and applies changes, with one role a component.
        - Several control planes need no load balancer. Addons, flannel, IPv6 and dual stack come with ``bootstrap``.
        - The variable ``addons_charts`` installs, upgrades and uninstalls Helm releases, and ``status`` reports on them.
        - The variable ``addons_patches`` patches manifests and CoreDNS as kustomize does, and ``status`` shows their drift.
        - With ``kube_network=cilium``, Cilium's chart is installed with the cluster's values. Calico has a recipe.
        - With ``kube_metrics_address=node``, Prometheus can scrape etcd, the scheduler, the controller manager and kube-proxy.
        - The variable ``containerd_runtimes`` adds runtime handlers, each with a RuntimeClass.
        - Nodes get ``crictl`` where it can be downloaded, and ``etcdctl`` needs no flags on a member.
        - The playbooks ``status``, ``upgrade``, ``remove_node`` and ``reset`` look after a built cluster.
        - The playbooks ``backup`` and ``restore`` save and rebuild a cluster with its images.
        - The playbook ``certificates`` reports and renews certificates, on kubeadm's clusters too.
        - The playbook ``rotate_ca`` replaces the CAs and the service-account key of a running cluster.
        - CAs are made, supplied, or held by a cfssl server, which the role ``cfssl`` runs.
        - The role ``joining`` and the module ``bootstrap_token`` let nodes join by themselves.
        - The playbook and the module ``userdata`` make cloud machines join at their first boot.
        - The role ``userdata_plugins`` installs the plugins of machine-controller 1.59 and older.
        - The playbook ``export_images`` and the module ``image_export`` back up a cluster's images to a folder or S3.
        - With the option ``jobs``, Kubernetes Jobs share the copying of an export.
        - The modules ``image_export_info`` and ``image_prune`` list, verify and prune a store.
        - The playbook ``restore_images`` restores an export to a registry or into the nodes' containerd.
        - The playbook ``reconcile_exports`` runs a cluster's ClusterImageExport objects.
        - The roles and modules ``credential_provider`` and ``kubelet_auth`` extend any kubelet, kubeadm's too.
        - An example project and the requirements of an execution environment come with it, for AWX.
        - Every role runs alone in any playbook, and every playbook publishes its result with ``set_stats``.
        - Variables and options take a survey's text. A number that YAML may have changed, such as 1.30, must be quoted.
        - The modules ``kubeconfig``, ``kubelet_spec`` and ``pki_*`` work in any playbook.
        - The manual shows how to test a role with molecule.
        - The module ``image_export_info`` returns ``last_success``, and fails if that is older than ``max_age``.
        - A backup holds the files that the control plane's flags name, and both playbooks name the volumes it lacks.
        - The playbook ``bootstrap`` frees a full etcd, and ``etcd_rejoin`` lets a member with damaged data join anew.
        - One warning lists kubespray's variables that have no effect, each with its equivalent.
        - The playbooks ``bootstrap``, ``upgrade`` and ``status`` check on each node that a Service and DNS answer.
        - After a change to containerd, the kubelet or the network, a run sees a pod start on the node.
        - The rules of Services and host ports come back by themselves after a flush of the firewall.
        - A new cluster gets Kubernetes 1.36.4. A built cluster or a backup keeps each version that is unset.
        - The playbook ``status`` warns of releases past their end, and unsupported pairs of versions are refused.
        - The routed network has VXLAN, for nodes in several subnets or in a cloud. ``network_encapsulation`` switches it.
        - Userdata is smaller, since its JSON files are not indented.
        - The playbooks ``bootstrap``, ``upgrade`` and ``status`` check routes and pod traffic, and name a pair that fails.
        - The playbooks ``bootstrap`` and ``status`` warn of NetworkPolicy objects that the network ignores.
      minor_changes:
        - Kubernetes 1.37 is known. A new cluster gets CoreDNS 1.14.2 and flannel 0.28.9, so an air gap needs those.
        - The variable ``kube_timeout_factor`` stretches every wait, and a message says when time ran out.
        - From containerd 2.4, a run checks that the setting which holds registry logins still exists.
        - The variables ``containerd_selinux`` and ``containerd_apparmor_rules`` choose how pods are confined.
        - On the RHEL family, ``sudo kubectl`` works, and the 64k, rt and UEK kernels get their own extra modules.
        - CNI plugins are copied to ``/opt/cni/bin``, where Multus finds them, and ``network_cni_plugins`` adds more.
        - The modules that only the roles call are named ``boatyard.kube.internal.*``. Their former names still work.
        - A host that has a kubeconfig or a provider config in YAML is given the distribution's PyYAML to read it.
        - Every variable takes the words for true and false that Ansible's modules take, as does the filter ``boolean``.
      bugfixes:
        - On Debian with SELinux enforcing, the kubelet and pods start.
        - The kubelet starts only once containerd serves its socket. The next run restarts containerd; pods keep running.
        - Failures from sudo-rs and from a kernel whose packages are gone name their remedy.
        - A Node that someone deletes while ``remove_node`` removes it no longer fails the run.
        - A comment after a ``|`` block and blank lines in a ``>`` block of a kubeconfig are read as YAML defines them.
        - A node that is newer than the backup keeps the route to its own pods through a restore in place.
        - A full disk under etcd's data is named before a run changes anything.
        - A Service no longer stays dead on a node whose kube-proxy restarted while one of its endpoints came back.
        - A component's missing state and a damaged key of etcd are named as the cause.
        - A deleted Node registers again, and its bridge and pods follow its new range.
        - A run does not believe a Ready condition from before the API server changed.
        - A backup is made only with keys that fit their certificates and decrypt the snapshot's Secrets.
        - A backup that was taken under etcd's alarm NOSPACE restores.
        - A restore accepts an ``encryption.json`` that has gained a key since the backup.
        - When hosts disagree or a member is cut off, messages blame the minority, and advise no reset.
        - With ``--limit``, the playbooks that work on a store use the same variables as without.
        - Preflight refuses a flag that names a missing or unreadable file, and RBAC without the Node authorizer.
        - The folder of the audit log, or of etcd's log, is made.
        - The playbooks work under any default strategy, and take no control plane from a fact cache.
        - A certificate with a short life is no problem in ``status`` until it is due.
        - A full disk is reported with its path, and lacking rights with a hint at ``become``.
        - An export's age counts from the last run that found its images, so retention keeps what ran until lately.
        - An export that has lost most of the images of the one before it warns, and retention keeps that one.
        - The run after a rollback does not restart the component again.
        - A drain does not time out on a node that died less than a minute before it.
        - A run does not restart a controller that systemd is about to start, as after it has lost its lease.
        - A restore to docker-registry does not fail now and then when an index names an image that has its own tag.
