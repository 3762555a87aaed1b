"""The first steps of ./dev on a machine that has no conda, against a stand-in for the release server."""

import functools
import hashlib
import http.server
import re
import shutil
import subprocess
import threading

import pytest
from harness import ROOT

INSTALLER = b'#!/bin/sh\necho "$@" >> "$(dirname "$0")/calls"\n'
TOOLS = "bash env dirname mkdir cat sha256sum cut rm mv chmod uname curl wget"


@pytest.fixture
def set_up(work):
    checkout = work.path / "checkout"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    for name in ("dev", "environment.yml"):
        shutil.copy(ROOT / name, checkout)
    (work.path / "bin").mkdir()
    for tool in filter(shutil.which, TOOLS.split()):
        (work.path / "bin" / tool).symlink_to(shutil.which(tool))
    version = re.search(r"micromamba_version=(\S+)", (ROOT / "scripts/toolchain.sh").read_text())[1]
    work.write(f"releases/{version}/micromamba-linux-64", INSTALLER)
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=work.path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def run(published, moved_to="checkout"):
        work.write(f"releases/{version}/micromamba-linux-64.sha256", hashlib.sha256(published).hexdigest())
        environment = {
            "PATH": work.path / "bin",
            "ERNE_MICROMAMBA_RELEASES": f"http://127.0.0.1:{server.server_port}/releases",
        }
        return subprocess.run(
            [checkout.rename(work.path / moved_to) / "dev", "setup"],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    yield run
    server.shutdown()
    server.server_close()


def test_micromamba_is_fetched_and_used_once(work, set_up):
    assert [set_up(INSTALLER).returncode for _ in range(2)] == [0, 0]
    [call] = (work.path / "checkout/.toolchain/calls").read_text().splitlines()
    assert call.startswith("create") and call.endswith("environment.yml")


def test_a_download_with_the_wrong_checksum_is_not_run(work, set_up):
    done = set_up(b"something else")
    assert done.returncode == 1 and "checksum" in done.stderr
    assert not (work.path / "checkout/.toolchain/calls").exists()


def test_a_path_with_a_space_is_refused_before_any_download(work, set_up):
    done = set_up(INSTALLER, moved_to="my checkout")
    assert done.returncode == 1 and "with a space" in done.stderr and "move the checkout" in done.stderr
    assert not (work.path / "my checkout/.toolchain").exists()


def test_conda_on_the_path_is_preferred_to_a_download(work, set_up):
    work.write("bin/conda", INSTALLER).chmod(0o755)
    assert set_up(b"never fetched").returncode == 0
    assert (work.path / "bin/calls").read_text().startswith("env create")


def test_running_cmake_again_changes_no_flag(tmp_path):
    """If it did, each new source file would cost a whole build."""
    commands = []
    for _ in range(2):
        subprocess.run(["cmake", "--preset", "release", "-B", tmp_path], cwd=ROOT, capture_output=True, check=True)
        commands.append((tmp_path / "compile_commands.json").read_text().splitlines())
    assert commands[0] == commands[1]
