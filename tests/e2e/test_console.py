"""Runs each file of the console's own tests, in Chromium against real servers."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT

SPECS = sorted(path.name for path in (ROOT / "console/tests").glob("*.spec.ts"))


@pytest.mark.parametrize("spec", SPECS)
def test_in_chromium(spec):
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    output = f"--output={ROOT}/build/console-tests/{spec.split('.')[0]}"
    command = ["npm", "--prefix", "console", "run", "--silent", "test", "--", spec, output]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
