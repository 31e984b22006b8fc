"""The lab's network namespace with its bridge, and the hosts' links to it.

A sleeping process holds the namespace, so that nothing is mounted on the machine. Its standard input is the namespace
it came from: the way out for a download that is asked for from inside.
"""

import ctypes
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import processes, topologies
from .processes import call
from .settings import BRIDGE_IP, BRIDGE_IP6, Host, LabError

JOB = "network"
_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")


def _libc(function: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise LabError(f"cannot change the network namespace: {os.strerror(ctypes.get_errno())}")


@contextmanager
def _entered(namespace: Path | None) -> Iterator[int]:
    """Moves this thread to a namespace, or to a new one, and yields a descriptor of the one it left."""
    with _OWN.open("rb") as previous:
        if namespace is None:
            _libc("unshare", _CLONE_NEWNET)
        else:
            with namespace.open("rb") as target:
                _libc("setns", target.fileno(), _CLONE_NEWNET)
        try:
            yield previous.fileno()
        finally:
            _libc("setns", previous.fileno(), _CLONE_NEWNET)


def is_up() -> bool:
    return bool(processes.first(JOB))


def namespace() -> Path:
    """The path to give to `nsenter --net`."""
    if pid := processes.first(JOB):
        return Path(f"/proc/{pid}/ns/net")
    raise LabError("the lab is not running: start it with `tests/lab/lab up`")


@contextmanager
def inside() -> Iterator[None]:
    """Sockets, threads and processes that this thread makes meanwhile are in the lab's network."""
    with _entered(namespace()):
        yield


def is_inside() -> bool:
    return is_up() and _OWN.samefile(namespace())


@contextmanager
def outside() -> Iterator[None]:
    """The opposite of inside(); does nothing where the caller is not in the lab's network."""
    if is_inside():
        with _entered(Path(f"/proc/{processes.first(JOB)}/fd/0")):
            yield
    else:
        yield


def _ip(*commands: str) -> None:
    call("ip", "-batch", "-", input="\n".join(commands) + "\n")


def _reset_sysctls() -> None:
    # A new namespace inherits forwarding from the machine. Bridge filtering is off until a real host sets it up.
    Path("/proc/sys/net/ipv4/ip_forward").write_text("0")
    Path("/proc/sys/net/ipv6/conf/all/forwarding").write_text("0")
    for setting in Path("/proc/sys/net/bridge").glob("bridge-nf-call-*"):
        setting.write_text("0")


@contextmanager
def new_namespace() -> Iterator[int]:
    """Moves this thread to a new namespace, and yields a descriptor of the one it left."""
    with _entered(None) as origin:
        _reset_sysctls()
        _ip("link set lo up")
        yield origin


def add_bridges() -> None:
    _ip(
        "link add lab0 address 02:00:00:00:00:01 type bridge mcast_snooping 0",
        f"address add {BRIDGE_IP}/24 dev lab0",
        f"address add {BRIDGE_IP6}/64 dev lab0 nodad",
        "link set lab0 up",
        *topologies.second_bridge(),
    )


def start() -> None:
    with new_namespace() as origin:
        add_bridges()
        # Last, so that a namespace that can be found is a whole one.
        processes.spawn(JOB, "sleep", "infinity", stdin=origin)
    processes.await_ready(JOB, lambda: any(processes.read(p, "comm") == "sleep\n" for p in processes.find(JOB)))


@contextmanager
def plugged_in(host: Host, topology: str = topologies.FLAT, lab: Path | None = None) -> Iterator[None]:
    """Moves this thread to a new namespace, whose eth0 has the host's addresses and leads to `lab` or the lab's own."""
    wiring, lab = topologies.wiring(host, topology), lab or namespace()
    with _entered(lab), suppress(LabError):
        # The kernel takes its time to remove the link of the last boot, whose topology may have left routes.
        last_boot = [f"link delete {host.id}", *(f"route del {ip} dev lab1" for ip in (host.address, host.address6))]
        call("ip", "-force", "-batch", "-", input="\n".join(last_boot) + "\n")
    with new_namespace():
        link = f"link add eth0 address {host.mac_address} type veth peer name {host.id} netns {lab}"
        _ip(link, *wiring.in_host)
        with _entered(lab):
            _ip(*wiring.in_lab)
            if wiring.is_routed:
                _forward()
            if wiring.rules:
                call("nft", "-f", "-", input="\n".join(wiring.rules) + "\n")
        yield


def unplug(host: Host) -> None:
    """Takes a container's link down. Open connections keep its namespace, which would answer ARP for minutes."""
    with suppress(LabError), inside():
        if host.id in dict(socket.if_nameindex()).values():
            _ip(f"link set {host.id} down")


def add_tap(host: Host) -> None:
    """Makes a virtual machine's link to the bridge, which stays for its later boots."""
    with inside():
        if host.id not in dict(socket.if_nameindex()).values():
            _ip(f"tuntap add {host.id} mode tap")
        _ip(f"link set {host.id} master lab0 up")


def _forward() -> None:
    """What has no route is dropped in silence, as it is without forwarding. The lab itself still gets an error."""
    for family, setting in (("-4", "ipv4/ip_forward"), ("-6", "ipv6/conf/all/forwarding")):
        if "blackhole" not in call("ip", family, "rule"):
            with suppress(LabError):
                call("ip", family, "rule", "add", "priority", "40000", "not", "iif", "lo", "blackhole")
        Path(f"/proc/sys/net/{setting}").write_text("1")


def listens(address: str, port: int) -> bool:
    with inside(), socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0
