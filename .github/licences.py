#!/usr/bin/env python3
"""Prints the licences of all that a release binary bundles, from the crates that Cargo downloaded.

usage: licences.py TARGET

Licence files are taken from each crate's top two levels, where the C libraries and the CPython
that some crates carry keep theirs. Fails if a crate states no licence at all.
"""

import io
import json
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(?i)(third.party.)?(licen[cs]e|copying|copyright|notice|unlicense|acknowledgements)")
NOT_TEXT = {".bin", ".rs"}


def bundled_packages(target: str) -> list[dict[str, Any]]:
    options = ["--locked", "--all-features", "--format-version=1", f"--filter-platform={target}"]
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", *options]))
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    found: set[str] = set()
    pending = [metadata["resolve"]["root"]]
    while pending:
        for dependency in nodes[pending.pop()]["deps"]:
            is_linked = any(kind["kind"] is None for kind in dependency["dep_kinds"])
            if is_linked and dependency["pkg"] not in found:
                found.add(dependency["pkg"])
                pending.append(dependency["pkg"])
    return [package for package in metadata["packages"] if package["id"] in found]


def licence_files(package: dict[str, Any]) -> list[Path]:
    folder = Path(package["manifest_path"]).parent
    paths = sorted([*folder.glob("*"), *folder.glob("*/*")])
    return [path for path in paths if path.is_file() and path.suffix not in NOT_TEXT and LICENCE_FILE.match(path.name)]


def syntax_licences(two_face: dict[str, Any]) -> list[tuple[str, str]]:
    """The path and text of the licence of each syntax definition and theme that two-face embeds.

    This is the data of `two_face::acknowledgement::listing`: two lists, in bincode and zlib.
    """
    packed = Path(two_face["manifest_path"]).parent / "generated" / "acknowledgements_full.bin"
    data = io.BytesIO(zlib.decompress(packed.read_bytes()))

    def number(size: int) -> int:
        return int.from_bytes(data.read(size), "little")

    licences = []
    for _ in ("syntaxes", "themes"):
        for _ in range(number(8)):
            _kind, text, path = number(4), data.read(number(8)).decode(), data.read(number(8)).decode()
            licences.append((path, text))
    if data.read() or not licences or not all(path and text for path, text in licences):
        sys.exit(f"{packed} has a new format")
    return licences


def main(target: str) -> None:
    lines = ["ccrecover is built from these components. Their licence texts follow the list.", ""]
    users: dict[str, list[str]] = {}
    for package in bundled_packages(target):
        name, files = f"{package['name']} {package['version']}", licence_files(package)
        if not package["license"] and not files:
            sys.exit(f"{name} states no licence")
        lines.append(f"{name}: {package['license'] or 'see below'} ({package['repository'] or 'no address given'})")
        for path in files:
            users.setdefault(path.read_text("utf-8", "replace").strip(), []).append(f"{name}: {path.name}")
        if package["name"] == "two-face":
            for source, text in syntax_licences(package):
                users.setdefault(text.strip(), []).append(f"{name}: {source}")
    for text, names in users.items():
        lines += ["", "=" * 80, *names, "=" * 80, "", text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
