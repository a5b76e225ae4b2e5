"""Opens tabs in real tmux, zellij and kitty, with hostile text in every path and brief.

usage: enter VERSION EMPTY_DIR python3 -m crash_terminals CCRECOVER ZELLIJ

A stand-in for the client records exactly what each tab gives it. kitty runs under Xvfb.
"""

import json
import os
import shlex
import subprocess
import sys
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from crash import wait
from lab import HOME

HOSTILE = """it's "q" #{pane_id} #(touch pwned) $(touch pwned) `touch pwned` $HOME \\ é"""
DIRECTORIES = [f"{HOSTILE};", "line\nbreak; touch pwned\n", "-n #1"]
ARGUMENTS = ["--append-system-prompt", "a 'b' $(touch pwned);"]
STAND_IN = """#!/usr/bin/env python3
import json, os, sys, time
seen = {"argv": sys.argv[1:], "cwd": os.getcwd(), "tty": os.isatty(0), "env": dict(os.environ)}
with open(os.path.join(os.environ["HOME"], "seen"), "a") as log:
    log.write(json.dumps(seen) + "\\n")
time.sleep(600)
"""


class Scene:
    """Three crashed sessions in a home of their own, and one terminal to reopen them in."""

    def __init__(self, name: str, zellij: Path) -> None:
        self.home = HOME / name
        self.claude = self.home / f"claude {HOSTILE}"
        (self.home / "bin").mkdir(parents=True)
        (self.home / "bin/claude").write_text(STAND_IN)
        (self.home / "bin/claude").chmod(0o755)
        (self.home / "bin/zellij").symlink_to(zellij)
        (self.home / "seen").touch()
        self.env: dict[str, str] = os.environ | {
            "HOME": str(self.home),
            "PATH": f"{self.home / 'bin'}:{os.environ['PATH']}",
            "CCRECOVER_HOME": str(self.home / f"data {HOSTILE}"),
            "CLAUDE_CODE_CHILD_SESSION": "1",
        }
        self.sessions = {self._crash(self.home / name): str(self.home / name) for name in DIRECTORIES}

    def _crash(self, cwd: Path) -> str:
        cwd.mkdir()
        session, text = str(uuid.uuid4()), f"-{HOSTILE}\nsecond line;"
        shared = {"sessionId": session, "cwd": str(cwd), "timestamp": datetime.now(UTC).isoformat()}
        records = [
            {"parentUuid": None, "uuid": "u1", "type": "user", "message": {"role": "user", "content": text}},
            {"type": "queue-operation", "operation": "enqueue", "content": text},
        ]
        path = self.claude / f"projects/p/{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record | shared) + "\n" for record in records))
        return session

    def run(self, *command: str) -> str:
        done = subprocess.run(command, env=self.env, cwd=self.home, check=False, capture_output=True, timeout=60)
        return done.stdout.decode()

    def inside(self, ccrecover: str) -> list[str]:
        """The terminal's first program: it runs open-tabs twice, as a user in that terminal would."""
        flags = ["--claude-dir", str(self.claude), "--grace", "0", "--json", "--claude-args", shlex.join(ARGUMENTS)]
        command = shlex.join([ccrecover, "open-tabs", *flags])
        start = "cd; touch started; until [ -e go ]; do sleep 0.1; done"
        (self.home / "inside.sh").write_text(f"{start}\n{command} >first\n{command} >second\ntouch done; sleep 600\n")
        return ["/bin/sh", str(self.home / "inside.sh")]

    def check(self, count_tabs: Callable[[], int]) -> None:
        wait(lambda: count_tabs() == 1, "the terminal")
        (self.home / "go").touch()
        wait((self.home / "done").exists, "open-tabs")
        first, second = (json.loads((self.home / name).read_text()) for name in ("first", "second"))
        assert [tab["status"] for tab in first["tabs"]] == ["opened"] * 3, first
        assert [tab["status"] for tab in second["tabs"]] == ["running"] * 3, second
        wait(lambda: (self.home / "seen").read_text().count("\n") == 3, "three clients")
        seen = {client["argv"][1]: client for client in map(json.loads, (self.home / "seen").read_text().splitlines())}
        for tab in first["tabs"]:
            client, brief = seen[tab["session"]], Path(tab["brief"]).read_text().rstrip("\n")
            assert "$(touch pwned)" in brief and "\n" in brief, brief
            assert client["argv"] == ["--resume", tab["session"], brief, *ARGUMENTS], client
            assert client["cwd"] == self.sessions[tab["session"]] and client["tty"], client
            assert client["env"]["CLAUDE_CONFIG_DIR"] == str(self.claude), client
            assert "CLAUDE_CODE_CHILD_SESSION" not in client["env"], client
        wait(lambda: count_tabs() == 4, "four tabs")
        assert not list(HOME.rglob("pwned"))


def tmux(scene: Scene, first: list[str]) -> Callable[[], int]:
    server = ["tmux", "-S", str(scene.home / "tmux.sock")]
    scene.run(*server, "new-session", "-d", *first)
    return lambda: len(scene.run(*server, "list-windows", "-F", "#{window_id}").splitlines())


def zellij(scene: Scene, first: list[str]) -> Callable[[], int]:
    (scene.home / "config.kdl").write_text("show_startup_tips false\nshow_release_notes false\n")
    (scene.home / "first.kdl").write_text(f'layout {{ pane command="{first[0]}" {{ args "{first[1]}"; }}; }}\n')
    start = "zellij --config config.kdl --session lab --new-session-with-layout ./first.kdl"
    # zellij needs a terminal to attach to, and must not find itself inside that one.
    scene.run("tmux", "-S", str(scene.home / "outer.sock"), "new-session", "-d", f"env -u TMUX {start}")
    # Asking a server that is still starting can make it exit.
    wait((scene.home / "started").exists, "zellij's first pane")
    return lambda: scene.run("zellij", "--session", "lab", "action", "dump-layout").count("\n    tab name=")


def _start_display(scene: Scene) -> None:
    reading, writing = os.pipe()
    # The lab has its own network namespace, and so its own abstract sockets; /tmp is shared.
    server = ["Xvfb", "-displayfd", str(writing), "-nolisten", "unix", "-nolock"]
    subprocess.Popen(server, pass_fds=[writing], stderr=subprocess.DEVNULL)
    os.close(writing)
    with os.fdopen(reading) as display:
        scene.env |= {"DISPLAY": f":{display.readline().strip()}", "LIBGL_ALWAYS_SOFTWARE": "1"}


def kitty(scene: Scene, first: list[str]) -> Callable[[], int]:
    _start_display(scene)
    socket = f"unix:{scene.home}/kitty.sock"
    command = ["kitty", "-o", "allow_remote_control=yes", "--listen-on", socket, *first]
    subprocess.Popen(command, env=scene.env, stderr=subprocess.DEVNULL)
    return lambda: sum(len(it["tabs"]) for it in json.loads(scene.run("kitty", "@", "--to", socket, "ls") or "[]"))


def kitty_without_remote_control(scene: Scene, first: list[str]) -> Callable[[], int]:
    """As kitty is installed. Each session then gets a window, and so a kitty process, of its own."""
    _start_display(scene)
    subprocess.Popen(["kitty", *first], env=scene.env, stderr=subprocess.DEVNULL)

    def windows() -> int:
        programs = scene.run("ps", "-ww", "-e", "-o", "ppid=,args=").splitlines()
        parents = (line.split(maxsplit=1) for line in programs)
        return len({parent for parent, command in parents if command.startswith(f"/bin/sh {scene.home}/")})

    wait((scene.home / "started").exists, "kitty's first window")
    return windows


def main() -> None:
    if "LAB_VERSION" not in os.environ:
        raise SystemExit("start this script through lab/enter")
    for start in (tmux, zellij, kitty, kitty_without_remote_control):
        scene = Scene(start.__name__, Path(sys.argv[2]))
        scene.check(start(scene, scene.inside(sys.argv[1])))
        print(f"{start.__name__}: 3 of 3 tabs got their exact directory, brief and arguments; none twice", flush=True)


if __name__ == "__main__":
    main()
