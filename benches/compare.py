#!/usr/bin/env python3
"""Times replay and scan beside rg, csift and claude-file-recovery, and prints Markdown tables.

Every program runs in a temporary home, on a warm cache. A time is the best of several runs, and
memory is the highest peak. What ccrecover replays from generated data must equal the true files.
Needs rg and GNU time. Exits 1 if a figure misses its target.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sized
from dataclasses import dataclass
from pathlib import Path

import transcripts

CSIFT, FILE_RECOVERY = "0.13.0", "0.2.0"
MEMORY_MB = 256
# A program that takes longer than this is not run again.
PATIENCE_SECONDS = 20
PARTS = ["large", "small", "growth", "transcript", "edits"]

Command = list[str | Path]


@dataclass
class Figure:
    name: str
    seconds: float
    megabytes: float
    result: str


@dataclass
class Job:
    name: str
    command: Command
    # Says what the program produced, given its output. It raises if that is wrong.
    judge: Callable[[str], str]
    exit_codes: tuple[int, ...] = (0,)


def files_under(folder: Path) -> dict[Path, Path]:
    found = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {name: path for name, path in found.items() if name.parts[0] not in (".ccrecover", "recovery-report.tsv")}


def count(items: Sized, noun: str) -> str:
    return f"{len(items):,} {noun}{'s' * (len(items) != 1)}"


def size_of(claude: Path) -> str:
    sizes = [path.stat().st_size for path in claude.rglob("*.jsonl")]
    return f"{sum(sizes) / 1e6:,.0f} MB in {count(sizes, 'transcript')}"


def install_peers(peers: Path) -> None:
    if not (peers / "bin/csift").exists():
        subprocess.run(["cargo", "install", "--locked", f"csift@{CSIFT}", "--root", peers], check=True)
    if not (peers / "venv/bin/claude-file-recovery").exists():
        subprocess.run([sys.executable, "-m", "venv", peers / "venv"], check=True)
        pip: Command = [peers / "venv/bin/pip", "install", f"claude-file-recovery=={FILE_RECOVERY}"]
        subprocess.run(pip, stdout=sys.stderr, check=True)


class Bench:
    def __init__(self, ccrecover: Path, peers: Path | None, runs: int, home: Path) -> None:
        self.ccrecover, self.peers, self.runs, self.home = ccrecover, peers, runs, home
        self.out = home / "out"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
        self.verdicts: list[str] = []
        self.missed = False

    def once(self, job: Job) -> Figure:
        shutil.rmtree(self.out, ignore_errors=True)
        peak = self.home / "peak"
        # Through GNU time, since a child of this script would start with the script's own peak.
        command: Command = [shutil.which("gtime") or "time", "--format=%M", f"--output={peak}", *job.command]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.home, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode not in job.exit_codes:
            sys.exit(f"{job.name} exited {done.returncode}:\n{done.stderr.decode(errors='replace')[-2000:]}")
        megabytes = int(peak.read_text().split()[-1]) * 1024 / 1e6
        return Figure(job.name, seconds, megabytes, job.judge(done.stdout.decode(errors="replace")))

    def measure(self, work: str, *jobs: Job) -> list[Figure]:
        """Prints a row for each job. They take turns, so that a busy machine slows them alike."""
        taken: list[list[Figure]] = [[] for _ in jobs]
        for _ in range(self.runs):
            for job, figures in zip(jobs, taken, strict=True):
                if not figures or figures[-1].seconds < PATIENCE_SECONDS:
                    figures.append(self.once(job))
        rows: list[Figure] = []
        for figures in taken:
            best = min(figures, key=lambda figure: figure.seconds)
            best.megabytes = max(figure.megabytes for figure in figures)
            cells = ["" if rows else work, best.name, f"{best.seconds:.3f} s", f"{best.megabytes:.0f} MB", best.result]
            print(f"| {' | '.join(cells)} |", flush=True)
            rows.append(best)
        return rows

    def expect(self, what: str, figure: float, *, most: float | None = None, least: float | None = None) -> None:
        met = (most is None or figure <= most) and (least is None or figure >= least)
        target = f"at most {most:g}" if least is None else f"at least {least:g}"
        self.verdicts.append(f"| {what} | {figure:.2f} | {target} | {'met' if met else 'MISSED'} |")
        self.missed |= not met

    def written(self, _output: str) -> str:
        files = files_under(self.out)
        assert files, "no file was recovered"
        return count(files, "file")

    def rg(self, claude: Path, project: str) -> Job:
        command: Command = ["rg", "-lF", "--no-ignore", "--hidden", "--", project, claude]
        return Job("`rg -lF`", command, lambda output: f"{len(output.splitlines()):,} transcripts")

    def replay(self, claude: Path, project: str, truth: Path | None = None) -> Job:
        def judge(output: str) -> str:
            if truth:
                ours, true = (
                    {name: path.read_bytes() for name, path in files_under(folder).items()}
                    for folder in (self.out, truth)
                )
                assert ours == true, "the replayed files differ from the true ones"
            exact = sum(file["status"] == "exact" for file in json.loads(output)["files"])
            return f"{self.written(output)}, {exact:,} exact"

        command: Command = [self.ccrecover, "replay", "--json", "--claude-dir", claude, "--project", project]
        return Job("`ccrecover replay`", [*command, "--out", self.out], judge, (0, 1))

    def scan(self, claude: Path, *flags: str) -> Job:
        command: Command = [self.ccrecover, "scan", "--json", "--claude-dir", claude, *flags]
        name = " ".join(["ccrecover scan", *flags])
        return Job(f"`{name}`", command, lambda output: count(json.loads(output)["sessions"], "session"))

    def with_repository(self, claude: Path, project: str, repository: Path) -> list[Job]:
        """The commands that start from a replay. `history` is given the file with the most calls."""

        def job(name: str, listed: str, noun: str, *words: str | Path) -> Job:
            command: Command = [self.ccrecover, *words, "--json", "--claude-dir", claude, "--repo", repository]
            return Job(f"`{name}`", command, lambda output: count(json.loads(output)[listed], noun), (0, 1))

        replay = self.replay(claude, project)
        replay.command += ["--repo", repository]
        self.once(replay)
        files = json.loads((self.out / ".ccrecover/receipt.json").read_text())["files"]
        busiest = max(files, key=lambda file: len(file["calls"]))["path"]
        return [
            replay,
            job("ccrecover locate", "losses", "finding", "locate", project),
            job("ccrecover history FILE", "versions", "version", "history", busiest, "--project", project),
            job(
                "ccrecover undo --dry-run",
                "files",
                "file",
                "undo",
                "--dry-run",
                "--project",
                repository,
                "--also",
                project,
            ),
        ]

    def bare(self, claude: Path, project: str) -> Job:
        """It reads a folder that links to the projects of `claude`, and adds a session of today."""
        root = self.home / "today"
        session = transcripts.Session(root, project, transcripts.days_ago(0.05), 0)
        session.write("today.txt", 20)
        session.end()
        (root / "claude/projects/linked").symlink_to(claude / "projects")

        def judge(output: str) -> str:
            assert project in [lost["path"] for lost in json.loads(output)["lost"]], "the loss was not noticed"
            return "The project's loss"

        return Job("`ccrecover`", [self.ccrecover, "--json", "--claude-dir", root / "claude"], judge, (0, 1))

    def csift_recover(self, claude: Path, project: str) -> list[Job]:
        """csift needs the files' names, so it is given those that ccrecover wrote, and the project's folder."""
        if not self.peers:
            return []
        self.once(self.replay(claude, project))
        manifest = self.home / "manifest"
        manifest.write_text("".join(f"{project}/{name}\n" for name in files_under(self.out)))
        command: Command = [self.peers / "bin/csift", "--claude-home", claude, "recover"]
        command += ["--files-from", manifest, "--out-dir", self.out]
        command.append(claude / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project))
        return [Job("`csift recover`, told the folder", command, self.written, (0, 1))]

    def file_recovery(self, claude: Path) -> list[Job]:
        if not self.peers:
            return []
        command: Command = [self.peers / "venv/bin/claude-file-recovery", "extract-files", "--claude-dir", claude]
        return [Job("`claude-file-recovery`, all projects", [*command, "--output", self.out], self.written)]


def large(bench: Bench, claude: Path, project: str, truth: Path | None, repository: Path | None) -> None:
    size, rg = size_of(claude), bench.rg(claude, project)
    parts = [(f"Replay out of {size}", [bench.replay(claude, project, truth)], 2.5)]
    if repository:
        parts.append(("The same with the repository", bench.with_repository(claude, project, repository), 4))
    parts.append(("Scan them", [bench.scan(claude, "--all")], 2.5))
    parts.append(("Scan them, with the project active today", [bench.bare(claude, project)], 4))
    for work, jobs, most in parts:
        search, *ours = bench.measure(work, rg, *jobs)
        for figure in ours:
            bench.expect(f"{work}: {figure.name}, times rg", figure.seconds / search.seconds, most=most)
        bench.expect("Peak memory, MB", max(figure.megabytes for figure in ours), most=MEMORY_MB)


def small(bench: Bench, claude: Path, project: str, truth: Path | None) -> None:
    peers = [*bench.csift_recover(claude, project), *bench.file_recovery(claude)]
    ours, *others = bench.measure(f"Replay out of {size_of(claude)}", bench.replay(claude, project, truth), *peers)
    for other in others:
        bench.expect(f"Times faster than {other.name}", other.seconds / ours.seconds, least=3)


def generated(bench: Bench, what: str, root: Path) -> list[Figure]:
    claude = root / "claude"
    jobs = bench.replay(claude, transcripts.PROJECT, root / "truth"), bench.scan(claude, "--all")
    figures = bench.measure(f"{what}: {size_of(claude)}", *jobs)
    bench.expect(f"{what}: memory, MB", max(figure.megabytes for figure in figures), most=MEMORY_MB)
    return figures


def run(bench: Bench, options: argparse.Namespace, data: Path) -> None:
    def generate(make: Callable[[Path, int], None], amount: int) -> Path:
        root = data / f"{make.__name__}-{amount}"
        if not (root / "finished").exists():
            shutil.rmtree(root, ignore_errors=True)
            make(root, amount)
            (root / "finished").touch()
            os.sync()
        return root

    def scaled(amount: int) -> int:
        return max(1, round(amount * float(options.scale)))

    sessions, edits = scaled(10), scaled(10_000)

    def source(given: Path | None, own_sessions: int) -> tuple[Path, str, Path | None]:
        if given:
            return given.resolve(), options.project, None
        root = generate(transcripts.many_projects, own_sessions)
        return root / "claude", transcripts.PROJECT, root / "truth"

    if "large" in options.only:
        large(bench, *source(options.large, 10 * sessions), options.repo.resolve() if options.repo else None)
    if "small" in options.only:
        small(bench, *source(options.small, sessions))
    if "growth" in options.only:
        one = generated(bench, "Many projects", generate(transcripts.many_projects, sessions))
        ten = generated(bench, "Ten times as much", generate(transcripts.many_projects, 10 * sessions))
        for before, after in zip(one, ten, strict=True):
            bench.expect(f"{after.name} of ten times as much, times as long", after.seconds / before.seconds, most=12)
    if "transcript" in options.only:
        generated(bench, "One long session", generate(transcripts.one_transcript, scaled(4 * 10**9)))
    if "edits" in options.only:
        generated(bench, f"{edits:,} edits to a 1 MB file", generate(transcripts.one_file, edits))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccrecover", type=Path, help="a release build with all features")
    parser.add_argument("--peers", type=Path, help="where the peers are, or get installed; without it, only rg runs")
    parser.add_argument("--large", type=Path, help="a Claude directory of some GB, instead of a generated one")
    parser.add_argument("--small", type=Path, help="a Claude directory of some 100 MB, instead of a generated one")
    parser.add_argument("--project", help="the project to replay out of those, as their transcripts name it")
    parser.add_argument("--repo", type=Path, help="a clone of that project, to time the commands that use one")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run just these parts")
    parser.add_argument("--scale", type=float, default=1, help="the size of the generated data; 1 takes 6.5 GB")
    parser.add_argument("--data", type=Path, help="keep the generated data here, for the next run")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if (options.large or options.small) and not options.project:
        parser.error("--large and --small need --project")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which("rg") or not (shutil.which("gtime") or shutil.which("time")):
        parser.error("rg and GNU time must be on PATH")
    peers = options.peers.resolve() if options.peers else None
    if peers:
        install_peers(peers)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}.", end=" ")
    print(f"Best of {options.runs} runs; one run of what takes over {PATIENCE_SECONDS} s.")
    print("\n| Work | Program | Time | Peak memory | Result |\n|---|---|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(options.ccrecover.resolve(), peers, options.runs, Path(home))
        run(bench, options, options.data.resolve() if options.data else Path(home, "data"))
    print("\n| Measure | Figure | Target | |\n|---|--:|---|---|", *bench.verdicts, sep="\n")
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
