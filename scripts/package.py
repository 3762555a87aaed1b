"""Makes a tree that runs wherever it is put, and packs it or copies it into a prefix."""

import argparse
import shutil
import subprocess
import tarfile
from pathlib import Path

import licences
from native_bundle import bundle, copy_as_private, needed_libraries

LIBRARIES = "lib/erne/native"


def assemble(build: Path, environment: Path, tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    for component in ("files", "headers"):
        command = ["cmake", "--install", str(build), "--prefix", str(tree.absolute()), "--component", component]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    program, library = build / "bin/erne", build / "lib/liberne.so"
    needed = needed_libraries(program, environment) | needed_libraries(library, environment)
    bundle(library, needed, environment, tree / LIBRARIES)
    (tree / "bin").mkdir()
    copy_as_private(program, tree / "bin/erne", needed, environment, f"$ORIGIN/../{LIBRARIES}".encode())
    licences.gather(build, environment, tree / "share/erne/licences")
    for path in [tree, *tree.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def install(tree: Path, prefix: Path) -> None:
    """A program that is running keeps its old files, since none is written over."""
    for own in ("lib/erne", "share/erne/licences"):
        shutil.rmtree(prefix / own, ignore_errors=True)
    for source in filter(Path.is_file, tree.rglob("*")):
        target = prefix / source.relative_to(tree)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy(source, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("environment", type=Path)
    parser.add_argument("--prefix", type=Path, help="install there, and make no tarball")
    arguments = parser.parse_args()
    version = subprocess.check_output([arguments.build / "bin/erne", "--version"], text=True).split()[-1]
    tree = arguments.build / f"package/erne-{version}-linux-x86_64"
    assemble(arguments.build, arguments.environment, tree)
    if arguments.prefix:
        try:
            install(tree, arguments.prefix)
        except OSError as failure:
            raise SystemExit(f"dev: cannot install: {failure}; name a prefix that you may write to") from failure
        print(arguments.prefix / "bin/erne")
        return
    tarball = tree.with_name(f"{tree.name}.tar.gz")
    with tarfile.open(tarball, "w:gz", compresslevel=4) as archive:
        archive.add(tree, tree.name, filter=without_owner)
    print(tarball)


if __name__ == "__main__":
    main()
