#!/usr/bin/python3
"""A credential provider that answers with the login in its environment, for whatever registry it is asked about."""

import json
import os
import sys

request = json.load(sys.stdin)
if request["kind"] != "CredentialProviderRequest" or "PASSWORD" not in os.environ:
    sys.exit("no PASSWORD, or not a request")
login = {"username": sys.argv[1], "password": os.environ["PASSWORD"]}
response = {"apiVersion": request["apiVersion"], "kind": "CredentialProviderResponse", "cacheKeyType": "Registry"}
json.dump({**response, "auth": {request["image"].partition("/")[0]: login}}, sys.stdout)
