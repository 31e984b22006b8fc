"""Fetches Debian's packages with an apt state of the lab's own. Nothing is installed on the machine."""

import re
from collections.abc import Iterable
from pathlib import Path

from . import files, machine
from .processes import call
from .settings import ARCH, LabError

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    """The machine's Debian mirror, else debootstrap's default."""
    if configured := call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split():
        for uri in configured:
            if uri.startswith("http"):
                return uri
    machine.install("debootstrap")
    script = Path(str(machine.which("debootstrap"))).read_text()
    if match := re.search(r'^DEF_MIRROR="(.+)"', script, re.MULTILINE):
        return match[1]
    raise LabError("found no Debian mirror in apt's sources or in debootstrap")


def _apt(state: Path, suite: str) -> list[str | Path]:
    """An apt-get command for a system with nothing installed, with fresh lists."""
    machine.install("debian-archive-keyring")
    for folder in ("lists/partial", "archives/partial", "empty"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
    # On top of the machine's configuration, for its proxy, but without its hooks, pins and extra indexes.
    (state / "apt.conf").write_text(f"""
        #clear APT::Update;
        #clear APT::Architectures;
        #clear APT::Default-Release;
        #clear Acquire::IndexTargets::deb::DEP-11;
        Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}"; Dir::Log "{state}";
        Dir::Etc::sourcelist "{state}/sources.list"; Dir::Etc::sourceparts "{state}/empty";
        Dir::Etc::preferences "{state}/status"; Dir::Etc::preferencesparts "{state}/empty";
        APT::Architecture "{ARCH}"; APT::Install-Recommends "false"; APT::Sandbox::User "root";
        Dir::Cache::pkgcache "pkgcache.bin"; Dir::Cache::srcpkgcache "srcpkgcache.bin";
        Acquire::Languages "none"; Acquire::Retries "3";
    """)
    command: list[str | Path] = ["apt-get", "-qq", "-y", "-c", state / "apt.conf"]
    call(*command, "update", "--error-on=any")
    return command


def unpack(suite: str, packages: list[str], folder: Path) -> str:
    """Unpacks packages, without their dependencies, and returns the first one's upstream version."""
    state = folder / ".apt"
    call(*_apt(state, suite), "download", *packages, cwd=state)
    for package in state.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder)
    version = call("dpkg-deb", "--field", next(state.glob(f"{packages[0]}_*.deb")), "Version")
    files.remove(state)
    return re.split(r"[^\d.]", version.split(":")[-1])[0]


def repository(suite: str, base: Iterable[str], packages: Iterable[str], folder: Path) -> None:
    """Makes a flat, unsigned apt repository with all that it takes to add any of `packages` to `base`."""
    state = folder / ".apt"
    apt = _apt(state, suite)
    # One at a time, since some cannot be installed together.
    for name in packages:
        call(*apt, "install", "--download-only", *base, name)
    for package in state.glob("archives/*.deb"):
        # apt writes an epoch's colon as %3a, which a web server would decode.
        package.rename(folder / package.name.replace("%3a", "."))
    files.remove(state)
    (folder / "Packages").write_text(call("apt-ftparchive", "packages", ".", cwd=folder))
    release = call("apt-ftparchive", "release", ".", cwd=folder)
    (folder / "Release").write_text(release)
