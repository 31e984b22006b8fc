"""Runs `make` targets side by side, each in a berth of the lab, and prints each one's output when it ends.

TARGET/NAME stands for `make TARGET S=NAME`. `make check` comes first, while the lab fetches its software.
"""

import os
import queue
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests import lab

# Some of a scenario is waiting, which a second one fills. More only slow each other down on two cores.
JOBS = int(os.environ.get("LAB_JOBS", "2"))


def shortened(line):
    """A failed assertion quotes a whole run on one line, and the run's error comes late in it."""
    error = line.find("[ERROR]", 200)
    if len(line) <= 900:
        return line
    return f"{line[:200]} ... {line[error : error + 700] if error > 0 else line[-700:]}"


def _cause(target, output):
    """Repeated at the very end, which is all that some CI systems show."""
    log = lab.LAB_DIR / "molecule" / f"{target[-1].removeprefix('S=')}.log"
    lines = (log.read_text() if target[0] == "scenario" and log.exists() else output).splitlines()
    telling = [line for line in lines if re.match(r"E +(\[ERROR\]|fatal|assert|\w+Error)|tests/\S+: in |FAILED", line)]
    return "\n".join(shortened(line) for line in (telling or lines)[-20:])


def run_all(targets, jobs):
    berths = queue.SimpleQueue()
    for berth in range(1, jobs + 1):
        berths.put(str(berth))

    def run(target):
        berth, started = berths.get(), time.monotonic()
        options = {"env": {**os.environ, "LAB_BERTH": berth}, "cwd": lab.CHECKOUT, "stdin": subprocess.DEVNULL}
        make = ["make", "--no-print-directory", *target]
        done = subprocess.run(make, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
        if target[0] == "scenario":
            subprocess.run(["tests/lab/lab", "discard"], check=True, **options)
        berths.put(berth)
        verdict = (
            f"{'FAILED' if done.returncode else 'passed'} in {time.monotonic() - started:.0f} s: {' '.join(target)}"
        )
        print(done.stdout, verdict, sep="", flush=True)
        return done.returncode, verdict + (f"\n{_cause(target, done.stdout)}" if done.returncode else "")

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(run, targets))


if __name__ == "__main__":
    with subprocess.Popen(["make", "--no-print-directory", "check"], cwd=lab.CHECKOUT) as check:
        lab.start_services()
    if check.returncode:
        lab.down()
        sys.exit("FAILED: check")
    results = run_all([target.replace("/", " S=").split() for target in sys.argv[1:]], min(JOBS, 4))
    print(*(verdict for _, verdict in results), sep="\n")
    sys.exit(any(code for code, _ in results))
