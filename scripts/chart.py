#!/usr/bin/env python3
"""Draws one table of the benchmark's JSON as an SVG chart of each row's ratio.

scripts/chart.py target/tmp/race.json > docs/speed.svg
"""

import argparse
import json
import math
import sys
from html import escape
from pathlib import Path

WIDTH, ROW, TOP, NAMES = 420, 15, 66, 150
BARS = WIDTH - NAMES - 50
FASTER, SLOWER, INK, GRID = "#2f7ec7", "#d1642c", "#24292f", "#d8dee4"


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 11) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}" fill="{INK}">{escape(words)}</text>'


def column(rows: list[tuple[str, float]], powers: range, height: int) -> list[str]:
    """Bars from 1x, on a scale with a line at each of these powers of two."""

    def x(ratio: float) -> float:
        return NAMES + BARS * (math.log2(ratio) - powers[0]) / (powers[-1] - powers[0])

    shapes = []
    for ratio in (2.0**power for power in powers):
        colour = INK if ratio == 1 else GRID
        shapes.append(f'<path d="M{x(ratio):.1f} {TOP}v{height * ROW}" stroke="{colour}"/>')
        shapes.append(text(x(ratio), TOP - 5, f"{ratio:g}x", "middle"))
    for index, (name, ratio) in enumerate(rows):
        y, (left, right) = TOP + index * ROW, sorted([x(1), x(ratio)])
        size = f'width="{right - left:.1f}" height="{ROW - 4}"'
        colour = FASTER if ratio >= 1 else SLOWER
        shapes.append(f'<rect x="{left:.1f}" y="{y + 2}" {size} fill="{colour}"/>')
        shapes += [text(NAMES - 6, y + 11, name, "end"), text(right + 4, y + 11, f"{ratio:.2f}")]
    return shapes


def chart(rows: list[tuple[str, float]], title: str, subtitle: str) -> str:
    rows = sorted(rows, key=lambda row: -row[1])
    least, most = (math.log2(row[1]) for row in (rows[-1], rows[0]))
    powers = range(min(math.floor(least), 0), max(math.ceil(most), 1) + 1)
    height = math.ceil(len(rows) / 2)
    size = f'width="{2 * WIDTH}" height="{TOP + height * ROW + 12}"'
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">',
        f'<rect {size} fill="white"/>',
        text(12, 22, title, size=15),
        text(12, 39, subtitle),
    ]
    for index, part in enumerate([rows[:height], rows[height:]]):
        moved = f'<g transform="translate({index * WIDTH})">'
        shapes += [moved, *column(part, powers, height), "</g>"]
    return "\n".join([*shapes, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="what cargo bench --bench race saved")
    parser.add_argument("--section", default="kernels", help="the table to draw (default kernels)")
    options = parser.parse_args()
    try:
        report = json.loads(options.results.read_bytes())
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {options.results}: {error}")
    table = next((it for it in report["tables"] if it["section"] == options.section), None)
    rows = [(row["name"], row["ratio"]) for row in table["rows"] if row["ratio"]] if table else []
    if not table or not rows:
        sys.exit(f"{options.results} has no ratios in a table named {options.section}")
    own, *peers = table["drivers"]
    mean = math.exp(sum(math.log(ratio) for _, ratio in rows) / len(rows))
    title = f"Speed of {own} against the faster of {' and '.join(peers)}"
    subtitle = f"{report['cpu']}, {report['date'][:10]}; geometric mean {mean:.2f}x"
    print(chart(rows, title, subtitle))


if __name__ == "__main__":
    main()
