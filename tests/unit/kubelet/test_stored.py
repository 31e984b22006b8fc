"""The state files that earlier releases left on nodes load without losing a value."""

from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth import refresh
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.providers import install_record

from tests.unit.promises.test_stored import lost_in_reading

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize(
    ("load", "sample"), [(install_record.load, "ledger-format-1.json"), (refresh.load, "auth-format-1.json")]
)
def test_a_sample_opens_with_every_value(load, sample):
    assert lost_in_reading((SAMPLES / sample).read_text(), load(str(SAMPLES / sample))) == []


@pytest.mark.parametrize("load", [install_record.load, refresh.load])
@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 2}', "newer release"), ("", "damaged"), ("[]", "damaged")]
)
def test_any_other_file_is_refused(load, content, message, tmp_path):
    (tmp_path / "state").write_text(content)
    with pytest.raises(Failure, match=message):
        load(str(tmp_path / "state"))
