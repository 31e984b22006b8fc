---
galaxy_info:
  author: The boatyard.kube maintainers
  description: Install the image credential providers of a kubelet.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
