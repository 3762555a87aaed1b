"""Puts the runners' jars into a build's lib/erne, with the native libraries in those that need them."""

import hashlib
import shutil
import sys
import zipfile
from pathlib import Path

from native_bundle import bundle, needed_libraries

IN_JAR = "org/erne/native/"


def add(jar: zipfile.ZipFile, name: str, content: bytes) -> None:
    """With no date, so that the same libraries give the same jar, which a cluster then has already."""
    jar.writestr(zipfile.ZipInfo(IN_JAR + name), content, zipfile.ZIP_DEFLATED, 1)


def is_current(target: Path, sources: list[Path]) -> bool:
    return target.exists() and all(source.stat().st_mtime <= target.stat().st_mtime for source in sources)


def with_libraries(classes: Path, libraries: list[Path], target: Path) -> None:
    part = shutil.copyfile(classes, target.with_suffix(".part"))
    digest = hashlib.sha256()
    with zipfile.ZipFile(part, "a") as jar:
        for library in libraries:
            content = library.read_bytes()
            digest.update(content)
            add(jar, library.name, content)
        if libraries:
            add(jar, "index", "\n".join([digest.hexdigest()[:20], *(library.name for library in libraries)]).encode())
    part.replace(target)


def main(build: Path, environment: Path) -> None:
    home = build / "lib/erne"
    library = build / "lib/liberne.so"
    libraries = bundle(library, needed_libraries(library, environment), environment, home / "native")
    for name, needed in {"erne-flink": libraries, "erne-spark": libraries, "erne-flink-sql": []}.items():
        classes, target = build.parent / "java" / name / f"{name}.jar", home / f"{name}.jar"
        if not is_current(target, [classes, *needed]):
            with_libraries(classes, needed, target)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
