"""Draws results of `compare.py --json` as one SVG, with a panel of bars for each file."""

import argparse
import json
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from peers.contender import TRANSFORMS

HEADINGS = {"ram": "From RAM", "disk": "Cold disk", "simulated-disk": "Cold hard disk (simulated)"}
MARGIN = 20
NAMES_WIDTH = 212
PANEL_WIDTH = 320
LONGEST_BAR = 240
ROWS_TOP = 100
ROW_HEIGHT = 28
BAR_HEIGHT = 18
# The chart brings its own background: a page's theme need not be the one that the browser reports.
STYLE = """
text { font: 14px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 17px } .title, .strong { font-weight: 600 } .note { font-size: 12.5px; fill: #59636e }
.card { fill: #ffffff; stroke: #d1d9e0 } .ours { fill: #0969da } .peer { fill: #a3adb8 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d } .ours { fill: #4493f8 } .peer { fill: #656c76 }
}
"""


def text(x: float, y: float, content: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}" text-anchor="{anchor}">{escape(content)}</text>'


def baseline(row: int) -> int:
    return ROWS_TOP + row * ROW_HEIGHT + BAR_HEIGHT - 4


def panel(results: dict[str, Any], names: list[str], left: int) -> list[str]:
    rates = {each["name"]: each["median"] for each in results["contenders"] if "median" in each}
    parts = [text(left, ROWS_TOP - 14, HEADINGS[results["storage"]], "strong")]
    for row, name in enumerate(names):
        if name not in rates:
            parts.append(text(left, baseline(row), "not measured", "note"))
            continue
        ours = name == "seekless"
        length = LONGEST_BAR * rates[name] / max(rates.values())
        parts.append(
            f'<rect x="{left}" y="{ROWS_TOP + row * ROW_HEIGHT}" width="{length:.1f}" height="{BAR_HEIGHT}" rx="2"'
            f' class="{"ours" if ours else "peer"}"/>'
        )
        parts.append(text(left + length + 7, baseline(row), f"{rates[name]:,.0f}", "strong" if ours else ""))
    return parts


def draw(panels: list[dict[str, Any]]) -> str:
    # The fastest in the first panel comes first.
    titles = {
        each["name"]: each["title"]
        for results in panels
        for each in sorted(results["contenders"], key=lambda each: -each.get("median", 0))
    }
    first = panels[0]
    caption = f"{TRANSFORMS[first['transform']]}, on {first['cores']} cores of {first['processor']}."
    width = 2 * MARGIN + NAMES_WIDTH + PANEL_WIDTH * max(len(panels), 2)
    height = ROWS_TOP + len(titles) * ROW_HEIGHT + MARGIN // 2
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        "<title>Images a second of Seekless and other loaders</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="6" class="card"/>',
        text(MARGIN, 32, "Images a second", "title"),
        text(width - MARGIN, 32, "Each panel has its own scale.", "note", "end"),
        text(MARGIN, 53, caption, "note"),
    ]
    for row, (name, title) in enumerate(titles.items()):
        parts.append(text(MARGIN + NAMES_WIDTH - 12, baseline(row), title, "strong" * (name == "seekless"), "end"))
    for index, results in enumerate(panels):
        parts += panel(results, list(titles), MARGIN + NAMES_WIDTH + index * PANEL_WIDTH)
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="what compare.py --json wrote")
    parser.add_argument("--output", type=Path, required=True, help="the SVG file")
    arguments = parser.parse_args()
    try:
        panels = [json.loads(path.read_text()) for path in arguments.results]
        if len({(each["transform"], each["cores"], each["processor"]) for each in panels}) > 1:
            parser.error("these results differ in transform, cores or processor, so one caption cannot describe them")
        arguments.output.write_text(draw(panels))
    except OSError as error:
        parser.error(str(error))
    except (ValueError, KeyError, TypeError) as error:
        parser.error(f"these are not all results of compare.py --json: {error!r}")


if __name__ == "__main__":
    main()
