"""Writes docs/reference from the declarations of the plugins and the functions."""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIRECTORY = ROOT / "docs/reference"
INDEX = """# Reference

These pages are `erne describe --markdown`. Every block also takes the options for [wiring](../job-files.md#wiring), and
[`dead_letter_output`](../running.md#bad-rows). [job.schema.json](job.schema.json) is a JSON Schema of job files.

| Page | Covers |
|---|---|
| [functions](functions.md) | The operators and functions of Sql. |
"""
FUNCTIONS = """# Functions

This page is `erne describe functions --markdown`. [Transforms](../transforms.md#sql) has the rest of the language. A
null argument gives null, unless an entry says otherwise. Positions count UTF-16 units from 1.
"""


def pages(erne: Path) -> dict[str, str]:
    def describe(*arguments: str) -> str:
        return subprocess.check_output([erne, "describe", *arguments], text=True)

    made = {
        "README.md": INDEX,
        "functions.md": FUNCTIONS + describe("functions", "--markdown"),
        "job.schema.json": describe("--json-schema"),
    }
    for page in re.split(r"(?m)^(?=# )", describe("--markdown"))[1:]:
        heading, summary, _ = page.split("\n\n", 2)
        name = heading[2:].lower().replace(" ", "-") + ".md"
        made[name] = page.rstrip() + "\n"
        made["README.md"] += f"| [{heading[2:]}]({name}) | {summary.split('. ')[0].rstrip('.')}. |\n"
    return made


if __name__ == "__main__":
    current = pages(ROOT / "build/release/bin/erne")
    shutil.rmtree(DIRECTORY, ignore_errors=True)
    DIRECTORY.mkdir()
    for name, text in current.items():
        (DIRECTORY / name).write_text(text)
