"""The units of a component that does its work on a timer.

The component's own unit only checks that the work can be done, and then stays active. It starts the timer, and
stopping it stops the timer and a running job.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._base import paths
from . import units
from .files import HEADER, File
from .health import Health
from .stale_state import StaleState


@dataclass(frozen=True)
class Timer:
    # The component's unit is NAME.service, and the job's are JOB.service and JOB.timer.
    name: str
    description: str
    job: str
    job_description: str
    command: Sequence[str]
    # These are the settings of the section [Timer].
    schedule: Sequence[str]
    # Both services have these settings.
    settings: Sequence[str] = ()
    # If set, the component's unit starts even if its check fails, and leaves the reason in the journal.
    may_fail_check: bool = False

    @property
    def check_command(self) -> list[str]:
        return [*self.command, "--check"]

    @property
    def files(self) -> list[File]:
        shared = ["Type=oneshot", f"SyslogIdentifier={self.job}", "NoNewPrivileges=yes", *self.settings]
        texts = {
            f"{self.name}.service": [
                "[Unit]",
                f"Description={self.description}",
                f"PartOf={units.TARGET}",
                f"Wants={self.job}.timer",
                "StartLimitIntervalSec=0",
                "\n[Service]",
                f"ExecStart={'-' * self.may_fail_check}{' '.join(units.command_words(self.check_command))}",
                "RemainAfterExit=yes",
                f"RuntimeDirectory={self.name}",
                *shared,
                "\n[Install]",
                f"WantedBy={units.TARGET}",
            ],
            f"{self.job}.service": [
                "[Unit]",
                f"Description={self.job_description}",
                f"PartOf={self.name}.service",
                f"After={self.name}.service",
                "StartLimitIntervalSec=0",
                "\n[Service]",
                f"ExecStart={' '.join(units.command_words(self.command))}",
                *shared,
                # A round that prints nothing leaves no line in the journal.
                "LogLevelMax=notice",
                "SyslogLevel=notice",
            ],
            f"{self.job}.timer": [
                "[Unit]",
                f"Description={self.job_description}",
                f"PartOf={self.name}.service",
                "\n[Timer]",
                *self.schedule,
                "AccuracySec=1",
            ],
        }
        return [File(f"{paths.UNITS}/{name}", HEADER + "\n".join(lines) + "\n") for name, lines in texts.items()]

    @property
    def health(self) -> Health:
        return Health(command=["systemctl", "is-active", f"{self.job}.timer"], timeout=10)

    def stale_state(self, key: str, removed: Sequence[str] = ()) -> StaleState:
        """Returns what has to go when the component does: the timer, a failed job, and the `removed` files."""
        ending = [["systemctl", verb, f"{self.job}.service"] for verb in ("stop", "reset-failed")]
        return StaleState(key, paths=list(removed), units=[f"{self.job}.timer"], commands=ending)
