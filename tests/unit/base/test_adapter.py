import json

import pytest
from ansible.module_utils.testing import patch_module_args
from ansible_collections.boatyard.kube.plugins.module_utils._adapter import run_module


def test_a_module_that_crashes_names_its_exception(capsys):
    with patch_module_args({}), pytest.raises(SystemExit):
        run_module(lambda call: call.params["absent"], {})

    result = json.loads(capsys.readouterr().out)
    assert (result["failed"], result["msg"]) == (True, "a bug in boatyard.kube (KeyError: 'absent')")
