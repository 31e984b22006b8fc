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
  0.2.0:
    release_date: "2027-01-01"
    changes:
      release_summary: This release adopts clusters of kubeadm and kubespray, installs Helm charts, and works in an air
        gap. Clusters renew their own certificates and take their own snapshots of etcd. Playbooks and backups of 0.1.0
        keep working. The first run of ``bootstrap`` restarts some components, but no workload, so read the porting
        notes first.
      breaking_changes:
        - On a cluster of 0.1.0, the first ``bootstrap`` restarts the API servers one at a time, because they now keep
          an audit log of up to about 1 GB in ``/var/log/kube-apiserver``. With one control plane, the API is down for a
          few seconds. Set ``audit-log-path`` to null in ``apiserver_extra_args`` to turn the log off.
        - That run also restarts containerd, kube-proxy and the route controller on every node, because their units or
          programs have changed. Pods keep running. With unchanged variables it has no reason to restart etcd, the
          kubelets, the controller managers or the schedulers, and it keeps all versions that you have not set.
          ``--check --diff`` shows the changes beforehand.
        - That run adds a timer that renews certificates on every host, with a new client certificate on workers and
          dedicated etcd members. Such a member must now reach the API, and runs warn if it cannot. Set
          ``renewal_enabled`` to false to do without the timer.
        - That run adds a timer on each etcd member, which keeps five snapshots in ``/var/lib/etcd-snapshots``. Set
          ``etcd_snapshot_enabled`` to false to do without it.
        - That run also adds the unit ``boatyard-netfilter`` on every node, installs ``crictl`` where it can be
          downloaded, replaces the links in ``/opt/cni/bin`` with copies, and gives units and the kubelet's config mode
          0600. The routed network keeps its direct routes until you set ``network_encapsulation`` to ``vxlan``.
        - Runs now check that a pod starts, that pod traffic passes, and that a Service and DNS answer. The first run
          starts a short-lived pod on each node for that. It can fail on a fault that 0.1.0 did not see, or on a node
          that ignores pings. Set ``network_checks`` to false to turn these checks off.
        - Preflight now refuses a flag that names a missing or unreadable file, and RBAC without the Node authorizer.
          ``bootstrap`` and ``upgrade`` refuse to move a host to a containerd or etcd that its Kubernetes does not
          support.
        - The playbook ``status`` now reports addons that differ from their manifests as drift, so a run with
          ``status_strict`` can fail where it passed.
        - A new cluster gets Kubernetes 1.36.4, CoreDNS 1.14.2 and flannel 0.28.9, so a mirror or an air gap needs
          those. A built cluster or a backup keeps each version that is unset.
        - Run ``bootstrap`` before machines boot from new userdata, because they fetch the network's programs from the
          cluster. Nodes from older userdata keep working with direct routes.
        - Exports and backups now also save the images in fields called ``image`` of custom resources and ConfigMaps, so
          they may grow. They warn of less certain names, and of resources that their login may not list. Set
          ``export_images_referenced_images`` to ``none`` for the former behaviour.
        - Exports and backups now connect to the nodes as root to take an image that no registry serves. Set
          ``export_images_use_nodes`` to false if the inventory is that of another cluster.
        - An export now renders a folder that has a ``kustomization.yaml``, which needs kustomize or kubectl on the
          store's host. It refuses a Helm chart in ``export_images_manifests``. Name that in ``export_images_charts``.
        - An export that finds no change now writes an empty file under ``confirmations/`` in the store. Retention and
          TTL count an export's age from the last such run, so exports can stay longer. A good export of 0.1.0 ages from
          the next good export of its name.
        - An export that has lost more than half of the images of the one before it now warns, and retention keeps the
          earlier one until you name it in ``exports`` of ``image_prune``.
        - With ``--limit``, the playbooks that work on a store now read the variables of localhost, as they do without a
          limit. Set those variables for the group ``all``.
        - In a versioned bucket, ``bytes_freed`` no longer counts the old versions that the bucket keeps. They are in
          ``bytes_retained``.
        - The tasks of ``bootstrap`` have other names, and fewer of them belong to a role. A callback or
          ``--start-at-task`` that names one must change.
        - When preflight fails, its ``msg`` counts the problems and ``problems`` lists them. When a component fails,
          ``msg`` has the cause, and the log is printed once beside it.
        - Exports that run as Jobs need a worker image that is built from this release.
      major_changes:
        - The playbook ``adopt`` takes over a running cluster of kubeadm or kubespray, without restarting a container.
        - The playbooks ``backup`` and ``status`` work on a kubeadm cluster, and ``restore`` rebuilds it as a cluster of
          this collection.
        - The playbook ``reboot`` drains, patches and reboots the hosts in turn, and keeps etcd's quorum.
        - The playbook ``defragment`` compacts and defragments etcd one member at a time, and lifts the alarm NOSPACE.
        - The playbook ``rotate_encryption_key`` replaces the key that encrypts Secrets. Earlier backups still restore.
        - The playbook ``download`` gathers release files, charts and images in one folder, for a cluster without the
          internet.
        - The playbook ``copy_exports`` and the module ``image_copy`` copy exports and backups to another store, or
          through an archive in parts.
        - Every host renews its components' certificates by itself, with no playbook.
        - Each etcd member takes a snapshot twice a day. With ``restore_snapshot``, the playbook ``restore`` goes back
          to one, and needs no store and no passphrase.
        - The variable ``addons_charts`` installs, upgrades and uninstalls Helm releases, and ``status`` reports on
          them.
        - The variable ``addons_patches`` patches manifests and CoreDNS as kustomize does.
        - The routed network can use VXLAN, for nodes in several subnets or in a cloud. ``network_encapsulation``
          switches a running cluster.
        - With ``kube_network=cilium``, the run installs Cilium's chart with values that fit the cluster. The manual has
          a recipe for Calico.
        - With ``kube_api_vip``, the control planes share one IPv4 or IPv6 address for the API, through keepalived.
        - With ``kube_profile=cis``, the cluster meets the scored checks of the CIS benchmark, and Pod Security is on.
        - With ``kube_metrics_address=node``, Prometheus can scrape etcd, the scheduler, the controller manager and
          kube-proxy.
        - New variables give the API server's audit, authentication, authorization and admission configuration, and the
          scheduler's.
        - The variable ``host_files`` writes any other file that a component reads, and rolls it back with that
          component.
        - The variable ``containerd_runtimes`` adds runtime handlers, each with a RuntimeClass.
        - The playbooks ``bootstrap``, ``upgrade`` and ``status`` check routes, pod traffic, Services and DNS on each
          node, and name the nodes that fail. After a change to containerd, the kubelet or the network, a run also
          checks that a pod starts.
        - Exports find images in custom resources, ConfigMaps, arguments and environment variables. They also render
          Kustomizations and ``charts``, read ``archives``, and take an image from a node if no registry serves it.
        - A backup holds the files that the control plane's flags name, the charts of ``addons_charts`` and of Cilium,
          and the images of their workloads and hooks.
        - A new cluster is built faster, and ``bootstrap`` prints half as many lines. It ends with the version, the
          nodes, the API's address, the kubeconfig and the next command.
        - The playbook ``bootstrap`` takes the tags ``control_plane``, ``nodes``, ``addons`` and ``kubeconfig``, and
          ``upgrade`` takes the first two.
        - The manual is rewritten as guides by task, a reference with one list of all variables, and a developers'
          guide.
      minor_changes:
        - The playbook ``status`` shows the age of etcd's snapshots and of the last backup, and warns of releases whose
          support has ended.
        - The playbook ``backup`` ends with the snapshot, where it went and what it does not cover. The report of
          ``certificates`` begins with a summary.
        - Preflight is faster on large inventories, and reports in one message also the mistakes that another one hid.
        - Listing a large store and uploading to S3 are faster. The module ``image_export_info`` takes
          ``include_images``.
        - A backup needs no more memory for a large etcd than for a small one.
        - The playbooks ``backup`` and ``restore`` name the volumes whose data a backup lacks.
        - The playbooks ``bootstrap`` and ``status`` warn of NetworkPolicy objects that the network ignores.
        - The playbook ``bootstrap`` frees a full etcd, and ``etcd_rejoin`` lets a member with damaged data join again.
        - The variable ``etcd_quota`` sets etcd's quota. ``status`` warns at 70% of it, and a strict run fails at 90%.
        - One warning lists kubespray's variables that have no effect, each with its equivalent.
        - The rules of Services and host ports come back by themselves after the firewall is flushed.
        - Nodes get ``crictl`` where it can be downloaded, and ``etcdctl`` needs no flags on a member.
        - Kubernetes 1.37 is supported.
        - The variable ``kube_timeout_factor`` stretches the time limits for slow hosts, and a message says when time
          ran out.
        - The variable ``pki_certificate_lifetime`` gives the lifetime of certificates as a duration.
        - The variables ``containerd_selinux`` and ``containerd_apparmor_rules`` choose how pods are confined.
        - The variable ``balancer_always`` gives workers their HAProxy with one control plane too.
        - The variable ``network_cni_plugins`` installs more CNI plugins, and Multus can find them in ``/opt/cni/bin``.
        - The field ``seccompDefault`` can be turned off in ``kubelet_extra_config``.
        - From containerd 2.4, a run checks that the setting which holds registry logins still exists.
        - On the RHEL family, ``sudo kubectl`` works, and the 64k, rt and UEK kernels get their own extra modules.
        - A host that has a kubeconfig or a provider config in YAML gets the distribution's PyYAML to read it.
        - Every variable, and the new filter ``boolean``, takes the same words for true and false as Ansible's modules
          do.
        - The modules that only the roles call are now named ``boatyard.kube.internal.*``. Their former names still
          work.
        - Userdata is smaller, because its JSON files are not indented.
        - The modules ``image_restore`` and ``image_load`` restore a part of an export, with ``includes``, ``excludes``
          and ``platforms``.
        - The module ``image_export_info`` returns ``last_success``, and fails if that is older than ``max_age``.
        - Registries take ``client_cert`` and ``client_key``, and an upload falls back to chunks after a 413.
        - A bucket takes ``server_side_encryption`` and ``kms_key_id``, and ``retention`` takes ``by_name``.
        - If a bucket refuses a request, the message names the missing right. A run also warns of rights that only a
          later run would need.
        - The folder ``examples/production`` has a commented inventory for a production cluster, and the example for AWX
          has the new playbooks. Its execution environment can take the collection from a git repository.
        - The manual shows how to test a role with molecule.
      bugfixes:
        - API servers that start together on a new cluster no longer fail the run when one loses a race.
        - The run after a rollback no longer restarts the component again.
        - A run no longer restarts a controller that systemd is about to start, as after it has lost its lease.
        - A run no longer trusts a node's Ready condition from before the API server changed.
        - The kubelet starts only once containerd serves its socket.
        - On Debian with SELinux enforcing, the kubelet and pods now start.
        - A Service no longer stays dead on a node whose kube-proxy restarted while one of its endpoints came back.
        - A deleted Node registers again, and its bridge and pods follow its new range.
        - A worker that is given ``kube_api_endpoint`` keeps its HAProxy until its components have left it.
        - With a Corefile of your own and no upstream server, the check of DNS no longer fails.
        - A manifest with an emoji, or another character beyond U+FFFF, is now applied.
        - A comment after a ``|`` block and blank lines in a ``>`` block of a kubeconfig are read as YAML defines them.
        - The folder of the audit log, or of etcd's log, is created if it is missing.
        - The playbooks work under any default strategy, and no longer take a control plane from a fact cache.
        - The playbook ``upgrade`` drains no further node after one has become unreachable.
        - A drain no longer times out on a node that died less than a minute earlier.
        - The playbook ``remove_node`` no longer fails if someone deletes the Node meanwhile.
        - The playbook ``status`` no longer reports a short-lived certificate before it is due.
        - When hosts disagree or an etcd member is cut off, messages name the minority, and do not advise a reset.
        - A full disk is reported with its path, and one under etcd's data before a run changes anything. Missing rights
          are reported with a hint at ``become``.
        - Messages name the cause or the remedy for a component's missing state, a damaged key of etcd, sudo-rs, and a
          kernel whose packages are gone.
        - The playbook ``backup`` works while a control plane or an etcd host cannot be reached.
        - A backup is made only with keys that fit their certificates and decrypt the snapshot's Secrets.
        - A backup that was taken under etcd's alarm NOSPACE can be restored.
        - A restore accepts an ``encryption.json`` that has changed since the backup, and adds the backup's keys to it.
        - A node that is newer than the backup keeps the route to its own pods through a restore in place.
        - The playbook ``restore`` no longer fails at its end in check mode.
        - If a registry refuses an index because the export lacks one of its entries, a restore pushes it without that
          entry, and warns of the new digest.
        - A restore to docker-registry no longer fails at random when an index names an image that has its own tag.
        - A registry's wrong answer to HEAD is confirmed with GET, and a request that S3 answers with 429 is tried
          again.
        - A prune that fails halfway returns what it removed.
        - Lists of images may have comments, manifests may be streams of JSON, and the message about a damaged Docker
          config names the fault.
