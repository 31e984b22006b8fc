---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Put a backup's state and secrets on the hosts
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
