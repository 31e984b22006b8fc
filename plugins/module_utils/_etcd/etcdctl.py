"""The script behind the command etcdctl, which fills in the flags that reach the local member."""

from __future__ import annotations

import shlex

from .._host.files import HEADER, File
from .client import Etcd

# It passes flags and sets no variables, because etcdctl refuses a flag beside its ETCDCTL_ variable. A default is left
# out once the user gives either, because a second --endpoints would add to the first.
_SCRIPT = """#!/bin/sh
{header}own_endpoints=$ETCDCTL_ENDPOINTS$ETCDCTL_DISCOVERY_SRV
own_ca=$ETCDCTL_CACERT
own_identity=$ETCDCTL_CERT$ETCDCTL_KEY
for word; do
  case ${{word%%=*}} in
    --) break ;;
    --endpoints | --discovery-srv | -d) own_endpoints=yes ;;
    --cacert) own_ca=yes ;;
    --cert | --key) own_identity=yes ;;
  esac
done
[ -n "$own_endpoints" ] || set -- {endpoints} "$@"
[ -n "$own_ca" ] || set -- {ca} "$@"
[ -n "$own_identity" ] || set -- {cert} {key} "$@"
exec {program} "$@"
"""


def script(path: str, program: str, client_url: str) -> File:
    endpoints, ca, cert, key = map(shlex.quote, Etcd(client_url).etcdctl_flags)
    text = _SCRIPT.format(header=HEADER, endpoints=endpoints, ca=ca, cert=cert, key=key, program=shlex.quote(program))
    return File(path, text, 0o755)
