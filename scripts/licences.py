"""Gathers the licences of all that a package holds of others' work."""

import json
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any

from native_bundle import needed_libraries

# They are compiled in, so no library of theirs shows it.
COMPILED_IN = {"cli11", "fast_float", "nlohmann_json", "rocksdb", "xxhash"}


def packages_of(libraries: list[Path], environment: Path) -> list[Any]:
    """conda's records of them."""
    wanted = {str(path.relative_to(environment.resolve())) for path in libraries}
    records = [json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json"))]
    found = [record for record in records if record["name"] in COMPILED_IN or wanted & set(record["files"])]
    if unknown := wanted - {file for record in found for file in record["files"]}:
        raise SystemExit(f"no package has {', '.join(sorted(unknown))}")
    return found


def texts_of(record: Any, environment: Path) -> list[Path]:
    texts = list(Path(record["extracted_package_dir"], "info/licenses").rglob("*"))
    texts += [environment / file for file in record["files"] if file.startswith("share/licenses/")]
    return [path for path in texts if path.is_file()]


def gather(build: Path, environment: Path, directory: Path) -> None:
    libraries = [
        path for own in ("bin/erne", "lib/liberne.so") for path in needed_libraries(build / own, environment).values()
    ]
    lines = ["# Others' work in this package", "", "Each folder here has the licence of one part."]
    lines += ["The sources of a library are named in conda-forge's recipe for that build of it.", ""]
    lines += ["| Part | Version | Licence |", "|---|---|---|"]
    for record in packages_of(libraries, environment):
        name, texts = record["name"], texts_of(record, environment)
        if not texts:
            raise SystemExit(f"the licence of {name} is not in conda's cache; remove .toolchain, and try again")
        (directory / name).mkdir(parents=True)
        for number, text in enumerate(texts):
            taken = (directory / name / text.name).exists()
            shutil.copyfile(text, directory / name / (f"{number}-{text.name}" if taken else text.name))
        lines.append(f"| {name} | {record['version']} ({record['build']}) | {record['license']} |")
    with zipfile.ZipFile(build / "lib/erne/erne-flink.jar") as classes:
        (directory / "jna").mkdir()
        for name in ("LICENSE", "AL2.0"):
            (directory / "jna" / name).write_bytes(classes.read(f"META-INF/{name}"))
    (directory / "console").mkdir()
    shutil.copy(build.parent / "console/assets/licenses.txt", directory / "console")
    lines += ["| jna, in the jars | | Apache-2.0 |", "| console | each library's is in its file | |"]
    (directory / "README.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    gather(*map(Path, sys.argv[1:]))
