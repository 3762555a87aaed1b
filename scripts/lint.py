"""Formats all sources, or checks their format, lint and types."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SHELL_SCRIPTS = ["dev", ".ci/run", "scripts/toolchain.sh", "packaging/conda/build.sh"]
IN_CONSOLE = ["npm", "--prefix", "console", "run", "--silent"]
# A digest of what clang-tidy read, for each unit that passed. It is committed, so a new machine checks only changes.
PASSED = Path(".ci/clang-tidy-passed")


def clang_format_files() -> list[str]:
    return sorted(
        str(path)
        for top in ("bench", "examples", "include", "runners", "src", "tests")
        for path in Path(top).rglob("*")
        if path.suffix in (".cpp", ".h", ".hpp", ".java")
    )


def passes(*command: str) -> bool:
    print(f"==> {command[0]}", file=sys.stderr)
    return subprocess.run(command, check=False).returncode == 0


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def tidy(unit: dict[str, str], passed: set[str]) -> str | None:
    """Checks a unit, unless it has passed with the same files, flags and settings. Gives its line of PASSED."""
    compiler, *words = shlex.split(unit["command"])
    flags = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    flags += [f"-isystem{words[index + 1]}" for index, word in enumerate(words) if word == "-isystem"]
    rule = output_of(compiler, *flags, "-MM", unit["file"]).replace("\\\n", " ")
    inputs = [*shlex.split(rule)[1:], ".clang-tidy", "environment.yml"]
    content = " ".join(flags) + "".join(Path(name).read_text() for name in inputs)
    digest = hashlib.sha256(content.replace(str(Path.cwd()), "").encode()).hexdigest()
    line = f"{unit['output'].partition('CMakeFiles/')[2].partition('.dir')[0]} {digest[:32]}"
    if line in passed:
        return line
    # clang must see the same standard library as the compiler.
    library = Path(output_of(compiler, "-print-libgcc-file-name").strip()).parent
    flags += [f"--gcc-install-dir={library}", f"--sysroot={output_of(compiler, '-print-sysroot').strip()}"]
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit["file"], "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return line
    print(done.stdout + done.stderr, flush=True)
    return None


def tidy_all(build: Path, is_afresh: bool) -> bool:
    print("==> clang-tidy", file=sys.stderr)
    passed = set() if is_afresh else set(PASSED.read_text().splitlines())
    units = [
        unit for unit in json.loads((build / "compile_commands.json").read_text()) if "cmake_pch" not in unit["file"]
    ]
    with ThreadPoolExecutor(int(os.environ.get("ERNE_JOBS", len(os.sched_getaffinity(0))))) as pool:
        lines = list(pool.map(lambda unit: tidy(unit, passed), units))
    PASSED.write_text("".join(sorted(f"{line}\n" for line in lines if line)))
    return all(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("build", type=Path, nargs="?")
    parser.add_argument("--format", action="store_true")
    parser.add_argument("--all", action="store_true", help="have clang-tidy also read what has passed before")
    arguments = parser.parse_args()
    if arguments.format:
        results = [passes("clang-format", "-i", *clang_format_files()), passes("ruff", "format", "--quiet")]
        results.append(passes(*IN_CONSOLE, "format"))
    else:
        results = [
            passes("clang-format", "--dry-run", "--Werror", *clang_format_files()),
            passes("ruff", "format", "--check", "--quiet"),
            passes("ruff", "check", "--quiet"),
            passes("mypy"),
            passes("shellcheck", *SHELL_SCRIPTS),
            passes("actionlint", *map(str, Path(".github/workflows").iterdir())),
            passes(*IN_CONSOLE, "lint"),
            tidy_all(arguments.build, arguments.all),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
