#!/usr/bin/env python3
"""Loses work with the real Claude Code while guard is installed, and gets it back.

usage: guard_suite.py CCRECOVER [CLIENT_VERSION...]

Each case runs through `enter`, in a home of its own. Exits 1 if any fails.
Needs Linux, root, git, npm, tmux, iproute2 and util-linux. The first run downloads the client.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from interactive import Terminal
from lab import HOME, Lab, Step, bash, cue, git, hang, make_repo, tool

VERSIONS = ["2.1.358"]
SHOP = HOME / "shop"
WORKTREES = SHOP / ".claude/worktrees"
CCRECOVER = HOME / "bin/ccrecover"


def ccrecover(*arguments: str) -> Any:
    command = [str(CCRECOVER), "--claude-dir", str(HOME / ".claude"), "--json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done
    return json.loads(done.stdout)


class Loss:
    """A script writes random bytes, which no transcript holds, to a file that is then lost."""

    def __init__(self, name: str = "model.bin") -> None:
        self.name = name
        self.folder = SHOP
        self.content = b""

    def work(self) -> list[Step]:
        script = f"import os; open('{self.name}', 'wb').write(os.urandom(50000))"
        return [bash(f"python3 -c {shlex.quote(script)}"), self._look]

    def _look(self, _request: object) -> None:
        (path,) = (path for path in HOME.rglob(self.name) if ".local" not in path.parts)
        self.folder, self.content = path.parent, path.read_bytes()

    def recover(self) -> Path:
        """Does as a user would: names the folder, and pastes the command that is offered."""
        assert len(self.content) == 50000 and not (self.folder / self.name).exists(), "nothing was lost"
        offer = subprocess.run([CCRECOVER, "restore", self.folder], capture_output=True, text=True, check=False)
        assert offer.returncode == 1, offer
        command = [os.path.expanduser(word) for word in shlex.split(offer.stdout.splitlines()[-1])]
        assert ccrecover(*command[1:])["complete"]
        restored = Path(command[-1])
        assert (restored / self.name).read_bytes() == self.content
        return restored


def reset_and_clean(lab: Lab) -> None:
    loss = Loss()
    edits = bash("echo staged >> cart.py && git add cart.py && echo working >> cart.py")
    lab.run(SHOP, [edits, *loss.work(), bash("git reset --hard && git clean -fd"), "Done."])
    assert git(SHOP, "status", "--porcelain") == ""
    restored = loss.recover()
    assert git(restored, "show", ":cart.py").endswith("staged")
    assert (restored / "cart.py").read_text().endswith("staged\nworking\n")


def wiped_in_a_later_turn(lab: Lab) -> None:
    """Each command takes a part, and the offer must be the snapshot from before both."""
    loss = Loss()
    lab.run(SHOP, [bash("echo working >> cart.py"), *loss.work(), "Done."])
    lab.run(SHOP, [bash("git reset --hard"), bash("git clean -fd"), "Done."])
    assert (loss.recover() / "cart.py").read_text().endswith("working\n")


def exit_worktree(lab: Lab) -> None:
    loss = Loss()
    leave = tool("ExitWorktree", action="remove", discard_changes=True)
    lab.run(SHOP, [tool("EnterWorktree", name="task"), *loss.work(), leave, "Done."])
    assert loss.folder == WORKTREES / "task" and not loss.folder.exists()
    loss.recover()


def subagent_worktree(lab: Lab) -> None:
    """The client deletes an agent's worktree unasked when it gained only ignored files."""
    loss = Loss("weights.ckpt")
    lab.plays["train"] = [*loss.work(), "Trained."]
    agent = tool(
        "Agent",
        description="train",
        prompt=f"Train it {cue('train')}",
        subagent_type="general-purpose",
        isolation="worktree",
        run_in_background=False,
    )
    lab.run(SHOP, [agent, "Done."])
    assert loss.folder.parent == WORKTREES and not loss.folder.exists()
    loss.recover()


def removed_after_the_turn(lab: Lab) -> None:
    loss = Loss()
    git(SHOP, "worktree", "add", "-q", str(HOME / "task"))
    session = lab.run(HOME / "task", [*loss.work(), "Done."])
    git(SHOP, "worktree", "remove", "--force", str(HOME / "task"))
    loss.recover()
    (transcript,) = (HOME / ".claude/projects").rglob(f"{session}.jsonl")
    (archived,) = Path(ccrecover("guard", "status")["archive"]).rglob(transcript.name)
    assert b'"Done."' in archived.read_bytes() and transcript.read_bytes().startswith(archived.read_bytes())


def is_hook_running() -> bool:
    return subprocess.run(["pgrep", "-f", "guard hook"], stdout=subprocess.DEVNULL, check=False).returncode == 0


def removed_after_a_rate_limit(lab: Lab) -> None:
    loss = Loss()
    git(SHOP, "worktree", "add", "-q", str(HOME / "task"))
    lab.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    lab.plays["limited"] = [*loss.work(), *[429] * 20]
    terminal = Terminal(lab, HOME / "task", "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
    terminal.press(f"Do the next task {cue('limited')}", "Enter")
    terminal.wait_for(r"429|scripted failure")
    # The client stays open, so only the hook for the failed turn can save the work.
    time.sleep(2)
    deadline = time.monotonic() + 30
    while not ccrecover("guard", "status")["snapshots"] and time.monotonic() < deadline:
        time.sleep(0.2)
    # Removing the worktree under a running hook would leave its snapshot incomplete.
    while is_hook_running() and time.monotonic() < deadline:
        time.sleep(0.2)
    git(SHOP, "worktree", "remove", "--force", str(HOME / "task"))
    loss.recover()


def removed_after_an_interruption(lab: Lab) -> None:
    loss, is_thinking = Loss(), threading.Event()
    git(SHOP, "worktree", "add", "-q", str(HOME / "task"))
    lab.plays["long"] = [*loss.work(), hang(is_thinking)]
    terminal = Terminal(lab, HOME / "task", "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
    terminal.press(f"Do the next task {cue('long')}", "Enter")
    assert is_thinking.wait(120)
    terminal.press("Escape")
    terminal.wait_for("Interrupted")
    terminal.close()
    git(SHOP, "worktree", "remove", "--force", str(HOME / "task"))
    loss.recover()


def broken_guard_blocks_nothing(lab: Lab) -> None:
    CCRECOVER.rename(CCRECOVER.with_name("moved"))
    CCRECOVER.write_text("#!/bin/sh\nexit 2\n")
    CCRECOVER.chmod(0o755)
    lab.run(SHOP, [bash("rm cart.py"), "Done."])
    CCRECOVER.with_name("moved").replace(CCRECOVER)
    assert not (SHOP / "cart.py").exists()


# Each case, and the oldest client tried that has the tools for it.
CASES: dict[Callable[[Lab], None], str] = {
    reset_and_clean: "1.0.128",
    wiped_in_a_later_turn: "1.0.128",
    exit_worktree: "2.1.100",
    subagent_worktree: "2.1.100",
    removed_after_the_turn: "1.0.128",
    removed_after_a_rate_limit: "2.1.100",
    removed_after_an_interruption: "2.1.100",
    broken_guard_blocks_nothing: "1.0.128",
}


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def play(name: str) -> None:
    lab = Lab()
    make_repo(SHOP, {"cart.py": b"TAX = 0.19\n", ".gitignore": b"*.ckpt\n.claude/\n"})
    # Guard tells from the transcripts which hooks the client knows.
    lab.run(SHOP, ["Hello."])
    ccrecover("guard", "install")
    next(case for case in CASES if case.__name__ == name)(lab)
    status = ccrecover("guard", "status")
    assert status["installed"] and not status["problems"], status
    # Some clients run agents of their own, whose hooks then look at a worktree that is being written to.
    assert all(failure["message"].endswith("changed during the capture") for failure in status["failures"]), status


def main(binary: str, *versions: str) -> int:
    failed = 0
    for version in versions or VERSIONS:
        for case in (case.__name__ for case, oldest in CASES.items() if numbers(version) >= numbers(oldest)):
            with tempfile.TemporaryDirectory() as home:
                # The lab hides the real /home, where the checkout may lie.
                shutil.copytree(Path(__file__).parent, Path(home, "lab"))
                Path(home, "bin").mkdir()
                shutil.copy(binary, Path(home, "bin/ccrecover"))
                command = [str(Path(__file__).with_name("enter").resolve()), version, home]
                done = subprocess.run([*command, "python3", str(HOME / "lab/guard_suite.py"), case], check=False)
            failed += done.returncode != 0
            print(f"{'FAILED' if done.returncode else 'ok':<7}{version} {case}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    elif "LAB_VERSION" in os.environ:
        play(sys.argv[1])
    else:
        sys.exit(main(*sys.argv[1:]))
