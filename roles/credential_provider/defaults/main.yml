---
# credential_provider_providers has no default: an empty list removes providers, and bootstrap asks whether it is set.
credential_provider_state: present
credential_provider_kubelet_version: ""
credential_provider_bin_dir: ""
credential_provider_config_path: ""
credential_provider_probe: []
