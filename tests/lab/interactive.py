"""Drives the real client's interactive screen in tmux, for what a headless client cannot do."""

import re
import secrets
import subprocess
import time
from pathlib import Path

from lab import HOME, Lab, Step, cue

TMUX = ["tmux", "-S", str(HOME / "tmux.sock")]
# The client takes keys that arrive together for pasted text.
KEY_SECONDS = 0.7


class Terminal:
    """One interactive session. Whenever the client asks for permission, it is given."""

    def __init__(self, lab: Lab, cwd: Path, *flags: str) -> None:
        self.lab = lab
        lab.trust(cwd)
        start = ["new-session", "-d", "-x", "160", "-y", "100", "-c", str(cwd), "claude", *flags]
        subprocess.run([*TMUX, *start], env=lab.env, check=True)
        self.wait_for(r"(?m)^\W?[>❯]\s")
        time.sleep(2)

    def turn(self, steps: list[Step]) -> None:
        play = secrets.token_hex(3)
        self.lab.plays[play] = [*steps, f"Finished {play}."]
        self.press(f"Do the next task {cue(play)}", "Enter")
        self.wait_for(f"Finished {play}")

    def shell(self, command: str) -> None:
        self.press("!", command, "Enter")
        time.sleep(3)

    def rewind(self, choice: str) -> None:
        """Goes back to before the last prompt."""
        self.press("/rewind", "Enter", "Up", "Enter")
        number = self.wait_for(rf"(?m)(\d)\. {choice} *$")[1]
        self.press(number)
        time.sleep(2)
        # The client puts the abandoned prompt back into the input line.
        self.press("C-e", "C-u")

    def close(self) -> None:
        self.press("/exit", "Enter")
        time.sleep(2)

    def press(self, *keys: str) -> None:
        for key in keys:
            subprocess.run([*TMUX, "send-keys", key], check=True)
            time.sleep(KEY_SECONDS)

    def wait_for(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + 120
        while True:
            screen = subprocess.check_output([*TMUX, "capture-pane", "-p"], text=True)
            if found := re.search(pattern, screen):
                return found
            if time.monotonic() > deadline:
                raise TimeoutError(f"{pattern!r} never appeared on this screen:\n{screen.rstrip()}")
            time.sleep(KEY_SECONDS)
            if "Do you want to" in screen:
                self.press("Enter")
