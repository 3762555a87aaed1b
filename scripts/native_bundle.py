"""Gathers liberne.so and the libraries that it needs, so that any JVM on x86-64 Linux can load them.

A JVM has often loaded an older libstdc++ or zlib already, and the loader would take that for one of the same name. So
each library gets a name of its own, and the symbols of the C++ runtime get versions of their own. Every new name is as
long as the old one, so nothing moves within a file.
"""

import hashlib
import os
import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

DYNAMIC, DYNAMIC_SYMBOLS, VERSIONS_DEFINED, VERSIONS_NEEDED = 6, 11, 0x6FFFFFFD, 0x6FFFFFFE
NEEDED, OWN_NAME, RPATH, RUNPATH = 1, 14, 15, 29
GLOBAL, UNIQUE = 1, 10
# MySQL's client loads these when a server asks for them. Erne has it look beside itself.
LOGIN_PLUGINS = ["caching_sha2_password", "sha256_password", "client_ed25519", "mysql_clear_password", "parsec"]
MACHINE_CERTIFICATES = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/cert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/certs": b"/etc/ssl/certs",
}


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


class Library:
    """A 64-bit little-endian ELF file, changed in place."""

    def __init__(self, content: bytes) -> None:
        self.content = bytearray(content)
        (table,) = struct.unpack_from("<Q", content, 0x28)
        size, count = struct.unpack_from("<HH", content, 0x3A)
        headers = [struct.unpack_from("<IIQQQQII", content, table + index * size) for index in range(count)]
        # By type: where it is, its size, where its names are, and the number of its entries.
        self.sections = {
            kind: (at, length, headers[link][4], info) for _, kind, _, _, at, length, link, info in headers
        }

    def text(self, at: int) -> bytes:
        return bytes(self.content[at : self.content.index(0, at)])

    def entries(self, *tags: int) -> Iterator[int]:
        """Where the text of each such entry of the dynamic section is."""
        at, length, names, _ = self.sections[DYNAMIC]
        for tag, value in struct.iter_unpack("<qQ", bytes(self.content[at : at + length])):
            if tag in tags:
                yield names + value

    def versions(self) -> Iterator[tuple[int, int]]:
        """Where the name and the hash of each version are."""
        at, _, names, count = self.sections.get(VERSIONS_DEFINED, (0, 0, 0, 0))
        for _ in range(count):
            details, following = struct.unpack_from("<II", self.content, at + 12)
            yield names + struct.unpack_from("<I", self.content, at + details)[0], at + 8
            at += following
        at, _, names, count = self.sections.get(VERSIONS_NEEDED, (0, 0, 0, 0))
        for _ in range(count):
            versions, _, entry, following = struct.unpack_from("<HIII", self.content, at + 2)
            for _ in range(versions):
                name, step = struct.unpack_from("<II", self.content, at + entry + 8)
                yield names + name, at + entry
                entry += step
            at += following

    def forget(self, environment: bytes) -> None:
        """Another machine lacks the environment, and must load nothing from whatever it has at that path."""
        for own, machines in MACHINE_CERTIFICATES.items():
            # conda leaves null bytes after each path that it has filled in.
            old = (environment + own).ljust(len(machines), b"\0") + b"\0"
            self.content = self.content.replace(old, machines.ljust(len(old), b"\0"))
        self.content = self.content.replace(environment, b"/dev/null/".ljust(len(environment), b"_"))

    def make_private(self, bundled: set[bytes], prefix: bytes, search_path: bytes) -> None:
        for at in self.entries(NEEDED, OWN_NAME):
            if self.text(at) in bundled:
                self.content[at : at + len(prefix)] = prefix
        for at in self.entries(RPATH, RUNPATH):
            length = len(self.text(at))
            if length < len(search_path):
                raise ValueError("a search path is too short to be replaced")
            self.content[at : at + length] = search_path.ljust(length, b"\0")
        for name, hashed in self.versions():
            if self.text(name).startswith((b"GLIBCXX_", b"CXXABI_")):
                self.content[name : name + len(prefix)] = prefix
            struct.pack_into("<I", self.content, hashed, elf_hash(self.text(name)))
        # The loader keeps one of each unique symbol for the whole process, whatever its version.
        at, length, _, _ = self.sections[DYNAMIC_SYMBOLS]
        for info in range(at + 4, at + length, 24):
            if self.content[info] >> 4 == UNIQUE:
                self.content[info] = GLOBAL << 4 | self.content[info] & 0xF


def needed_libraries(library: Path, environment: Path) -> dict[str, Path]:
    """Those of the environment. The C library is the machine's."""
    listing = subprocess.run(["ldd", library], stdout=subprocess.PIPE, text=True, check=True).stdout
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.+) \(0x", listing)}
    return {name: path for name, path in sorted(found.items()) if path.is_relative_to(environment.resolve())}


def private_prefix(needed: dict[str, Path]) -> str:
    """Two releases with other libraries can then be loaded side by side."""
    identity = " ".join(f"{path.name} {path.stat().st_size}" for path in needed.values())
    return "e" + hashlib.sha256(identity.encode()).hexdigest()[:2]


def copy_as_private(
    source: Path, target: Path, needed: dict[str, Path], environment: Path, search_path: bytes = b"$ORIGIN"
) -> None:
    part = target.with_name("part")
    strip = os.environ.get("STRIP", environment / "bin/x86_64-conda-linux-gnu-strip")
    subprocess.run([strip, "--strip-debug", "-o", part, source], check=True)
    own = Library(part.read_bytes())
    own.make_private({name.encode() for name in needed}, private_prefix(needed).encode(), search_path)
    for path in (environment.absolute(), environment.resolve()):
        own.forget(bytes(path))
    part.write_bytes(own.content)
    part.replace(target)


def bundle(library: Path, needed: dict[str, Path], environment: Path, directory: Path) -> list[Path]:
    """Writes only what is missing or out of date, and returns all files."""
    prefix = private_prefix(needed)
    sources = {prefix + name.removeprefix("lib"): path for name, path in needed.items()} | {library.name: library}
    sources |= {f"{name}.so": environment / f"lib/mariadb/plugin/{name}.so" for name in LOGIN_PLUGINS}
    directory.mkdir(parents=True, exist_ok=True)
    for stale in {path.name for path in directory.iterdir()} - sources.keys():
        (directory / stale).unlink()
    for name, source in sources.items():
        target = directory / name
        if not target.exists() or target.stat().st_mtime <= max(source.stat().st_mtime, Path(__file__).stat().st_mtime):
            copy_as_private(source, target, needed, environment)
    return [directory / name for name in sources]
