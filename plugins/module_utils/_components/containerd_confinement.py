"""How SELinux and AppArmor confine a node's containers."""

from __future__ import annotations

from .._base.errors import InvalidInput
from .._host.files import HEADER, File
from .common.context import HostContext

# From this kernel on, a process that exec starts has the container's profile stacked with `unconfined`.
_STACKING_KERNEL = [6, 17]
# containerd's profile includes this folder through abstractions/base, so the profile itself stays upstream's.
_RULES_FILE = "/etc/apparmor.d/abstractions/base.d/boatyard"
_RULES = f"""{HEADER}signal peer=@{{profile_name}}//&unconfined,
ptrace peer=@{{profile_name}}//&unconfined,
"""


def enables_selinux(context: HostContext) -> bool:
    wanted = context.settings.containerd.selinux
    if wanted and context.facts.selinux and not _has_container_policy(context):
        raise InvalidInput(
            "containerd_selinux: no pod would start, as only the RHEL family has the policy container-selinux; unset it"
        )
    return _has_container_policy(context) and wanted is not False


def apparmor_files(context: HostContext) -> list[File]:
    """Returns the rules that let the processes of one container signal and trace each other, whoever started them."""
    wanted, facts = context.settings.containerd.apparmor_rules, context.facts
    # Every Ubuntu gets them, because an update may bring it such a kernel between two runs.
    is_needed = "ubuntu" in facts.distribution or facts.kernel >= _STACKING_KERNEL
    is_on = facts.apparmor and (is_needed if wanted is None else wanted)
    return [File(_RULES_FILE, _RULES, live=True)] if is_on else []


def warnings(context: HostContext) -> list[str]:
    options, facts, found = context.settings.containerd, context.facts, []
    if facts.selinux and options.selinux is None and not _has_container_policy(context):
        found.append(
            "SELinux is on, but only the RHEL family has the policy container-selinux, so SELinux does not confine "
            "the pods; set containerd_selinux to false to accept that"
        )
    if options.selinux and not facts.selinux:
        found.append("containerd_selinux has no effect, since SELinux is off")
    if options.apparmor_rules and not facts.apparmor:
        found.append("containerd_apparmor_rules has no effect, since AppArmor is off")
    return found


def _has_container_policy(context: HostContext) -> bool:
    return context.facts.selinux and context.is_rhel_family
