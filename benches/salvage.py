#!/usr/bin/env python3
"""Measures salvage against `git status`, the hook's delay, and memory on one large file.

usage: salvage.py CCRECOVER [--files N] [--runs N]

Works in a temporary folder with a home of its own. Exits 1 if a figure misses its target.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

DIRTY = 100
FILES_PER_FOLDER = 50
SESSION = "11111111-2222-4333-8444-555555555555"


class Bench:
    def __init__(self, binary: Path, home: Path) -> None:
        self.home = home
        self.repo = home / "repo"
        self.ccrecover = [str(binary), "--claude-dir", str(home / "claude")]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")

    def run(self, *command: str, stdin: str = "") -> str:
        done = subprocess.run(
            command, cwd=self.repo, env=self.env, input=stdin, text=True, stdout=subprocess.PIPE, check=True
        )
        return done.stdout

    def make_repo(self, files: int) -> None:
        """A clone with `files` files of about 1 kB. Of the dirty ones, 30 are staged and 20 untracked."""
        source = random.Random(5)
        folders = [self.repo / f"p{n // 30}" / f"m{n}" for n in range(files // FILES_PER_FOLDER)]
        paths = [folder / f"f{n}.txt" for folder in folders for n in range(FILES_PER_FOLDER)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source.randbytes(500).hex("\n", 25) + "\n")
        (self.repo / ".gitignore").write_text("node_modules/\n*.log\n.env\n")
        self.run("sh", "-ec", "git init -qb main; git add -A; git commit -qm first; git repack -adq")
        self.run("sh", "-ec", "git clone -q --bare . ../origin; git remote add origin ~/origin; git fetch -q origin")
        dirty = source.sample(paths, DIRTY)
        for path in dirty[:80]:
            path.write_text(path.read_text() + "changed\n")
        for path in dirty[80:]:
            path.with_suffix(".new").write_text("new\n")
        self.run("git", "add", *map(str, dirty[:30]))
        # Git and salvage both reread files that are as young as the index.
        time.sleep(2.5)
        self.run("git", "update-index", "-q", "--refresh", "--force-write-index")
        assert len(self.run("git", "status", "--porcelain").splitlines()) == DIRTY
        os.sync()

    def salvage(self) -> None:
        report = json.loads(self.run(*self.ccrecover, "salvage", "--json"))
        assert report["complete"] and report["contents"]["staged"] == 30, report

    def hook(self, **event: object) -> None:
        self.run(*self.ccrecover, "guard", "hook", stdin=json.dumps({"cwd": str(self.repo), **event}))

    def peak_megabytes(self, *arguments: str) -> float:
        """The most that ccrecover, or any git that it started, held. Never less than this script holds."""
        child = subprocess.Popen([*self.ccrecover, *arguments], cwd=self.repo, env=self.env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, arguments
        return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def milliseconds(runs: int, *jobs: Callable[[], object]) -> list[float]:
    """The median time of each job. They take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(runs + 1):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def report(what: str, figure: float, unit: str, target: float | None = None) -> bool:
    met = target is None or figure < target
    verdict = "" if target is None else f"   target {target:g}: {'met' if met else 'MISSED'}"
    print(f"{what:<52}{figure:>9.1f} {unit}{verdict}", flush=True)
    return met


def measure(bench: Bench, files: int, runs: int) -> list[bool]:
    bench.make_repo(files)
    print(f"{files:,} files, {DIRTY} dirty; medians of {runs} runs; load {os.getloadavg()[0]:.1f}")
    status, salvage, unchanged = milliseconds(
        runs,
        lambda: bench.run("git", "status"),
        bench.salvage,
        lambda: bench.hook(hook_event_name="Stop", session_id=SESSION),
    )
    harmless = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cargo test | tail"}}
    guard = json.loads(
        subprocess.run(
            [*bench.ccrecover, "guard", "status", "--json"], env=bench.env, stdout=subprocess.PIPE, check=False
        ).stdout
    )
    assert len(guard["snapshots"]) == 1 and not guard["failures"], guard
    met = [
        report("git status", status, "ms"),
        report("salvage", salvage, "ms"),
        report("salvage / git status", salvage / status, "times", 5),
        report("hook, harmless command", milliseconds(10 * runs, lambda: bench.hook(**harmless))[0], "ms", 10),
        report("hook, end of a turn that changed nothing", unchanged, "ms"),
    ]

    with (bench.repo / "large.bin").open("wb") as large:
        for _ in range(1024):
            large.write(os.urandom(1024 * 1024))
    for what, arguments in [
        ("salvage", ["salvage", "--out", "../bundle"]),
        ("restore", ["restore", "../bundle", "--out", "../restored"]),
    ]:
        met.append(
            report(f"{what} with a 1 GiB untracked file, peak memory", bench.peak_megabytes(*arguments), "MB", 100)
        )
    bench.run("cmp", "large.bin", "../restored/large.bin")
    (bench.repo / "large.bin").unlink()
    for name in ("bundle", "restored"):
        shutil.rmtree(bench.home / name)

    bench.run("git", "remote", "remove", "origin")
    os.sync()
    report("salvage without a remote, so with all history", milliseconds(runs, bench.salvage)[0], "ms")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccrecover", type=Path)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        met = measure(Bench(options.ccrecover.resolve(), Path(home)), options.files, options.runs)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
