"""What the action backup adds to its export for the Helm releases."""

import json
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.boatyard.kube.plugins.action.internal.backup import ActionModule
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.charts import InstalledRelease
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.control_plane import ControlPlaneData
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.key_check import ControlPlaneKeys

POD = {"kind": "Pod", "spec": {"containers": [{"image": "web:1"}]}}


def options_and_warnings(releases, wanted):
    answer = ControlPlaneData(ControlPlaneKeys({}), None, [], [], releases=releases)
    warnings, answers = [], {"cp": codec.loads(ControlPlaneData, codec.dumps(answer))}
    variables = {"hostvars": {"cp": {"addons_charts": wanted}}}
    action = SimpleNamespace(variables=variables, _display=SimpleNamespace(warning=warnings.append), _gaps=[])
    return ActionModule._for_charts(action, SimpleNamespace(is_controller=True), answers), warnings


def test_the_images_are_added_and_only_a_remote_chart_without_a_copy_is_named():
    remote = {"chart": "oci://registry.test/shop", "version": "v1.0.0"}
    wanted = {"shop": remote, "new": remote, "own": {"chart": "charts/own"}}
    options, (warning,) = options_and_warnings([InstalledRelease("default", "shop", "1.0.0", True, [POD])], wanted)
    assert json.loads(Path(*options["manifests"]).read_text())["items"] == [POD]
    assert "lacks the charts of new, since" in warning


def test_a_cluster_without_charts_gets_nothing():
    assert options_and_warnings([], None) == ({}, [])
