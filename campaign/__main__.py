"""Kills jobs at random and at named points of the commit protocol, on disk and in MinIO, in every format."""

import argparse
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from campaign import databases, servers
from campaign.output import Output
from campaign.trial import BUCKETS, FORMATS, ROWS, BrokenPromiseError, Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="go on until there have been this many")
    parser.add_argument("--seed", type=int, default=1, help="chooses the points and the delays")
    arguments = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

    kills: Counter[str] = Counter()
    jobs = files = 0
    with servers.minio() as minio, databases.postgres() as postgres:
        while kills.total() < arguments.kills:
            # Forty jobs in a row have every store with every format and every kind of bucket.
            turn = jobs + arguments.seed
            in_s3, form = turn % 2 == 1, list(FORMATS)[turn % len(FORMATS)]
            directory = Path(tempfile.mkdtemp(prefix="erne-crash-")).resolve()
            output = Output(directory, minio.new_bucket() if in_s3 else None)
            dice = random.Random(f"{arguments.seed} {jobs}")
            trial = Trial(dice, form, BUCKETS[turn // 2 % len(BUCKETS)], output, postgres.new_database())
            try:
                trial.run()
            except BrokenPromiseError as broken:
                print(f"FAILED after {trial.kills.total()} kills of the job in {directory}: {broken}")
                return 1
            shutil.rmtree(directory)
            kills += trial.kills
            jobs += 1
            files += len(trial.heard)
            print(
                f"{'S3' if in_s3 else 'disk':<5}{form:<9}{trial.kills.total():4} kills, {kills.total()} in all",
                file=sys.stderr,
            )
    for point, count in kills.most_common():
        print(f"{count:6} {point}")
    print(f"{kills.total():,} kills of {jobs} jobs, which wrote {jobs * ROWS:,} rows in {files:,} files")
    print("No row was lost or doubled, no file was announced early or never, and each manifest was loaded once")
    return 0


if __name__ == "__main__":
    sys.exit(main())
