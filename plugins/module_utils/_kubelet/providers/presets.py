"""The credential providers of AWS, Azure and Google Cloud, with the settings that their vendors use."""

from __future__ import annotations

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "ecr": {
        "name": "ecr-credential-provider",
        "matchImages": [
            "*.dkr.ecr.*.amazonaws.com",
            "*.dkr.ecr.*.amazonaws.com.cn",
            "*.dkr.ecr.*.amazonaws.eu",
            "*.dkr.ecr.*.c2s.ic.gov",
            "*.dkr.ecr.*.sc2s.sgov.gov",
            "*.dkr.ecr.*.cloud.adc-e.uk",
            "*.dkr.ecr.*.csp.hci.ic.gov",
            "*.dkr.ecr-fips.*.amazonaws.com",
            "*.dkr-ecr.*.on.aws",
            "*.dkr-ecr-fips.*.on.aws",
            "*.dkr-ecr.*.on.amazonwebservices.com.cn",
            "public.ecr.aws",
            "ecr-public.aws.com",
        ],
        "defaultCacheDuration": "12h",
    },
    "acr": {
        "name": "acr-credential-provider",
        "matchImages": ["*.azurecr.io", "*.azurecr.cn", "*.azurecr.de", "*.azurecr.us"],
        "defaultCacheDuration": "10m",
        "args": ["/etc/kubernetes/azure.json"],
    },
    "gcp": {
        "name": "auth-provider-gcp",
        "matchImages": ["container.cloud.google.com", "gcr.io", "*.gcr.io", "*.pkg.dev"],
        "defaultCacheDuration": "1m",
        "args": ["get-credentials", "--v=3"],
    },
}
