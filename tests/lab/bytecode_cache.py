"""For a host's Python: keeps what it compiles from Ansible's archives, which is most of the cost of a task."""

import _imp
import marshal
import os
import zipimport
from types import CodeType

_FOLDER = "/var/cache/lab-bytecode"
_compile = vars(zipimport)["_compile_source"]


def _cached(path: str, source: bytes) -> CodeType:
    kept = f"{_FOLDER}/{_imp.source_hash(0, source).hex()}"
    try:
        with open(kept, "rb") as file:
            code: CodeType = marshal.load(file)
    except (OSError, EOFError, ValueError):
        code = _compile(path, source)
        try:
            os.makedirs(_FOLDER, exist_ok=True)
            with open(f"{kept}.{os.getpid()}", "wb") as draft:
                marshal.dump(code, draft)
            os.rename(draft.name, kept)
        except OSError:
            pass
    vars(_imp)["_fix_co_filename"](code, path)
    return code


vars(zipimport)["_compile_source"] = _cached
