"""Generates Claude directories for compare.py, and the true files of the project that it replays."""

import json
import os
import random
import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

PROJECT = "/home/dev/shop"
SESSION_BYTES = 500_000
FILES_PER_SESSION = 8
LINES_PER_FILE = 200
OTHER_SESSIONS_PER_OWN = 39
OTHER_PROJECTS = 60


class Session:
    """One transcript, in the shapes that the client writes. Each record comes 10 ms after the last."""

    def __init__(self, root: Path, cwd: str, start: datetime, seed: int) -> None:
        self.random = random.Random(seed)
        self.cwd, self.time = cwd, start
        self.id = self._uuid()
        self.parent: str | None = None
        self.size = 0
        self.files: dict[str, list[str]] = {}
        self.path = root / "claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.out = self.path.open("w")
        self.truth = root / "truth"
        self._record("user", "Work through the list of tasks")

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _line(self) -> str:
        return f'    total += rate("{self.random.getrandbits(64):016x}", cart.items)\n'

    def _record(self, role: str, content: object, stop: str | None = None, **more: object) -> None:
        self.time += timedelta(milliseconds=10)
        own = self._uuid()
        record = {
            "parentUuid": self.parent,
            "isSidechain": False,
            "type": role,
            "message": {"role": role, "content": content} | ({"stop_reason": stop} if stop else {}),
            "uuid": own,
            "timestamp": self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            **more,
            "cwd": self.cwd,
            "sessionId": self.id,
            "version": "2.1.240",
            "gitBranch": "main",
        }
        self.size += self.out.write(json.dumps(record, separators=(",", ":")) + "\n")
        self.parent = own

    def _call(self, tool: str, arguments: dict[str, Any], text: str, detail: dict[str, Any]) -> None:
        call = f"toolu_{self.random.getrandbits(96):024x}"
        self._record("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}], "tool_use")
        self._record("user", [{"tool_use_id": call, "type": "tool_result", "content": text}], toolUseResult=detail)

    def wait(self, seconds: float) -> None:
        self.time += timedelta(seconds=seconds)

    def write(self, name: str, lines: int) -> None:
        self.files[name] = [self._line() for _ in range(lines)]
        path, content = f"{self.cwd}/{name}", "".join(self.files[name])
        detail = {"type": "create", "filePath": path, "content": content, "originalFile": None}
        self._call("Write", {"file_path": path, "content": content}, f"File created successfully at: {path}", detail)

    def _change(self, name: str) -> tuple[int, str, str]:
        """Replaces one line, and returns its number, its old text and its new text."""
        lines = self.files[name]
        index = self.random.randrange(len(lines))
        old, lines[index] = lines[index], self._line()
        return index + 1, old.rstrip(), lines[index].rstrip()

    def edit(self, name: str) -> None:
        path, (number, old, new) = f"{self.cwd}/{name}", self._change(name)
        hunk = {"oldStart": number, "oldLines": 1, "newStart": number, "newLines": 1, "lines": [f"-{old}", f"+{new}"]}
        detail = {"filePath": path, "oldString": old, "newString": new, "originalFile": None, "structuredPatch": [hunk]}
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        self._call("Edit", arguments, f"The file {path} has been updated successfully.", detail)

    def read(self, name: str) -> None:
        path, content = f"{self.cwd}/{name}", "".join(self.files[name])
        lines = content.split("\n")
        file = {"filePath": path, "content": content, "numLines": len(lines), "startLine": 1, "totalLines": len(lines)}
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        self._call("Read", {"file_path": path}, numbered, {"type": "text", "file": file})

    def bash(self, command: str, output: str = "") -> None:
        self._call("Bash", {"command": command}, output, {"stdout": output, "stderr": "", "interrupted": False})

    def sed(self, name: str) -> None:
        _, old, new = self._change(name)
        old_key, new_key = (line.split('"')[1] for line in (old, new))
        self.bash(f"sed -i 's/{old_key}/{new_key}/' {name}")

    def work(self, folder: str, size: float) -> None:
        """Makes some files, then reads, edits and tests them until the transcript has `size` bytes."""
        names = [f"{folder}/part{number}.txt" for number in range(FILES_PER_SESSION)]
        for name in names:
            self.write(name, LINES_PER_FILE)
        log = "\n".join(f"test cart::case_{number} ... ok" for number in range(300))
        while self.size < size:
            name = self.random.choice(names)
            self.read(name)
            self.edit(name)
            self.edit(name)
            if self.random.random() < 0.1:
                self.sed(name)
            self.bash("cargo test 2>&1 | tail -300", log)

    def end(self) -> None:
        self._record("assistant", [{"type": "text", "text": "All tasks are done."}], "end_turn")
        self.out.close()
        os.utime(self.path, (self.time.timestamp(), self.time.timestamp()))
        if self.cwd == PROJECT:
            for name, lines in self.files.items():
                (self.truth / name).parent.mkdir(parents=True, exist_ok=True)
                (self.truth / name).write_text("".join(lines))


def days_ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def many_projects(root: Path, own_sessions: int) -> None:
    """Sessions spread over the last 30 days, of which one in 40 is the project's."""
    total = own_sessions * (OTHER_SESSIONS_PER_OWN + 1)
    for number in range(total):
        own = number % (OTHER_SESSIONS_PER_OWN + 1) == 0
        cwd = PROJECT if own else f"/home/dev/other{number % OTHER_PROJECTS}"
        session = Session(root, cwd, days_ago(30 * (total - number) / total), number)
        session.work(f"src/task{number}", SESSION_BYTES)
        session.end()


def one_transcript(root: Path, size: int) -> None:
    session = Session(root, PROJECT, days_ago(2), 0)
    session.work("src", size)
    session.end()


def one_file(root: Path, edits: int) -> None:
    session = Session(root, PROJECT, days_ago(2), 0)
    session.write("large.txt", 20_000)  # of 50 bytes each
    for _ in range(edits):
        session.edit("large.txt")
    session.end()
