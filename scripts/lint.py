"""Formats all sources, or checks their format, lint and types. clang-tidy's verdicts are cached by content."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SHELL_SCRIPTS = ["dev", ".ci/run", "scripts/toolchain.sh"]
IN_CONSOLE = ["npm", "--prefix", "console", "run", "--silent"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "erne/clang-tidy"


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


def tidy(unit: dict[str, str]) -> bool:
    """Checks one unit of compilation, unless it has passed with the same files, flags and settings."""
    compiler, *words = shlex.split(unit["command"])
    flags = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    flags += [f"-isystem{words[index + 1]}" for index, word in enumerate(words) if word == "-isystem"]
    rule = output_of(compiler, *flags, "-MM", unit["file"]).replace("\\\n", " ")
    inputs = [*shlex.split(rule)[1:], ".clang-tidy", "environment.yml"]
    content = " ".join(flags) + "".join(Path(name).read_text() for name in inputs)
    verdict = CACHE / hashlib.sha256(content.replace(str(Path.cwd()), "").encode()).hexdigest()
    if verdict.exists():
        return True
    # clang must see the same standard library as the compiler.
    library = Path(output_of(compiler, "-print-libgcc-file-name").strip()).parent
    flags += [f"--gcc-install-dir={library}", f"--sysroot={output_of(compiler, '-print-sysroot').strip()}"]
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit["file"], "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        verdict.touch()
    else:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def tidy_all(build: Path) -> bool:
    print("==> clang-tidy", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    units = [
        unit for unit in json.loads((build / "compile_commands.json").read_text()) if "cmake_pch" not in unit["file"]
    ]
    with ThreadPoolExecutor(int(os.environ.get("ERNE_JOBS", len(os.sched_getaffinity(0))))) as pool:
        return all(list(pool.map(tidy, units)))


def main(argument: str) -> int:
    if argument == "--format":
        results = [passes("clang-format", "-i", *clang_format_files()), passes("ruff", "format", "--quiet")]
        results.append(passes(*IN_CONSOLE, "format"))
    else:
        results = [
            passes("clang-format", "--dry-run", "--Werror", *clang_format_files()),
            passes("ruff", "format", "--check", "--quiet"),
            passes("ruff", "check", "--quiet"),
            passes("mypy"),
            passes("shellcheck", *SHELL_SCRIPTS),
            passes(*IN_CONSOLE, "lint"),
            tidy_all(Path(argument)),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
