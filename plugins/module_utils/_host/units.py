"""The text of systemd units."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .._base import paths
from .files import HEADER, File

TARGET = "kubernetes.target"
RESTART_SECONDS = 2

TARGET_FILE = File(
    f"{paths.UNITS}/{TARGET}", f"{HEADER}[Unit]\nDescription=Kubernetes\n\n[Install]\nWantedBy=multi-user.target\n"
)


def service(
    name: str,
    command: Sequence[str],
    *,
    user: str = "",
    after: Sequence[str] = (),
    settings: Sequence[str] = (),
    hooks: Sequence[str] = (),
) -> File:
    """Renders a service. `hooks` are environment variables in which a drop-in can append words to the command."""
    words = [*command_words(command), *(f"${hook}" for hook in hooks)]
    confined = [f"User={user}", "NoNewPrivileges=yes", "ProtectSystem=full", "ProtectHome=yes", "PrivateTmp=yes"]
    lines = [
        "[Unit]",
        f"Description={name}",
        f"PartOf={TARGET}",
        "Wants=network-online.target",
        "After=" + " ".join(["network-online.target", *after]),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "ExecStart=" + " \\\n  ".join(words),
        *(f"Environment={hook}=" for hook in hooks),
        "Restart=always",
        f"RestartSec={RESTART_SECONDS}",
        "LimitNOFILE=1048576",
        *(confined if user else []),
        *settings,
        "",
        "[Install]",
        f"WantedBy={TARGET}",
    ]
    return File(f"{paths.UNITS}/{name}.service", HEADER + "\n".join(lines) + "\n", 0o600, shown=True)


def credential_path(name: str, path: str) -> str:
    """Returns where the service finds its copy of a file of /etc/kubernetes."""
    return f"/run/credentials/{name}.service/{_credential_name(path)}"


def with_credentials(unit: str, copied: Sequence[str]) -> str:
    lines = "".join(f"LoadCredential={_credential_name(path)}:{path}\n" for path in copied)
    return unit.replace("\n[Service]\n", f"\n[Service]\n{lines}", 1)


def source_of(unit: str, path: str) -> str:
    """Returns the file of which `path` is the unit's copy, or else `path`."""
    sources = dict(re.findall(r"^LoadCredential=([^:]+):(.*)$", unit, re.M))
    return str(sources.get(path.rpartition("/")[2], path)) if path.startswith("/run/credentials/") else path


def _credential_name(path: str) -> str:
    return path.removeprefix(f"{paths.KUBERNETES}/").replace("/", "+")


def command_words(command: Sequence[str]) -> list[str]:
    return [quote(word).replace("$", "$$") for word in command]


def command_in(unit: str) -> list[str]:
    """Returns the command from which `service` rendered this unit."""
    lines = re.search(r"^ExecStart=((?:.* \\\n  )*.*)", unit, re.M)
    return [_unquote(word.replace("$$", "$")) for word in lines[1].split(" \\\n  ")] if lines else []


def quote(word: str) -> str:
    """Quotes one word of a unit's setting, so that systemd interprets nothing in it."""
    if re.fullmatch(r"[A-Za-z0-9_/=:,.+@-]+", word):
        return word
    escaped = re.sub(r'[\\"]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped) + '"'


def _unquote(word: str) -> str:
    if not word.startswith('"'):
        return word
    escapes = r"\\x([0-9a-f]{2})|\\(.)|%(%)"
    return re.sub(escapes, lambda match: match[2] or match[3] or chr(int(match[1], 16)), word[1:-1])


def environment_file(path: str, variables: Mapping[str, str]) -> File:
    """Renders a private file for variables that must stay out of the unit, which systemd shows to every user."""
    escaped = {name: re.sub(r'[\\"$`]', r"\\\g<0>", value) for name, value in variables.items()}
    return File(path, HEADER + "".join(f'{name}="{value}"\n' for name, value in sorted(escaped.items())), 0o600)
