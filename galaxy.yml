---
namespace: boatyard
name: kube
version: 0.2.0
readme: README.md
authors:
  - The boatyard.kube maintainers
description: Build a secure Kubernetes cluster on plain Linux hosts, and back up its images.
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - infrastructure
  - kubernetes
  - linux
dependencies: {}
repository: https://example.org/boatyard/kube
build_ignore:
  - .*
  - "*/__pycache__"
  - Makefile
  - admin.conf
  - dist
  - extensions
  - hosts.ini
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
  - userdata.txt
