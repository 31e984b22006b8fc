---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Install the userdata plugins of machine-controller 1.59 and older
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
