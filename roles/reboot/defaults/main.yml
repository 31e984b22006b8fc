---
reboot_batch: 1
reboot_only_if_needed: false
reboot_update_packages: false
reboot_before_tasks: []
reboot_after_tasks: []
reboot_drain: true
reboot_drain_timeout: 10m
reboot_drain_force: false
reboot_wait_for_pods: true
reboot_timeout: 10m
reboot_allow_api_downtime: false
reboot_ignore_health: false
reboot_resume: true
