"""Debian's keepalived, with the libraries that let it run on a machine of another release."""

from pathlib import Path

from . import debian, files
from .cache import cached
from .processes import call
from .settings import DEBIAN_SUITE


def _build(folder: Path) -> None:
    (packages := folder / "packages").mkdir()
    debian.repository(DEBIAN_SUITE, [], ["keepalived"], packages)
    for package in packages.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder)
    files.remove(packages)


def command() -> list[str]:
    """The words that start it."""
    root = cached("keepalived", _build, DEBIAN_SUITE)
    loader = next(root.glob("usr/lib/*/ld-linux*"))
    # It reads its build options from /etc, and writes to /run. So it gets a mount namespace of its own.
    script = 'mount -t overlay -o "lowerdir=/etc:$0/etc" overlay /etc && mount -t tmpfs run /run && exec "$@"'
    program = [loader, "--library-path", loader.parent, root / "usr/sbin/keepalived"]
    return ["unshare", "--mount", "sh", "-c", script, *map(str, [root, *program])]
