"""Settings that are each valid, but that a kubelet refuses together."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .._base import values
from .._base.versions import Version

# The kubelet exits on these fields unless their gate is on. Each number is the last minor version that is known to
# have the gate off by default.
_GATED = {
    "cpuCFSQuotaPeriod": ("CustomCPUCFSQuotaPeriod", 35),
    "crashLoopBackOff": ("KubeletCrashLoopBackOffMax", 34),
    "defaultPodSysctls": ("DefaultPodSysctls", 37),
    "enableSystemLogQuery": ("NodeLogQuery", 35),
    "imagePullCredentialsVerificationPolicy": ("KubeletEnsureSecretPulledImages", 34),
    "preloadedImagesVerificationAllowlist": ("KubeletEnsureSecretPulledImages", 34),
}


def conflicts(config: Mapping[str, Any], flags: Collection[str]) -> Iterator[str]:
    """`config` includes the flags that map to fields. A rule is skipped if any other flag could affect it."""
    low, high = config.get("imageGCLowThresholdPercent", 80), config.get("imageGCHighThresholdPercent", 85)
    if low >= high:
        yield f"imageGCLowThresholdPercent ({low}) must be below imageGCHighThresholdPercent ({high})"
    for signal, threshold in config.get("evictionSoft", {}).items():
        if signal not in config.get("evictionSoftGracePeriod", {}) and threshold not in ("0%", "100%"):
            yield f"evictionSoft has {signal}, so evictionSoftGracePeriod needs it too"
    serial = config.get("serializeImagePulls") and "serialize-image-pulls" not in flags
    if serial and config.get("maxParallelImagePulls", 1) > 1:
        yield "maxParallelImagePulls above 1 needs serializeImagePulls to be false"
    static = config.get("memoryManagerPolicy") == "Static"
    if static and not config.get("reservedMemory") and "reserved-memory" not in flags:
        yield "memoryManagerPolicy Static needs reservedMemory"
    if not {"kube-reserved", "system-reserved", "reserved-cpus", "reserved-memory"} & set(flags):
        yield from _reservations(config)
    if config.get("reservedSystemCPUs") and (config.get("systemReservedCgroup") or config.get("kubeReservedCgroup")):
        yield "reservedSystemCPUs rules out systemReservedCgroup and kubeReservedCgroup; remove one side"
    overridden = "enforce-node-allocatable" in flags or "cgroups-per-qos" in flags
    if config.get("cgroupsPerQOS") is False and config.get("enforceNodeAllocatable") != [] and not overridden:
        yield "cgroupsPerQOS false needs enforceNodeAllocatable to be an empty list"
    yield from _shutdown(config)
    for owner in ("system", "kube"):
        enforced = any(level.startswith(owner) for level in config.get("enforceNodeAllocatable", []))
        overridden = "enforce-node-allocatable" in flags or f"{owner}-reserved-cgroup" in flags
        if enforced and not overridden and not config.get(f"{owner}ReservedCgroup"):
            yield f"enforceNodeAllocatable has {owner}-reserved, which needs {owner}ReservedCgroup"


def missing_gates(config: Mapping[str, Any], gates: Mapping[str, bool], version: Version) -> Iterator[str]:
    for key, (gate, last) in _GATED.items():
        used = (
            round(values.duration(config.get(key, "100ms")), 9) != 0.1
            if key == "cpuCFSQuotaPeriod"
            else config.get(key)
        )
        enabled = gates.get(gate, gates.get("AllAlpha") or gates.get("AllBeta"))
        if used and not enabled and version.series <= (1, last):
            yield f"{key} needs the feature gate {gate} in Kubernetes 1.{version.minor}; turn it on"


def _reservations(config: Mapping[str, Any]) -> Iterator[str]:
    def reserved(resource: str) -> float:
        return sum(_amount(config.get(key, {}).get(resource, 0)) for key in ("kubeReserved", "systemReserved"))

    if config.get("cpuManagerPolicy") == "static" and not config.get("reservedSystemCPUs") and not reserved("cpu"):
        yield "cpuManagerPolicy static needs reservedSystemCPUs, or cpu in systemReserved or kubeReserved"
    threshold = str(config.get("evictionHard", {}).get("memory.available", "100Mi"))
    if config.get("memoryManagerPolicy") == "Static" and config.get("reservedMemory") and "%" not in threshold:
        given = sum(_amount(numa.get("limits", {}).get("memory", 0)) for numa in config["reservedMemory"])
        due = reserved("memory") + _amount(threshold)
        if round(given) != round(due):
            yield (
                f"reservedMemory has {given / 2**20:g}Mi of memory, but must have {due / 2**20:g}Mi: the sum of "
                "kubeReserved, evictionHard and systemReserved, which has a default"
            )


def _amount(quantity: object) -> float:
    number, unit = re.findall(r"^(.*?)([KMGTPE]i|[numkMGTPE]|)$", str(quantity).strip())[0]
    base, power = (1024, "_KMGTPE".index(unit[0])) if "i" in unit else (1000, "num_kMGTPE".index(unit or "_") - 3)
    return float(number) * float(base) ** power


def _shutdown(config: Mapping[str, Any]) -> Iterator[str]:
    whole, critical = (config.get(key, "0s") for key in ("shutdownGracePeriod", "shutdownGracePeriodCriticalPods"))
    if values.duration(critical) > values.duration(whole):
        yield f"shutdownGracePeriodCriticalPods ({critical}) is part of shutdownGracePeriod ({whole}); shorten it"
    if values.duration(whole) and config.get("shutdownGracePeriodByPodPriority"):
        yield "shutdownGracePeriodByPodPriority replaces shutdownGracePeriod; remove one"
