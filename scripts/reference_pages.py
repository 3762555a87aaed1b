"""Writes docs/plugins.md from the plugins' own declarations."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/plugins.md"
INTRODUCTION = """# Plugins

This page is `erne describe --markdown`. Every block also takes the options for [wiring](job-files.md#wiring).

"""


def page(erne: Path) -> str:
    return (
        INTRODUCTION
        + subprocess.run([erne, "describe", "--markdown"], stdout=subprocess.PIPE, text=True, check=True).stdout
    )


if __name__ == "__main__":
    PAGE.write_text(page(ROOT / "build/release/bin/erne"))
