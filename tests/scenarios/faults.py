"""Faults that end again: lost packets, refused connections and full disks."""

import time
from contextlib import contextmanager

from tests import lab

from .cluster import eventually, sudo

_DELETE = "nft delete table inet fault"


def _table(hooks, rules):
    body = "".join(f"{rule}\n" for rule in rules)
    chains = "".join(f"chain {hook} {{\ntype filter hook {hook} priority raw;\n{body}}}\n" for hook in hooks)
    return f"table inet fault {{\n{chains}}}\n"


@contextmanager
def dropping(host, *matches):
    """The host drops the packets that fit one of these expressions of nftables, in whichever direction they go."""
    sudo(host, "nft", "-f", "-", input=_table(("prerouting", "output"), [f"{match} drop" for match in matches]))
    try:
        yield
    finally:
        sudo(host, *_DELETE.split())


def refuse_ssh(host, seconds):
    """Ansible's connections break, and new ones are refused. The host ends that itself, since nobody can ask it to."""
    sudo(host, "tee", "/run/fault.nft", input=_table(("input",), ["tcp dport 22 reject with tcp reset"]))
    script = f"sleep 0.3; nft -f /run/fault.nft && sleep {seconds} && {_DELETE} && rm /run/fault.nft"
    sudo(host, "systemd-run", "sh", "-c", script)
    time.sleep(seconds + 0.5)
    eventually(lambda: sudo(host, "test", "!", "-e", "/run/fault.nft") == "", 20)


def partitioned(host, *others):
    """Ansible still reaches all of them."""
    addresses = ", ".join(lab.host(other).address for other in others)
    return dropping(host, f"ip saddr {{ {addresses} }}", f"ip daddr {{ {addresses} }}")


@contextmanager
def full(run, mount_point):
    """A tmpfs has no room left. `run` runs a command as root where it is mounted, and returns the output."""

    def shrink():
        size, used = run("df", "--block-size=1", "--output=size,used", mount_point).split()[2:]
        # A size of 0 would mean no limit.
        run("mount", "-o", f"remount,size={max(int(used), 1)}", mount_point)
        return size

    # The kernel refuses the size if etcd has written more between the two commands.
    size = eventually(shrink, 20)
    try:
        yield
    finally:
        run("mount", "-o", f"remount,size={size}", mount_point)
