---
upgrade_batch: 1
upgrade_drain: true
upgrade_drain_timeout: 10m
upgrade_drain_force: false
upgrade_snapshots: 3
upgrade_ignore_health: false
