"""Draws dist/bench.json as docs/performance.svg: `tools/env python -m tests.bench.chart`."""

import json
from xml.sax.saxutils import escape

from tests import lab

from .__main__ import RESULTS

LEFT, UNIT, STEP, MOST = 20, 300, 44, 2.2


def chart(results):
    """Only the races against another tool: a bar for our time as a multiple of theirs, and a tick for the target."""
    rows = [row for rows in results.values() for row in rows if row["theirs"] and row["unit"] == "s"]
    rows = [row for row in rows if row["limit"] and row["limit"] < MOST]
    height, even = STEP * len(rows) + 50, LEFT + UNIT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="760" height="{height}" fill="#fff"/>',
        f'<text x="{LEFT}" y="20">Our time over theirs (grey). Shorter is better; the tick is the target.</text>',
    ]
    for number, row in enumerate(rows):
        top, length, tick = 50 + STEP * number, UNIT * min(row["figure"], MOST), LEFT + UNIT * row["limit"]
        colour = "#2b7bba" if row["met"] else "#d9822b"
        parts += [
            f'<text x="{LEFT}" y="{top}">{escape(row["work"])}, beside {escape(row["beside"])}</text>',
            f'<rect x="{LEFT}" y="{top + 6}" width="{even - LEFT}" height="14" fill="#e4e4e4"/>',
            f'<rect x="{LEFT}" y="{top + 6}" width="{length:.0f}" height="14" fill="{colour}"/>',
            f'<path d="M{tick:.0f} {top + 3}v20" stroke="#000" stroke-width="2"/>',
            f'<text x="{max(LEFT + length, tick, even) + 8:.0f}" y="{top + 18}">{row["figure"]:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (lab.CHECKOUT / "docs/performance.svg").write_text(chart(json.loads(RESULTS.read_text())))
