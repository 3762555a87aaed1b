import subprocess
import sys

from harness import ROOT


def test_rows_stay_exact_while_the_server_and_its_peers_are_killed(full):
    short = [] if full else ["--minutes", "0.7", "--rows-only"]
    done = subprocess.run(
        [sys.executable, "-m", "campaign.soak", *short], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "each once" in done.stdout, done.stdout + done.stderr
