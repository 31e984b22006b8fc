"""machine-controller's KubeletConfigs, as fields of a KubeletConfiguration."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.errors import Problems
from .._kubelet import schema
from .._kubelet.arguments import read_pairs
from .._kubelet.spec import ANY_VERSION
from . import go_json

# Maps each key to the separator within its pairs, or to "" if its value is not a list of pairs.
_KEYS = {
    **dict.fromkeys(("KubeReserved", "SystemReserved"), "="),
    "EvictionHard": "<",
    **dict.fromkeys(("MaxPods", "ContainerLogMaxSize", "ContainerLogMaxFiles"), ""),
    **dict.fromkeys(("ImageGCHighThresholdPercent", "ImageGCLowThresholdPercent"), ""),
    **dict.fromkeys(("ImageMinimumGCAge", "ImageMaximumGCAge"), ""),
}


def read_kubelet_configs(value: object) -> dict[str, Any]:
    problems, config = Problems(), {}
    for key, given in go_json.fields(value, _KEYS, problems).items():
        name = key[0].lower() + key[1:]
        with problems.about(key):
            paired = _KEYS[key] and not isinstance(given, dict)
            read = read_pairs(list(map(values.text, values.items(given))), _KEYS[key]) if paired else given
            config[name] = schema.FIELDS[name](read, ANY_VERSION)
    problems.raise_if_any()
    return config
