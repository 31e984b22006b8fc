"""Records the interface of a release for the tests: `tools/env python tools/release_interface.py COMMIT`."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from tools import interface, releases
from tools.releases import RECORDS, ROOT


def of_commit(commit: str) -> interface.Interface:
    with tempfile.TemporaryDirectory() as folder:
        collection = releases.export(commit, Path(folder)) / releases.COLLECTION
        return interface.read(collection, interface.listed(collection))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the release's commit or tag")
    command = ["git", "rev-parse", "--verify", "--short=7", f"{parser.parse_args().commit}^{{commit}}"]
    commit = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout.strip()
    if not commit:
        parser.error("there is no such commit")
    record = json.dumps(of_commit(commit), indent=1)
    path = RECORDS / commit / "interface.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{record}\n")
    print(path.relative_to(ROOT))


if __name__ == "__main__":
    main()
