"""Runs the session commands as an ordinary user, on real full and read-only disks, and kills them in mid-write.

usage: enter VERSION EMPTY_DIR python3 -m crash_faults CCRECOVER RECORDED_CRASH.tar.gz

The Claude directory and ccrecover's own folder each get a small disk, in the lab's mount namespace.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from crash import Json
from lab import HOME

USER = 65534
CLAUDE, OWN = HOME / ".claude", HOME / "own"
TEMPORARY = ".ccrecover-tmp-*"
# Long enough that a write can be caught halfway.
PADDING = (json.dumps({"type": "progress", "data": "x" * 4000}) + "\n").encode() * 2000


class Scene:
    """A fresh copy of the recorded crash, with one damaged transcript, and the commands that write."""

    def __init__(self, program: str, recording: str, padded: bool = False) -> None:
        self.program = program
        for disk in (CLAUDE, OWN):
            disk.mkdir(exist_ok=True)
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", disk], check=True)
        with tarfile.open(recording) as tar:
            tar.extractall(HOME)
        shutil.copytree(HOME / "claude/projects", CLAUDE / "projects")
        self.cases = {it["why"]: it for it in json.loads((HOME / "expected.json").read_text())["sessions"]}
        self.damaged = self.transcript("finished")
        lines = self.damaged.read_bytes().splitlines(keepends=True)
        lines.remove(next(line for line in lines if b'"type":"assistant"' in line))
        self.damaged.write_bytes(b"".join(lines) + PADDING * padded)
        run = self.cases["killed-workflow"]["runs"][0]
        (HOME / "result").write_text("real")
        self.commands = {
            "repair": ["repair", self.damaged.stem],
            "promote": ["promote", run["unfinished"][0], "--grace", "0"],
            "splice": ["splice", run["id"], "--agent", run["unfinished"][0], "--result-file", str(HOME / "result")],
            "open-tabs": ["open-tabs", self.cases["rate-limited"]["id"], "--dry-run", "--grace", "0"],
        }
        if padded:
            record = {"uuid": "long", "type": "user", "message": {"content": "x" * len(PADDING)}}
            with next(CLAUDE.rglob(f"agent-{run['unfinished'][0]}.jsonl")).open("a") as agent:
                agent.write(json.dumps(record) + "\n")
        subprocess.run(["chown", "-R", f"{USER}:{USER}", HOME], check=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run(["umount", CLAUDE, OWN], check=True)

    def transcript(self, why: str) -> Path:
        return next(CLAUDE.glob(f"projects/*/{self.cases[why]['id']}.jsonl"))

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.program, "--claude-dir", str(CLAUDE), "--json", *arguments],
            cwd=HOME,
            env=os.environ | {"CCRECOVER_HOME": str(OWN)},
            user=USER,
            group=USER,
            extra_groups=[],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def run(self, *arguments: str) -> tuple[int, Json]:
        process = self.start(*arguments)
        output, _ = process.communicate(timeout=300)
        return process.returncode, json.loads(output)

    def fails(self, name: str, cause: str) -> None:
        before = _contents()
        status, result = self.run(*self.commands[name])
        said = result.get("error") or result["tabs"][0]["reason"]
        assert status != 0 and cause in said and _contents() == before, (name, status, result)

    def succeeds(self, name: str) -> None:
        status, result = self.run(*self.commands[name])
        assert status == 0 and result.get("needed", True), (name, status, result)


def _contents() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in CLAUDE.rglob("*") if path.is_file()}


@contextlib.contextmanager
def full(disk: Path) -> Iterator[str]:
    with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    yield "No space left"
    (disk / "filler").unlink()


@contextlib.contextmanager
def read_only(disk: Path) -> Iterator[str]:
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    yield "Read-only file system"
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)


@contextlib.contextmanager
def forbidden(disk: Path) -> Iterator[str]:
    subprocess.run(["chmod", "-R", "a-w", disk], check=True)
    yield "Permission denied"
    subprocess.run(["chmod", "-R", "u+w", disk], check=True)


def unwritable(program: str, recording: str) -> str:
    writers = [(CLAUDE, "repair"), (CLAUDE, "promote"), (CLAUDE, "splice"), (OWN, "repair"), (OWN, "open-tabs")]
    faults = (full, read_only, forbidden)
    for fault in faults:
        for disk, name in writers:
            with Scene(program, recording) as scene:
                with fault(disk) as cause:
                    scene.fails(name, cause)
                    assert len(scene.run("scan", "--all")[1]["sessions"]) == 8
                assert not list(OWN.rglob("*.jsonl")), "a failed repair left its copy"
                scene.succeeds(name)
    return f"{len(faults) * len(writers)} failed writes named their cause, changed nothing and worked on a second try"


def killed(program: str, recording: str) -> str:
    writers = [(OWN, "repair"), (CLAUDE, "repair"), (CLAUDE, "promote"), (CLAUDE, "splice")]
    for disk, name in writers:
        deadline, caught = time.monotonic() + 120, False
        while not caught:
            assert time.monotonic() < deadline, f"{name} was never caught in mid-write"
            with Scene(program, recording, padded=True) as scene:
                before, process = _contents(), scene.start(*scene.commands[name])
                while process.poll() is None and not any(disk.rglob(TEMPORARY)):
                    pass
                process.kill()
                process.communicate()
                if caught := any(disk.rglob(TEMPORARY)):
                    assert before.items() <= _contents().items(), name
                    sessions = scene.run("scan", "--all")[1]["sessions"]
                    assert len(sessions) == 8 and sum(len(it["runs"]) for it in sessions) == 1, name
                    scene.succeeds(name)
    return f"{len(writers)} kills in mid-write lost nothing, left no session or run, and a second try worked"


def raced(program: str, recording: str) -> str:
    with Scene(program, recording, padded=True) as scene:
        original = scene.damaged.read_bytes()
        statuses = {}
        for name, command in scene.commands.items():
            both = [scene.start(*command), scene.start(*command)]
            results = [json.loads(process.communicate()[0]) for process in both]
            statuses[name] = sorted(process.returncode for process in both)
            if name == "promote":
                assert len({Path(it["transcript"]).stat().st_size for it in results}) == 1, results
        assert statuses == {"repair": [0, 0], "promote": [0, 0], "splice": [0, 2], "open-tabs": [0, 0]}, statuses
        assert [copy.read_bytes() for copy in OWN.rglob("*.jsonl")] == [original]
    return f"{len(statuses)} commands run twice at once gave one repair, one splice and whole files"


def unreadable(program: str, recording: str) -> str:
    with Scene(program, recording) as scene:
        parent = scene.transcript("killed-subagent")
        run = scene.cases["killed-workflow"]["runs"][0]
        hidden = [scene.damaged, next(parent.with_suffix("").rglob("agent-*.jsonl")), Path(run["journal"])]
        for path in hidden:
            path.chmod(0)
        status, scan = scene.run("scan", "--all", "--grace", "0")
        assert status == 0 and all(any(str(path) in it for it in scan["warnings"]) for path in hidden), scan["warnings"]
        owed = {session["id"] for session in scan["sessions"] if session["state"] == "owed"}
        assert owed == {case["id"] for case in scene.cases.values() if case["state"] == "owed"}, scan
        scene.commands["promote"] = ["promote", hidden[1].stem]
        for name in ("repair", "promote", "splice"):
            scene.fails(name, "Permission denied")
        scene.succeeds("open-tabs")
    return f"{len(hidden)} unreadable files cost a warning each and hid no debt; 3 commands that need them said so"


def main() -> None:
    if "LAB_VERSION" not in os.environ:
        raise SystemExit("start this script through lab/enter")
    for check in (unwritable, killed, raced, unreadable):
        print(f"{check.__name__}: {check(*sys.argv[1:])}", flush=True)


if __name__ == "__main__":
    main()
