#!/usr/bin/env python3
"""Times each kind of work at two sizes, ten times apart, and prints Markdown tables.

Everything is generated, and git really runs the commands whose output a transcript records. Needs git,
node and GNU time. Exits 1 if ten times the work takes more than 15 times as long.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from compare import MEMORY_MB, Bench, Command, Job
from transcripts import Session, days_ago

# Sorting, and maps that outgrow the processor's caches, cost a little more than ten times.
MOST_GROWTH = 15
SED_CALLS = 5


class Scene:
    """A project folder and one session in it."""

    def __init__(self, bench: Bench, root: Path) -> None:
        self.bench, self.project, self.claude = bench, root / "shop", root / "claude"
        self.project.mkdir(parents=True)
        self.session = Session(root, str(self.project), days_ago(1), 0)

    def shell(self, command: str, stdin: str = "") -> str:
        date = f"{int(self.session.time.timestamp())} +0000"
        identity = {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": date}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            cwd=self.project,
            env=self.bench.env | env,
            input=stdin,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return done.stdout.rstrip()

    def make_history(self, commits: list[dict[str, str]]) -> None:
        """Each commit is given as the files that it writes. They are a minute apart, and precede the session."""
        first = int(self.session.time.timestamp()) - 60 * len(commits) - 3600
        stream = []
        for number, files in enumerate(commits):
            stream.append(f"commit refs/heads/main\ncommitter Dev <dev@example.com> {first + 60 * number} +0000\n")
            stream.append(f"data <<END\nStep {number}\nEND\n")
            stream += [f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items()]
        self.shell("git init -qb main && git fast-import --quiet", "".join(stream))

    def run(self, command: str) -> None:
        self.session.wait(seconds=2)
        self.session.bash(command, self.shell(command))

    def write(self, name: str) -> None:
        self.session.write(name, 20)
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text("".join(self.session.files[name]))

    def job(self, command: str, judge: Callable[[str], str], *flags: str | Path) -> Job:
        self.session.end()
        words: Command = [self.bench.ccrecover, command, "--json", "--claude-dir", self.claude, self.project, *flags]
        return Job(f"`{command}`", words, judge, (0, 1))

    def replay(self, files: int) -> Job:
        def judge(output: str) -> str:
            listed = json.loads(output)["files"]
            assert len(listed) == files, f"{len(listed)} files are listed instead of {files}"
            megabytes = (self.bench.out / ".ccrecover/receipt.json").stat().st_size / 1e6
            exact = sum(file["status"] == "exact" for file in listed)
            return f"{files:,} files, {exact:,} exact; a receipt of {megabytes:.1f} MB"

        return self.job("replay", judge, "--out", self.bench.out)


def formatter_runs(scene: Scene, files: int) -> Job:
    for number in range(files):
        scene.session.write(f"src/d{number // 50}/f{number}.js", 2)
        if number % 5 == 0:
            scene.session.bash("npx prettier --write src", "ok")
    return scene.replay(files)


def commits_and_switches(scene: Scene, commits: int) -> Job:
    scene.make_history([{"README.md": "A shop.\n"}])
    scene.shell("git reset --hard")
    for number in range(commits):
        scene.run(f"git checkout -b task{number}")
        scene.write(f"src/d{number // 50}/f{number}.txt")
        scene.run(f"git add -A && git commit -m 'Task {number}'")
        scene.run(f"git checkout main && git merge --ff-only task{number}")
    return scene.replay(commits)


def long_history(scene: Scene, commits: int) -> Job:
    scene.make_history([{f"src/d{number % 20}/f{number % 500}.txt": f"{number}\n"} for number in range(commits)])
    scene.shell("git reset --hard")
    for number in range(20):
        scene.write(f"src/d{number}/f{number}.txt")
    scene.run("git reset --hard")

    def judge(output: str) -> str:
        losses = json.loads(output)["losses"]
        assert losses, "the loss was not noticed"
        return f"{sum(len(loss['files']) for loss in losses)} lost files"

    return scene.job("locate", judge)


def sed_over_tree(command: str) -> Callable[[Scene, int], Job]:
    """Each call changes one file in a thousand."""

    def make(scene: Scene, files: int) -> Job:
        tree = {f"src/d{number // 50}/f{number}.js": f"use(old{number % 1000}_name);\n" for number in range(files)}
        scene.make_history([tree])
        for call in range(SED_CALLS):
            scene.session.bash(command.replace("OLD", f"old{call}_name"))
        return scene.replay(SED_CALLS * files // 1000)

    return make


def verify(scene: Scene, files: int) -> Job:
    for number in range(files):
        scene.session.write(f"src/d{number // 50}/f{number}.js", 2)
    scene.bench.once(scene.replay(files))
    written = scene.bench.out.rename(scene.project / "written")
    command: Command = [scene.bench.ccrecover, "verify", "--json", written]
    return Job("`verify`", command, lambda output: f"{len(json.loads(output)['files']):,} files")


CASES: dict[str, tuple[str, Callable[[Scene, int], Job], int]] = {
    "formatters": ("files, with a formatter run after every fifth", formatter_runs, 200),
    "commits": ("commits, each on its own branch", commits_and_switches, 100),
    "history": ("commits before a loss", long_history, 5_000),
    "find": (
        f"files under {SED_CALLS} calls of `find -exec sed`",
        sed_over_tree("find src -name '*.js' -exec sed -i s/OLD/new_name/ {} +"),
        5_000,
    ),
    "grep": (
        f"files under {SED_CALLS} calls of `grep -rl` and `xargs sed`",
        sed_over_tree("grep -rl OLD src | xargs sed -i s/OLD/new_name/"),
        5_000,
    ),
    "verify": ("JavaScript files", verify, 200),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccrecover", type=Path, help="a release build with all features")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, help="run just these cases")
    parser.add_argument("--keep", type=Path, help="leave the generated data in this new folder")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"Load {os.getloadavg()[0]:.1f}. Best of {options.runs} runs.")
    print("\n| Work | Program | Time | Peak memory | Result |\n|---|---|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(options.ccrecover.resolve(), None, options.runs, Path(home))
        data = (options.keep or Path(home, "data")).resolve()
        for name in options.only:
            what, make, size = CASES[name]
            one, ten = (
                bench.measure(f"{amount:,} {what}", make(Scene(bench, data / f"{name}-{amount}"), amount))[0]
                for amount in (size, 10 * size)
            )
            bench.expect(f"Ten times the {what}, times as long", ten.seconds / one.seconds, most=MOST_GROWTH)
            bench.expect("Its memory, MB", ten.megabytes, most=MEMORY_MB)
    print("\n| Measure | Figure | Target | |\n|---|--:|---|---|", *bench.verdicts, sep="\n")
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
