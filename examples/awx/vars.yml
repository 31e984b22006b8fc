---
# The job templates. A survey has no booleans or lists, and the collection reads its strings.
templates:
  - name: Build or change the cluster
    playbook: playbooks/bootstrap.yml
    credentials: [Cluster hosts]
    survey:
      - {variable: kube_verbosity, question_name: "Log level, from 0 to 10", type: text, default: "", required: false}
  - name: Upgrade the cluster
    playbook: playbooks/upgrade.yml
    credentials: [Cluster hosts]
    survey:
      - {variable: upgrade_batch, question_name: Workers at a time, type: text, default: "1", required: true}
      - variable: upgrade_drain
        question_name: Drain each worker first
        type: multiplechoice
        choices: ["true", "false"]
        default: "true"
        required: true
  - name: Reboot the hosts
    playbook: playbooks/reboot.yml
    credentials: [Cluster hosts]
    survey:
      - variable: reboot_only_if_needed
        question_name: Only hosts that need it
        type: multiplechoice
        choices: ["true", "false"]
        default: "true"
        required: true
      - variable: reboot_update_packages
        question_name: Update the packages first
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Report on the cluster
    playbook: playbooks/status.yml
    credentials: [Cluster hosts]
    survey:
      - variable: status_strict
        question_name: Fail on any problem or drift
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Renew certificates
    playbook: playbooks/certificates.yml
    credentials: [Cluster hosts]
    survey:
      - variable: certificates_renew
        question_name: Which to renew
        type: multiplechoice
        choices: [due, all]
        default: due
        required: true
    schedule: "DTSTART:20260104T030000Z RRULE:FREQ=WEEKLY;INTERVAL=1"
  - name: Back up the cluster
    playbook: playbooks/backup.yml
    credentials: [Cluster hosts, Backup store, Backup passphrase]
    schedule: "DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1"
  - name: Export images
    playbook: playbooks/export_images.yml
    credentials: [Cluster API, Backup store]
    survey:
      - variable: export_images_namespaces
        question_name: Namespaces, one a line; none for all
        type: textarea
        default: ""
        required: false
      - variable: export_images_additional_images
        question_name: More images, one a line
        type: textarea
        default: ""
        required: false
  - name: Restore images
    playbook: playbooks/restore_images.yml
    credentials: [Cluster hosts, Backup store]
    survey:
      - variable: restore_images_to
        question_name: Where to
        type: multiplechoice
        choices: [registry, nodes]
        default: registry
        required: true
      - variable: restore_images_registry
        question_name: The registry, with an optional prefix
        type: text
        default: ""
        required: false
      - variable: restore_images_name
        question_name: Which series, such as backup or cluster
        type: text
        default: backup
        required: false
      - variable: restore_images_includes
        question_name: Images, one a line; none for all
        type: textarea
        default: ""
        required: false
  - name: Copy exports and backups
    playbook: playbooks/copy_exports.yml
    credentials: [Backup store]
    survey:
      - variable: copy_exports_select
        question_name: Which of each name
        type: multiplechoice
        choices: [newest, all]
        default: newest
        required: true
  # Give it a schedule if tenants use ClusterImageExport objects.
  - name: Run the tenants' exports
    playbook: playbooks/reconcile_exports.yml
    credentials: [Cluster API, Backup store]
  - name: Download for an air gap
    playbook: playbooks/download.yml
    credentials: []
    survey:
      - variable: download_dir
        question_name: A folder on a volume that is mounted into the job
        type: text
        default: ""
        required: true
      - variable: download_images
        question_name: More images, one a line
        type: textarea
        default: ""
        required: false
  - name: Defragment etcd
    playbook: playbooks/defragment.yml
    credentials: [Cluster hosts]
    survey:
      - variable: defragment_force
        question_name: Also members with little to gain
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Rotate the CAs
    playbook: playbooks/rotate_ca.yml
    credentials: [Cluster hosts]
    survey:
      - variable: rotate_ca_roll_pods
        question_name: Roll the workloads whose pods have the old CA
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
      - variable: rotate_ca_renew_tokens
        question_name: Renew the tokens in Secrets
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Rotate the encryption key
    playbook: playbooks/rotate_encryption_key.yml
    credentials: [Cluster hosts]
  # Without a MachineDeployment, the userdata would go into a file that vanishes with the job.
  - name: Issue userdata for cloud nodes
    playbook: playbooks/userdata.yml
    credentials: [Cluster hosts]
    survey:
      - variable: userdata_machine_deployment
        question_name: The MachineDeployment, as NAMESPACE/NAME
        type: text
        default: ""
        required: true
      - variable: userdata_ttl
        question_name: How long machines can join with it
        type: text
        default: 1h
        required: true
  - name: Adopt a cluster of kubeadm or kubespray
    playbook: playbooks/adopt.yml
    credentials: [Cluster hosts]
    survey:
      - variable: adopt_confirm
        question_name: Convert the hosts; otherwise only describe the cluster
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Remove nodes
    playbook: playbooks/remove_node.yml
    credentials: [Cluster hosts]
    survey:
      - variable: remove_node_hosts
        question_name: Nodes, one a line
        type: textarea
        default: ""
        required: true
      - variable: remove_node_force
        question_name: Evict pods that no controller will bring back
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Reset the hosts
    playbook: playbooks/reset.yml
    credentials: [Cluster hosts]
    survey:
      - variable: reset_confirm
        question_name: Delete etcd's data and every key on the hosts
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
  - name: Restore the cluster
    playbook: playbooks/restore.yml
    credentials: [Cluster hosts, Backup store, Backup passphrase]
    survey:
      - variable: restore_backup
        question_name: The backup's id; none for the newest
        type: text
        default: ""
        required: false
      - variable: restore_in_place
        question_name: Give up the state of the cluster that is on the hosts
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
      - variable: restore_snapshot
        question_name: A member's snapshot in place of a backup, by name or as newest
        type: text
        default: ""
        required: false
      - variable: restore_confirm
        question_name: Give up every change since that snapshot
        type: multiplechoice
        choices: ["true", "false"]
        default: "false"
        required: true
