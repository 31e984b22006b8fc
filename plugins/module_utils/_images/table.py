"""What the tables of an export and of a restore share."""

SHORT_DIGEST = len("sha256:") + 12
