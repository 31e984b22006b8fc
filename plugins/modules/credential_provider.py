from __future__ import annotations

DOCUMENTATION = """
module: credential_provider
short_description: Install a kubelet's image credential providers
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Installs each provider's program, then the config, then the kubelet's flags, and removes in the reverse order.
  - Works on any kubelet that systemd runs as C(kubelet.service), and before this collection's is installed.
  - Providers that others installed are kept.
  - A running kubelet is restarted when its config or flags change. If it then fails, the earlier ones are put back.
  - Downloads use C(kube_http_proxy), C(kube_https_proxy) and C(kube_no_proxy) where these variables are set.
  - If the host lacks PyYAML, the module installs the distribution's package when it meets a config that is not JSON.
options:
  providers:
    description:
      - All providers that this module is to keep on the host. One that is taken off the list is removed.
      - Each has the kubelet's own fields C(name), C(matchImages), C(apiVersion) (by default v1),
        C(defaultCacheDuration) (by default V(5m)), C(args), C(env) and C(tokenAttributes). C(env) may be a mapping, and
        its values are never shown.
      - C(preset) is V(ecr), V(acr) or V(gcp), and gives defaults for the other fields. An entry may be just that word.
      - The program comes from C(src), a file on the controller, or from C(url) with C(checksum), a SHA-256. With
        neither it must be in O(bin_dir) already.
    type: raw
  kubelet_version:
    description:
      - The version of the kubelet that the providers are validated for.
      - By default it is the installed kubelet's, or else the variable C(kube_version).
    type: raw
  bin_dir:
    description:
      - The folder that holds the providers' programs.
      - By default it is the one that the kubelet uses, or else V(/usr/local/lib/kubelet/credentialproviders).
    type: str
  config_path:
    description:
      - The config to write, by default V(/etc/kubernetes/credential-providers.json). It also gets the providers of the
        config that the kubelet had, which stays untouched.
      - If this names someone else's config, that is edited in place, and restored when the last provider is removed.
    type: str
  state:
    description:
      - V(present) installs the providers in O(providers).
      - V(absent) removes those that O(providers) names, or all that this module installed if it names none.
    type: str
    choices: [present, absent]
    default: present
  probe:
    description:
      - Images for which to call the providers as the kubelet would. The task fails if one gets no login.
      - In check mode this happens only when nothing would change.
    type: list
    elements: str
  briefing:
    description:
      - Do not set this. Its form is private.
      - The action plugin uses it to pass the inventory's kubelet version, feature gates and proxies, and the checksums
        and upload folder of the programs.
    type: str
attributes:
  check_mode:
    description: Reports what would change. Nothing is downloaded.
    support: full
  diff_mode:
    description: Shows the flags, and that the config changes, but not its content.
    support: full
"""

EXAMPLES = """
- name: Pull from ECR and from the company's registry
  boatyard.kube.credential_provider:
    providers:
      - preset: ecr
        src: files/ecr-credential-provider
      - name: vault-provider
        url: https://files.example.com/vault-provider
        checksum: "sha256:{{ vault_provider_sha256 }}"
        matchImages: [registry.example.com]
        args: [puller]
        env:
          VAULT_TOKEN: "{{ vault_token }}"
    probe: [registry.example.com/shop/web]
  become: true

- name: Remove them all
  boatyard.kube.credential_provider:
    state: absent
  become: true
"""

RETURN = """
config:
  description: The kubelet's CredentialProviderConfig, with the values in C(env) hidden. Empty without providers.
  returned: success
  type: dict
bin_dir:
  description: The folder that holds the providers' programs.
  returned: success
  type: str
config_path:
  description: The path of the config that has the providers; empty without any.
  returned: success
  type: str
probes:
  description: One outcome for each image of O(probe) and each provider that matches it.
  returned: success, or when a probe fails
  type: list
  elements: dict
  contains:
    image:
      description: The image that was probed.
      type: str
    provider:
      description: The provider's name; empty if none matches.
      type: str
    outcome:
      description: V(ok), V(failed), V(unmatched), or V(skipped) for a provider that needs a pod's token.
      type: str
    msg:
      description: The outcome in words.
      type: str
    username:
      description: The user of the login that the kubelet would try first.
      returned: when ok
      type: str
    cache_key_type:
      description: Whether the kubelet would cache the login for the V(Image), the V(Registry) or as V(Global).
      returned: when ok
      type: str
    cache_duration:
      description: How long the kubelet would cache the login.
      returned: when ok
      type: str
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._base import codec
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._kubelet.providers.host_config import read_host_config
from ..module_utils._kubelet.providers.run import FromController, run

ARGUMENT_SPEC: dict[str, Any] = {
    "providers": {"type": "raw", "no_log": True},
    "kubelet_version": {"type": "raw"},
    "bin_dir": {"type": "str"},
    "config_path": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "probe": {"type": "list", "elements": "str"},
    "briefing": {"type": "str", "no_log": True},
}


def work(call: ModuleCall) -> dict[str, Any]:
    params = unwrap_secrets(call.params, ARGUMENT_SPEC)
    return run(
        params, codec.loads(FromController, params["briefing"] or "{}"), read_host_config(), call.changes, call.warn
    )


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
