"""Draws the first table of docs/performance.md, so that each figure is written only there."""

import html
import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
CHART = PAGE.parent / "pictures/performance.svg"
SERIES = {"DuckDB, 1 core": "#9aa3ad", "Erne, 1 core": "#1f6feb", "Erne, 2 cores": "#8fbcff"}
WIDTH, LABELS, BARS, TOP, BAR, GROUP = 900, 400, 440, 44, 12, 50


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more}>{html.escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 1}" fill="{colour}"/>'


def chart() -> str:
    rows = re.findall(r"(?m)^\| ([^|]+) \| ([\d.]+) s \| ([\d.]+) s \|[^|]*\|[^|]*\| ([\d.]+) s \|", PAGE.read_text())
    scale = BARS / max(float(seconds) for row in rows for seconds in row[1:])
    height = TOP + GROUP * len(rows)
    parts = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>']
    parts.append(text(LABELS - 12, 22, "Seconds for 4,000,000 rows", ' text-anchor="end" font-weight="bold"'))
    for number, (name, colour) in enumerate(SERIES.items()):
        parts += [bar(LABELS + number * 150, 12, BAR, colour), text(LABELS + number * 150 + 18, 22, name)]
    for index, (name, *times) in enumerate(rows):
        top = TOP + index * GROUP
        parts.append(text(LABELS - 12, top + 22, name, ' text-anchor="end"'))
        for number, (seconds, colour) in enumerate(zip(times, SERIES.values(), strict=True)):
            y, width = top + number * BAR, float(seconds) * scale
            parts += [bar(LABELS, y, width, colour), text(LABELS + width + 5, y + 9, seconds, ' font-size="10"')]
    style = 'font-family="sans-serif" font-size="12" fill="#1f2328"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {style}>', *parts, "</svg>\n"]
    )


if __name__ == "__main__":
    CHART.write_text(chart())
