"""Documentation of the options that find the export to restore. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  export:
    description:
      - The id of the export. The default is the newest good one.
      - If the export is C(FAILED), the images that it did save are restored, with a warning.
    type: str
  name:
    description: Consider only exports with this name. Without it, a store that has several names gives a warning.
    type: str
  aws:
    description:
      - The AWS identity for an S3 store that names no login of its own, and for a target in ECR.
      - The default is whatever boto3 finds on the host that reads the store.
    type: dict
    suboptions:
      access_key:
        description: The id of an access key.
        type: str
      secret_key:
        description: The secret of O(aws.access_key).
        type: str
      session_token:
        description: The token of a temporary key.
        type: str
      profile:
        description: A profile in the AWS configuration of the host that reads the store.
        type: str
"""
