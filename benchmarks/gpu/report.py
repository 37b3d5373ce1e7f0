"""Writes the report as JSON, and the same as text."""

import json
from pathlib import Path
from typing import Any


def format_cell(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(format_cell, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


def format_table(rows: dict[str, dict[str, Any]]) -> list[str]:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [["", *columns], *([name, *(format_cell(row.get(key)) for key in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "   ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def format_part(name: str, part: dict[str, Any]) -> list[str]:
    if part["status"] == "not run":
        return []
    lines = ["", f"== {name}: {part['status']}, {part['seconds']:.0f} s"]
    for title, rows in part["tables"].items():
        lines += [title, *format_table(rows)]
    lines += [f"Skipped: {reason}" for reason in part["skipped"]]
    lines += [f"FAILED: {reason}" for reason in part["failed"]]
    return lines + [f"  | {line}" for line in part.get("log", [])]


def format_report(report: dict[str, Any]) -> str:
    about = report["bundle"]
    lines = [f"{about['wheel']}, of commit {about['commit']}, with {about['images']} images from {about['source']}"]
    if report["brief"]:
        lines.append("This was a brief run. Its figures say nothing about speed.")
    if report["device"] == "cpu":
        lines.append("Feeding and training were rehearsed on the CPU. Their figures say nothing about a GPU.")
    for name, part in report["parts"].items():
        lines += format_part(name, part)
    lines += ["", f"== Finished in {report['seconds']:.0f} s"]
    for status in ("passed", "skipped", "failed", "not run"):
        if names := [name for name, part in report["parts"].items() if part["status"] == status]:
            lines.append(f"{status.upper()}: {', '.join(names)}")
    return "\n".join(lines) + "\n"


def write_report(report: dict[str, Any], folder: Path) -> str:
    text = format_report(report)
    (folder / "seekless-report.json").write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    (folder / "seekless-report.txt").write_text(text, encoding="utf-8")
    return text
