"""Records losses with the real Codex CLI, together with the files that were lost.

usage: enter VERSION EMPTY_DIR python3 record_codex.py CASE OUT.tar.gz

The archive holds codex/ and claude/ (the clients' directories), repo/ (the repository that
survived), truth/ (the project as it stood when it was lost) and case.json (what to expect).
"""

import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

from codex import Item, Lab, Request, Step, custom, function, offered
from lab import HOME, cue, git, make_repo
from record import PROJECT, REPO, STAGE, scrub, scrub_line


class Case(Lab):
    """One loss. `needs` says which evidence holds each file's bytes; unlisted files need "tools".

    tools: edits and patches alone.  git: those and the surviving repository, with its snapshots.
    shell: a shell command or its output.  none: nothing that survived.
    """

    def __init__(self) -> None:
        super().__init__()
        self.base: dict[str, bytes] = {}
        self.needs: dict[str, str] = {}
        self.gone: list[str] = []

    def worktree(self, files: dict[str, bytes]) -> None:
        self.base = files
        git(make_repo(REPO, files), "worktree", "add", "-q", "-b", "feature/checkout", str(PROJECT))

    def need(self, evidence: str, *paths: str) -> None:
        self.needs |= dict.fromkeys(paths, evidence)

    def agent(self, play: str, steps: list[Step]) -> list[Step]:
        """Hands `steps` to a subagent that inherits the history, or plays them here if there are no subagents."""
        if self.version < (0, 120, 0):
            return steps
        self.plays[play] = steps
        task = f"Do your part {cue(play)}"

        def spawn(request: Request) -> Item:
            if "task_name" in offered(request)["spawn_agent"]["parameters"]["properties"]:
                return function("spawn_agent", message=task, task_name=play)
            return function("spawn_agent", message=task, fork_context=True)

        def wait(request: Request) -> Item:
            if agent := re.search(r'"agent_id":"([^"]+)"', str(request["input"][-1].get("output"))):
                return function("wait_agent", targets=[agent[1]], timeout_ms=60_000)
            return function("wait_agent", timeout_ms=60_000)

        return [spawn, wait]

    def lose(self) -> None:
        shutil.copytree(PROJECT, STAGE / "truth", ignore=shutil.ignore_patterns(".git"))
        shutil.rmtree(PROJECT)
        git(REPO, "worktree", "prune")

    def save(self, name: str, archive: Path) -> None:
        truth = STAGE / "truth"
        now = {str(p.relative_to(truth)): p.read_bytes() for p in sorted(truth.rglob("*")) if p.is_file()}
        if stray := set(self.needs) - set(now):
            raise SystemExit(f"{name}: labelled but absent: {stray}")
        (STAGE / "case.json").write_text(
            json.dumps(
                {
                    "case": name,
                    "agent": "codex",
                    "client": os.environ["LAB_VERSION"],
                    "project": str(PROJECT),
                    "flags": [],
                    "files": {path: self.needs.get(path, "tools") for path in now if now[path] != self.base.get(path)},
                    "deleted": sorted((set(self.base) | set(self.gone)) - set(now)),
                    "commits": [],
                },
                indent=1,
                ensure_ascii=False,
            )
        )
        shutil.copytree(HOME / ".codex/sessions", STAGE / "codex/sessions")
        for rollout in STAGE.glob("codex/sessions/**/*.jsonl"):
            rollout.write_bytes(b"".join(map(scrub_rollout_line, rollout.read_bytes().splitlines(keepends=True))))
        (STAGE / "claude/projects").mkdir(parents=True)
        for transcript in HOME.glob(".claude/projects/*/*.jsonl"):
            copy = STAGE / "claude" / transcript.relative_to(HOME / ".claude")
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(b"".join(map(scrub_line, transcript.read_bytes().splitlines(keepends=True))))
        shutil.copytree(REPO, STAGE / "repo", symlinks=True, ignore=shutil.ignore_patterns("*.sample"))
        with tarfile.open(archive, "w:gz") as tar:
            for entry in sorted(STAGE.iterdir()):
                tar.add(entry, entry.name)


def patch(body: str) -> Step:
    """A patch, sent the way that this client's default model is told to send it."""

    def step(request: Request) -> Item:
        text, tools = envelope(body), offered(request)
        if "apply_patch" in tools:
            return custom("apply_patch", text)
        if "exec" in tools:
            return custom("exec", f"const patch = {json.dumps(text)};\ntext(await tools.apply_patch(patch));")
        return function("shell", command=["apply_patch", text], workdir=str(PROJECT))

    return step


def shell(command: str, workdir: Path = PROJECT) -> Step:
    """A command, for whichever shell tool this client offers."""

    def step(request: Request) -> Item:
        tools = offered(request)
        if "exec_command" in tools:
            return function("exec_command", cmd=command, workdir=str(workdir))
        if "exec" in tools:
            arguments = f"{{cmd: {json.dumps(command)}, workdir: {json.dumps(str(workdir))}}}"
            return custom("exec", f"const r = await tools.exec_command({arguments});\ntext(r.output);")
        if "shell_command" in tools:
            return function("shell_command", command=command, workdir=str(workdir))
        return function("shell", command=["bash", "-lc", command], workdir=str(workdir))

    return step


def envelope(body: str) -> str:
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


def scrub_rollout_line(line: bytes) -> bytes:
    """Leaves out the client's own prompt text, and keeps every record and field."""
    record = json.loads(line)
    instructs = record["payload"].get("role") == "developer" or b"<INSTRUCTIONS>" in line
    if not instructs and record["type"] not in {"session_meta", "turn_context", "world_state"}:
        return line
    return json.dumps(scrub(record, all_prose=True), ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


if __name__ == "__main__":
    from codex_cases import CASES

    case = Case()
    CASES[sys.argv[1]](case)
    case.save(sys.argv[1], Path(sys.argv[2]))
