#!/usr/bin/env python3
"""Prints the licences of all that a release binary bundles, from the crates that Cargo downloaded.

usage: licences.py TARGET

Licence files are taken from each crate's top two levels, where the C libraries and the CPython
that some crates carry keep theirs. Fails if a crate states no licence at all.
"""

import json
import re
import subprocess
import sys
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
    for text, names in users.items():
        lines += ["", "=" * 80, *names, "=" * 80, "", text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
