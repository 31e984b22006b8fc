"""`make bench`, or `make bench B="NAME ..."`. Prints medians and ratios, and keeps all times in dist/bench.json."""

import importlib
import json
import statistics
import sys
from dataclasses import asdict

from tests import lab

from .measure import Row

# Each has BENCHMARKS: by name, functions that yield rows.
SUITES = ("plugins", "images", "cluster", "planning", "memory")
SUITES += ("archive_memory", "restore_memory", "copy_memory", "download", "recovery")
RESULTS = lab.CHECKOUT / "dist" / "bench.json"


def shown(row: Row) -> str:
    ours = f"{row.work}: {statistics.median(row.ours):.4g} {row.unit}"
    theirs = f"; {row.beside}: {statistics.median(row.theirs):.4g}; ratio {row.figure:.2f}" if row.theirs else ""
    verdict = "" if row.limit is None else f"; at most {row.limit:.3g}: {'met' if row.met else 'MISSED'}"
    return ours + theirs + verdict


def main(wanted: list[str]) -> None:
    suites = [suite for suite in SUITES if not wanted or suite in (name.partition("/")[0] for name in wanted)]
    known = {
        f"{suite}/{name}": benchmark
        for suite in suites
        for name, benchmark in importlib.import_module(f"tests.bench.{suite}").BENCHMARKS.items()
    }
    if unknown := set(wanted) - {*SUITES, *known}:
        sys.exit(f"There is no {', '.join(unknown)}; choose from {', '.join([*SUITES, *known])}")
    RESULTS.parent.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if wanted and RESULTS.exists() else {}
    for name, benchmark in known.items():
        if not wanted or {name, name.partition("/")[0]} & {*wanted}:
            results[name] = []
            for row in benchmark():
                print(shown(row), flush=True)
                results[name].append({**asdict(row), "figure": row.figure, "met": row.met})
                RESULTS.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
