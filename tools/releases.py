"""The code of a release, which is taken from git, and the folder of what is recorded of it."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "tests/unit/promises/releases"
FIRST = "f3feec9"
COLLECTION = "ansible_collections/boatyard/kube"


def export(commit: str, folder: Path) -> Path:
    """Fills a folder for ANSIBLE_COLLECTIONS_PATH, and returns it."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise LookupError(f"git has no commit {commit}; in a shallow clone, run `git fetch --unshallow`")
    (folder / COLLECTION).mkdir(parents=True)
    subprocess.run(["tar", "-x"], cwd=folder / COLLECTION, input=archive.stdout, check=True)
    return folder
