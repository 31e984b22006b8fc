"""Renders the script of the first boot. It does with bash and curl what the modules do on an inventory's host."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from shlex import join, quote
from typing import NamedTuple

from .._base import addresses, paths
from .._components import joining, network
from .._components.common.context import HostContext
from .._host import firewall, kernel, selinux, units
from .._host.component import Component
from .._host.facts import RESOLVER_FILES
from .._host.files import HEADER, File
from .._host.setup import Setup, unmanaged_links
from .._joining import published_agents
from .._kubelet.providers.declared import Provider
from .bootstrap_kubeconfig import Login
from .machine import Machine

DONE = f"{paths.STATE}/joined"

# A URL may hold a login, so it never appears on a command line or in a message.
# `release` takes a folder, a source, its checksum file, the amd64 and arm64 checksums if known, and the programs.
# `address` takes a family and ranges; a range that starts with ! excludes. It prefers the default route's link.
FUNCTIONS = r"""
fail() { echo "$*" >&2; exit 1; }
retry() { for pause in 2 4 8 16 32; do "$@" && return; sleep $pause; done; "$@"; }
get() { curl -fsSLg -K- --connect-timeout 20 -m 900 -o got <<<"url=$1"; }
checked() { get "$1" && [ "$(sha256sum <got)" = "$2  -" ]; }
download() { retry checked "$1" "$2" || fail "cannot get $3 with SHA-256 $2"; }
release() {
 file=${2//amd64/$arch} sum=$4
 [ $arch = amd64 ] || sum=$5
 [ "$sum" ] || sum=$(retry get "$mirror/${file%/*}/${3//amd64/$arch}" &&
  grep -iEm1 "^[0-9a-f]{64}(\s+(\*|.*/)?${file##*/})?\s*$" got | cut -c-64) || fail "cannot get the sum of $file"
 download "$mirror/$file" "${sum,,}" "$file"
 mkdir all
 if [[ $file = *gz ]]; then tar -xzf got -C all; else mv got "all/$6"; fi
 for name in "${@:6}"; do install -D "$(find all -type f -name "$name")" "$1/bin/$name"; done
 rm -r all
}
owned() {
 gate=$(ip -$1 route show default | grep -oEm1 'dev \S+')
 { [ "$gate" ] && ip -o -$1 addr show $gate scope global to "$2"; ip -o -$1 addr show up scope global to "$2"; } |
  awk '!/temporary|deprecated/ {sub("/.*", "", $4); print $4, $2}'
}
address() {
 for range in "${@:2}"; do
  if [[ $range = !* ]]; then found=$(grep -vxFf <(owned $1 "${range:1}") <<<"${found-}")
  else found=${found-}$'\n'$(owned $1 "$range"); fi
 done
 grep -m1 . <<<"${found-}"
}
"""
# apt keeps a config file that the image has edited, because nobody is there to answer its question.
_APT = "apt-get -qy -o DPkg::Lock::Timeout=600 -o DPkg::Options::=--force-confold"
# This prints what `kernel.extra_modules_package` returns.
EXTRA_MODULES_PACKAGE = r"uname -r | sed -E 's/^[^+]*/-modules-extra-&/;s/(.*)\+(.*)/-\2\1/;/uek/s/^/-uek/;s/^/kernel/'"


class Placeholders(NamedTuple):
    """Stands in for the values that only the machine knows. The script fills them in."""

    mark: str

    @classmethod
    def apart_from(cls, text: str) -> Placeholders:
        """Chooses a mark that does not occur in `text`, so that nothing that the user wrote is replaced."""
        longest = max(map(len, re.findall("@+", text)), default=0)
        return cls("@" * max(longest + 1, 2))

    def of(self, name: str) -> str:
        return f"{self.mark}{name}{self.mark}"

    def address(self, family: int) -> str:
        # The colon is how the planners tell the families apart.
        return self.of("ip4" if family == 4 else "ip:6")

    @property
    def name(self) -> str:
        return self.of("name")

    @property
    def link(self) -> str:
        return self.of("link")

    @property
    def resolver(self) -> str:
        return self.of("resolver")


@dataclass(frozen=True)
class ScriptInput:
    machine: Machine
    context: HostContext
    setup: Setup
    components: list[Component]
    # The arm64 checksum of each download, by the name of its first program.
    arm_sums: dict[str, str]
    providers: list[Provider]
    provider_dir: str
    placeholders: Placeholders
    # The files that exist before the script runs.
    files: list[File]


def text(work: ScriptInput) -> str:
    start = ["#!/bin/bash", "set -euo pipefail", "umask 022", FUNCTIONS.strip()]
    stages = (_fill_placeholders, _packages, _downloads, _system, _start)
    return "\n".join([*start, *(line for stage in stages for line in stage(work))]) + "\n"


def _fill_placeholders(work: ScriptInput) -> Iterator[str]:
    placeholders, member = work.placeholders, work.context.member
    filled = {placeholders.link: "link", placeholders.resolver: "resolver"}
    # The addresses are handled in reverse, so that `link` ends up as the link of the first one.
    for ip in reversed(member.ips):
        family = addresses.family(ip)
        ranges = _ranges(work.context, family) if placeholders.mark in ip else [ip]
        yield f"own=$(retry address {family} {join(ranges)}) || fail 'no IPv{family} address fits'"
        yield f'read -r ip{family} link <<<"$own"'
        filled[placeholders.address(family)] = f"ip{family}"
    yield f"resolver=$(grep -sLE '^\\s*nameserver\\s+(127\\.|::1\\s*$)' {join(RESOLVER_FILES)} | head -1) || true"
    yield f"resolver=${{resolver:-{RESOLVER_FILES[0]}}}"
    if member.name == placeholders.name:
        source = "hostname -f" if work.machine.cloud == "aws" else "uname -n"
        yield f"name=$({source} | tr A-Z_ a-z- | tr -cd a-z0-9.-)"
        filled[placeholders.name] = "name"
    edits = ";".join(f"s|{placeholder}|${variable}|g" for placeholder, variable in filled.items())
    yield f'fill() {{ sed -i "{edits}" "$@"; }}'
    yield f"fill {join(file.path for file in work.files if placeholders.mark in file.content)}"


def _ranges(context: HostContext, family: int) -> list[str]:
    given = context.settings.kube.node_subnets
    own = [("" if selects else "!") + str(subnet) for selects, subnet in given if subnet.version == family]
    return own if any(selects for selects, _ in given) else ["0.0.0.0/0" if family == 4 else "::/0", *own]


def _packages(work: ScriptInput) -> Iterator[str]:
    setup, upgrade = work.setup, work.machine.upgrade_packages
    if work.machine.os.is_flatcar:
        return
    # cryptography is left out, since no certificate is made here. Amazon Linux's own curl conflicts with the package.
    python = ["python3"] if network.is_routed(work.context) else []
    wanted = join([*(name for name in setup.packages if name != "python3-cryptography"), *python, "tar"])
    wanted += " $(type curl &>/dev/null || echo curl)"
    if setup.package_manager == "apt":
        yield "export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1"
        yield "packages() { dpkg --force-confold --configure -a"
        yield f' {_APT} update; {_APT} --no-install-recommends "$@"; }}'
        yield from ["retry packages dist-upgrade"] if upgrade else []
        yield f"retry packages install {wanted}"
    else:
        yield from ["retry dnf -y upgrade"] if upgrade else []
        yield f"retry dnf -y install --setopt=install_weak_deps=0 {wanted}"
        yield f"modinfo {join(setup.modules)} &>/dev/null || retry dnf -y install $({EXTRA_MODULES_PACKAGE}) ||"
        yield " fail 'the package sources lack the modules of this kernel; use a newer image'"


def _downloads(work: ScriptInput) -> Iterator[str]:
    scratch = f"{paths.RELEASES}/.downloads"
    yield f"rm -rf {scratch}; mkdir -m700 {scratch}; cd {scratch}"
    yield "case $(uname -m) in x86_64) arch=amd64;; aarch64) arch=arm64;; *) fail neither amd64 nor arm64; esac"
    yield f"mirror={quote(work.context.settings.kube.artifact_mirror or 'https:/')}"
    artifacts = [artifact for component in work.components for artifact in component.downloads.artifacts]
    for item in artifacts:
        arm_sum = work.arm_sums.get(item.programs[0], "")
        listing = "" if item.sha256 and arm_sum else posixpath.basename(item.checksum_source)
        yield join(["release", item.folder, item.source, listing, item.sha256, arm_sum, *item.programs])
    for provider in work.providers:
        path = quote(f"{work.provider_dir}/{provider.name}")
        if provider.binary.url:
            yield f"download {quote(provider.binary.url)} {provider.binary.sha256} {path}; install -D got {path}"
        else:
            yield f"[ -x {path} ] || fail the image lacks {path}"
    if network.is_routed(work.context):
        yield from _programs(work.machine.kubeconfig)
    yield f"cd /; rm -r {scratch}"
    linked = defaultdict(list)
    for path, target in (link for component in work.components for link in component.links.items()):
        if not (work.machine.os.is_flatcar and path.startswith("/usr/")):
            linked[posixpath.dirname(path)].append(target)
    yield f"mkdir -p {join([*linked, *(folder.path for part in work.components for folder in part.folders)])}"
    for folder, targets in linked.items():
        # Multus sees only the CNI plugins' folder, so those are copied.
        yield f"{'install -t' if folder == paths.CNI_BIN else 'ln -sft'} {folder} {join(targets)}"


def _programs(login: Login) -> Iterator[str]:
    """Downloads the network's agents from the cluster, because they would make the userdata too large for AWS."""
    url = quote(login.server + published_agents.PATH)
    header = quote(f"Authorization: Bearer {login.token}")
    pick = quote('import json,sys;print(end=json.load(sys.stdin)["data"][sys.argv[1]])')
    yield f"program() {{ curl -fsSg -m 60 --noproxy '*' --cacert {paths.CLUSTER_CA} -H @- {url} <<<{header} |"
    yield f' python3 -c {pick} $1 >got && [ "$(sha256sum <got)" = "$1  -" ] && install -Dm644 got $2; }}'
    fetches = [
        f"retry program {published_agents.key(text)} {path}" for path, text in joining.published_programs().items()
    ]
    failure = "no route controller: the token is refused, or bootstrap has not enabled joining"
    yield f"{' && '.join(fetches)} || fail '{failure}'"


def _system(work: ScriptInput) -> Iterator[str]:
    setup = work.setup
    yield f"modprobe -a {join(setup.modules)} || echo going on, as they may be built in"
    yield f"sysctl -qp {kernel.sysctl_file({}).path}"
    if work.machine.os.family == "debian" and setup.openings.ports:
        yield from _if_block("grep -qs ^ENABLED=yes /etc/ufw/ufw.conf", *firewall.for_ufw(setup.openings))
    if work.machine.os.family == "rhel" and setup.openings.ports:
        yield from _if_block("systemctl -q is-active firewalld", *firewall.for_firewalld(setup.openings))
    if work.machine.os.family == "rhel":
        links = unmanaged_links(work.placeholders.link)
        calls = [["fill", links.path], ["nmcli", "general", "reload", "conf"]]
        yield from _if_block("systemctl -q is-active NetworkManager", [links], calls)
        yield "if [ -e /sys/fs/selinux/enforce ]; then"
        for pattern, kind in selinux.TYPES.items():
            yield " || ".join(f"semanage fcontext -{verb} -t {kind} {quote(pattern)}" for verb in "am")
        yield f"mkdir -p {join(selinux.FOLDERS)}; restorecon -R {join([*selinux.FOLDERS, paths.RELEASES])}; fi"


def _if_block(condition: str, files: Iterable[File], calls: Iterable[list[str]]) -> Iterator[str]:
    yield f"if {condition}; then"
    for file in files:
        yield f"install -Dm644 /dev/stdin {file.path} <<<{quote(file.content.removeprefix(HEADER).strip())}"
    yield from map(join, calls)
    yield "fi"


def _start(work: ScriptInput) -> Iterator[str]:
    for check in (check for component in work.components for check in component.program_checks):
        yield f"type -P {quote(check.program)} || fail {quote(f'{check.needed_by} lacks {check.program}')}"
    yield "systemctl daemon-reload"
    if work.setup.disable_swap:
        yield f"systemctl add-wants multi-user.target {kernel.SWAP_UNIT}; systemctl start {kernel.SWAP_UNIT}"
    names = join(component.unit for component in work.components)
    # The units are restarted rather than started, in case the image already runs a containerd.
    yield f"sync -f {paths.RELEASES}; systemctl enable {units.TARGET} {names}; systemctl restart {units.TARGET} {names}"
    yield f"install -D /dev/null {DONE}"
    if work.machine.upgrade_packages:
        yield "[ ! -e /run/reboot-required ] || systemctl reboot"
