---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Check that hosts can be rebooted, and take each through its reboot
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
