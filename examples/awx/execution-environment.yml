---
# ansible-builder build --tag boatyard-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream10
dependencies:
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner
  galaxy: collections/requirements.yml
additional_build_steps:
  # A collection in a git repository is installed before the system's packages are.
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core
