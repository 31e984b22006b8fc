"""Searches a host's files. A search that fails is an error, and never counts as having found nothing."""

from tests import leaks

from .cluster import HOSTS, sudo

_WRITABLE = ("/etc", "/opt", "/usr", "/root/.kube", "/var/lib/boatyard", "/var/lib/dpkg")
_PATTERNS = "/root/searched"
# grep ends with 1 when it finds nothing, which find would report as its own failure.
_GREP = f'grep --files-with-matches --fixed-strings --file={_PATTERNS} "$@"; [ $? -le 1 ]'


def exists(host, path):
    return bool(sudo(host, "sh", "-c", '[ ! -e "$0" ] || echo yes', path))


def existing(host, *paths):
    """For folders that are there only once something is installed."""
    return sudo(host, "sh", "-c", 'for path; do [ ! -e "$path" ] || echo "$path"; done', "sh", *paths).splitlines()


def find(host, folders, *expression):
    assert folders
    return sudo(host, "find", *folders, *expression).splitlines()


def files(hosts=HOSTS):
    """Every file that a run could write, with its time of change."""
    listing = ("-xdev", "-printf", "%p %C@\\n")
    return {(host, line) for host in hosts for line in find(host, existing(host, *_WRITABLE), *listing)}


def holding_secrets(host, folders, *secrets, readable_by_all=True):
    """The files that hold one of the secrets, in any form that `leaks` knows."""
    patterns = "\n".join(form for secret in secrets for form in leaks.forms(secret))
    # Not as arguments, which sudo would log.
    sudo(host, "install", "-m", "600", "/dev/stdin", _PATTERNS, input=patterns)
    modes = ("-perm", "-o+r") if readable_by_all else ()
    try:
        return find(host, folders, "-type", "f", *modes, "-exec", "sh", "-c", _GREP, "sh", "{}", "+")
    finally:
        sudo(host, "rm", _PATTERNS)
