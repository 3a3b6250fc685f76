"""Draws the GPU table of docs/performance.md as docs/images/speed.svg: python3 tests/bench/chart.py"""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
LEFT, PER_DOUBLING, ROW, TOP = 110, 100, 24, 34
MIN_RATIO, MAX_RATIO = 0.5, 16


def to_x(ratio: float) -> float:
    return round(LEFT + PER_DOUBLING * math.log2(ratio / MIN_RATIO), 1)


def read_gpu_rows() -> list[tuple[str, float]]:
    """Return the name and the speed ratio of each row."""
    section = (DOCS / "performance.md").read_text().split("## The engine on the GPU")[1].split("###")[0]
    rows = [line.split("|") for line in section.splitlines() if re.match(r"\| `", line)]
    return [(cells[1].strip(" `"), float(cells[5])) for cells in rows]


def main() -> None:
    rows = read_gpu_rows()
    bottom = TOP + ROW * len(rows)
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{to_x(MAX_RATIO) + 30}" height="{bottom + 28}"'
            ' font-family="sans-serif" font-size="13">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20">Times as fast as the best peer on an H100.</text>',
    ]
    for ratio in (0.5, 1, 2, 4, 8, 16):
        parts.append(f'<path d="M{to_x(ratio)} {TOP}V{bottom}" stroke="{"#555" if ratio == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{to_x(ratio)}" y="{bottom + 18}" text-anchor="middle">{ratio:g}</text>')
    for index, (name, ratio) in enumerate(rows):
        y = TOP + ROW * index + ROW // 2
        parts.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{name}</text>')
        parts.append(f'<path d="M{to_x(1)} {y}H{to_x(ratio)}" stroke="#2a7ab9" stroke-width="14"/>')
        parts.append(f'<text x="{to_x(min(ratio, 1)) - 6}" y="{y + 4}" text-anchor="end">{ratio:g}</text>')
    (DOCS / "images" / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
