"""The standard library's reader of TOML, or on Python 3.9 the package that it was made from."""

import sys

if sys.version_info >= (3, 11):
    from tomllib import loads
else:
    from tomli import loads

__all__ = ["loads"]
