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
