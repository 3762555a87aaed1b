import os
import subprocess

import pytest
from harness import ERNE

from campaign.fuzz_seeds import TARGETS, write_seeds


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_their_mutations_break_no_promise(request, tmp_path, target, full):
    server = {"binlog": "mysql", "pgoutput": "postgres"}.get(target)
    seeds = write_seeds(target, tmp_path, server and request.getfixturevalue(server))
    rounds = 300_000 if full else 3000
    done = subprocess.run(
        [ERNE.with_name("erne_fuzz"), str(rounds), *seeds],
        cwd=tmp_path,
        env=os.environ | {"ERNE_FUZZ_TARGET": target},
        capture_output=True,
        check=False,
    )
    assert done.stdout == f"{len(seeds) + rounds} inputs\n".encode(), (done.stderr, (tmp_path / "input").read_bytes())
