"""Runs a scenario of extensions/molecule."""

import re
import tempfile

from tests import lab


def run_scenario(name):
    # In a folder that an earlier run has used, molecule would take the hosts for prepared.
    with tempfile.TemporaryDirectory() as folder:
        settings = (f"MOLECULE_EPHEMERAL_DIRECTORY={folder}", "NO_COLOR=1")
        done = lab.run("env", f"--chdir={lab.CHECKOUT}", *settings, "molecule", "test", "--scenario-name", name)
    output = done.stdout + done.stderr
    succeeded = re.findall(rf"^{name} > (\w+): Executed: Successful", output, re.M)
    assert {"converge", "idempotence"} <= set(succeeded), output
    return succeeded
