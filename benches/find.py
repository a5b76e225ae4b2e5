#!/usr/bin/env python3
"""Times search beside rg, and the browser in tmux, and prints Markdown tables.

The given Claude directory is only read: a temporary one links to its projects, and adds a session
in which a function with a rare name is overwritten. Needs rg, tmux and GNU time. Exits 1 if a figure
misses its target.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transcripts
from compare import Bench, Command, Job, size_of

RARE_NAME = "applyQuokkaRebate"
STEPS = 200
# People take a response within a tenth of a second for an immediate one.
VISIBLE_PAUSE_SECONDS = 0.1
PATIENCE_SECONDS = 600


def with_a_rare_name(root: Path, source: Path) -> Path:
    session = transcripts.Session(root, "/home/dev/rebates", transcripts.days_ago(1), 0)
    session.work("src", transcripts.SESSION_BYTES)
    session.bash(f"echo 'function {RARE_NAME}() {{}}' > src/rebate.js")
    session.bash("echo '// TODO' > src/rebate.js")
    session.end()
    for project in (source / "projects").iterdir():
        (root / "claude/projects" / project.name).symlink_to(project.resolve())
    return root / "claude"


def time_search(bench: Bench, claude: Path, text: str) -> float:
    """Returns how many times as long as rg it took."""

    def judge(output: str) -> str:
        matches = json.loads(output)["matches"]
        assert matches, f"{text} was not found"
        return f"{len(matches):,} files in {len({match['project'] for match in matches}):,} projects"

    case = "--case-sensitive" if text.lower() != text else "--ignore-case"
    rg: Command = ["rg", "-F", case, "--follow", "--no-ignore", "--hidden", "--count", "--", text, claude]
    theirs, ours = bench.measure(
        f"`{text}`",
        Job("`rg -F`", rg, lambda output: f"{len(output.splitlines()):,} transcripts"),
        Job("`search`", [bench.ccrecover, "search", "--json", "--claude-dir", claude, "--", text], judge),
    )
    return ours.seconds / theirs.seconds


class Terminal:
    """A shell in a tmux server of its own. Each time includes starting tmux's client at least twice."""

    def __init__(self, bench: Bench, socket: Path) -> None:
        self.bench, self.socket = bench, socket

    def tmux(self, *arguments: str) -> str:
        command: Command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        done = subprocess.run(command, cwd=self.bench.home, env=self.bench.env, capture_output=True, check=True)
        return done.stdout.decode()

    def seconds_until(self, text: str, *keys: str) -> float:
        start = time.perf_counter()
        if keys:
            self.tmux("send-keys", *keys)
        while text not in (screen := self.tmux("capture-pane", "-p")):
            if time.perf_counter() - start > PATIENCE_SECONDS:
                sys.exit(f"{text!r} never came:\n{screen}")
            time.sleep(0.002)
        return time.perf_counter() - start


@contextmanager
def browser(bench: Bench, claude: Path, *arguments: str) -> Iterator[Terminal]:
    """A terminal in which Enter starts the browser."""
    command = shlex.join([str(bench.ccrecover), "browse", "--claude-dir", str(claude), *arguments])
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(bench, Path(folder) / "socket")
        script = f"echo ready; read -r _; exec {command}"
        terminal.tmux("new-session", "-d", "-x", "120", "-y", "40", "sh", "-c", script)
        try:
            terminal.seconds_until("ready")
            yield terminal
        finally:
            terminal.tmux("kill-server")


def row(work: str, what: str, seconds: float) -> None:
    print(f"| {work} | {what} | {seconds:.3f} s | | |", flush=True)


def time_first_screen(bench: Bench, claude: Path) -> None:
    first, listed = [], []
    for _ in range(bench.runs):
        with browser(bench, claude) as terminal:
            first.append(terminal.seconds_until("q quit", "Enter"))
            listed.append(first[-1] + terminal.seconds_until(" 1 of "))
    row("`browse`", "first screen", min(first))
    row("", "list of projects", min(listed))
    bench.expect("The browser's first screen, in seconds", min(first), most=0.2)


def time_steps(bench: Bench, root: Path, versions: int) -> None:
    transcripts.one_file(root, versions - 1)
    with browser(bench, root / "claude", transcripts.PROJECT) as terminal:
        row(f"{versions:,} versions of 1 MB", "opening the project", terminal.seconds_until("large.txt", "Enter"))
        terminal.seconds_until(f"Version {versions} of", "G", "Enter")
        for view, key in [("content", "1"), ("change", "2")]:
            # The newest versions lie farthest from a whole copy, so they are the slowest to rebuild.
            terminal.seconds_until(f"Version {versions} of", key, "g")
            numbers = range(versions - 1, max(versions - 1 - STEPS, 0), -1)
            steps = [terminal.seconds_until(f"Version {number} of", "j") for number in numbers]
            steps.append(terminal.seconds_until("Version 1 of", "G"))
            row("", f"median step, showing the {view}", statistics.median(steps))
            bench.expect(f"The slowest step showing the {view}, in seconds", max(steps), most=VISIBLE_PAUSE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccrecover", type=Path, help="an optimised build")
    parser.add_argument("claude_dir", type=Path, help="a large directory of test transcripts")
    parser.add_argument("--also", action="append", default=[], metavar="TEXT", help="another text to time")
    parser.add_argument("--versions", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        bench = Bench(arguments.ccrecover.resolve(), None, arguments.runs, home)
        claude = with_a_rare_name(home / "search", arguments.claude_dir)
        print(f"{size_of(arguments.claude_dir)}\n\n| Work | Program | Time | Memory | Result |\n|---|---|---|---|---|")
        for text in (RARE_NAME, RARE_NAME.lower()):
            bench.expect(f"Search for `{text}`, in times rg's", time_search(bench, claude, text), most=3)
        for text in arguments.also:
            time_search(bench, claude, text)
        time_first_screen(bench, claude)
        time_steps(bench, home / "versions", arguments.versions)
    print("\n| Measure | Figure | Target | |\n|---|---|---|---|", *bench.verdicts, sep="\n")
    sys.exit(bench.missed)


if __name__ == "__main__":
    main()
