"""Faults that last for a block."""

from contextlib import contextmanager

from tests import lab

from .cluster import sudo


@contextmanager
def dropping(host, *matches):
    """The host drops the packets that fit one of these expressions of nftables, in whichever direction they go."""
    rules = "".join(f"{match} drop\n" for match in matches)
    hooks = ("prerouting", "output")
    chains = "".join(f"chain {hook} {{\ntype filter hook {hook} priority raw;\n{rules}}}\n" for hook in hooks)
    sudo(host, "nft", "-f", "-", input=f"table inet fault {{\n{chains}}}\n")
    try:
        yield
    finally:
        sudo(host, "nft", "delete", "table", "inet", "fault")


def partitioned(host, *others):
    """Ansible still reaches all of them."""
    addresses = ", ".join(lab.host(other).address for other in others)
    return dropping(host, f"ip saddr {{ {addresses} }}", f"ip daddr {{ {addresses} }}")


@contextmanager
def full(run, mount_point):
    """A tmpfs has no room left. `run` runs a command as root where it is mounted, and returns the output."""
    size, used = run("df", "--block-size=1", "--output=size,used", mount_point).split()[2:]
    # A size of 0 would mean no limit.
    run("mount", "-o", f"remount,size={max(int(used), 1)}", mount_point)
    try:
        yield
    finally:
        run("mount", "-o", f"remount,size={size}", mount_point)
