#!/usr/bin/env python3
"""usage: docs/picture.py CCRECOVER > docs/browse.svg

Runs the browser in tmux on fixtures/example, and prints its screen as SVG.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

COLUMNS, ROWS = 100, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 17, 12
BACKGROUND, FOREGROUND = "#1d2026", "#d8dee9"
PALETTE = ["#3b4252", "#e5787f", "#a3c98c", "#ebcb8b", "#81a9dd", "#c495d6", "#7fcbd6", FOREGROUND]
# The keys to press, each with the text that shows that the browser has followed.
STEPS = [([], "would come back"), (["/", "a.js", "Enter", "Enter"], "Version 4 of 4"), (["j"], "Version 3 of 4")]


@dataclass(frozen=True)
class Style:
    colour: str = FOREGROUND
    bold: bool = False
    dim: bool = False
    reverse: bool = False

    def after(self, sequence: str) -> "Style":
        """Applies the numbers of one escape sequence."""
        style = self
        for code in map(int, re.sub(r"38;5;(\d)", r"3\1", sequence or "0").split(";")):
            if code == 0:
                style = Style()
            elif code in (1, 2, 22):
                style = replace(style, bold=code == 1, dim=code == 2)
            elif code in (7, 27):
                style = replace(style, reverse=code == 7)
            elif 30 <= code <= 39:
                style = replace(style, colour=PALETTE[min(code - 30, 7)])
        return style


def shapes(text: str, column: int, row: int, style: Style) -> list[str]:
    """Each word is placed by itself, so that the columns line up in any monospaced font."""
    top, found = MARGIN + row * CELL_HEIGHT, []
    if style.reverse and text:
        size = f'width="{len(text) * CELL_WIDTH + 0.5:.1f}" height="{CELL_HEIGHT}"'
        found.append(f'<rect x="{MARGIN + column * CELL_WIDTH:.1f}" y="{top}" {size} fill="{FOREGROUND}"/>')
    paint = f'fill="{BACKGROUND if style.reverse else style.colour}"'
    paint += ' font-weight="bold"' * style.bold + ' fill-opacity=".55"' * style.dim
    for word in re.finditer(r"\S+", text):
        place = f'x="{MARGIN + (column + word.start()) * CELL_WIDTH:.1f}" y="{top + 13}"'
        found.append(f'<text {place} textLength="{len(word[0]) * CELL_WIDTH:.1f}" {paint}>{escape(word[0])}</text>')
    return found


def svg(screen: str) -> str:
    style, parts = Style(), []
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for index, piece in enumerate(re.split(r"\x1b\[([0-9;]*)m", line)):
            if index % 2:
                style = style.after(piece)
            else:
                parts += shapes(piece, column, row, style)
                column += len(piece)
    size = f'width="{COLUMNS * CELL_WIDTH + 2 * MARGIN:.0f}" height="{ROWS * CELL_HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} rx="6" fill="{BACKGROUND}"/>', *parts, "</svg>"])


def capture(ccrecover: Path, home: str) -> str:
    def tmux(*arguments: str) -> str:
        env = {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8", "TZ": "UTC"}
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{home}/socket", *arguments]
        return subprocess.run(command, cwd=home, env=env, capture_output=True, check=True).stdout.decode()

    example = Path(__file__).resolve().parent.parent / "fixtures/example"
    browse = shlex.join([str(ccrecover), "browse", "--claude-dir", str(example), "/home/dev/shop"])
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), browse)
    try:
        for keys, awaited in STEPS:
            tmux("send-keys", *keys)
            deadline = time.monotonic() + 30
            while awaited not in (screen := tmux("capture-pane", "-p")):
                if time.monotonic() > deadline:
                    sys.exit(f"{awaited!r} never came:\n{screen}")
                time.sleep(0.1)
        time.sleep(2)  # The colours of the code come last.
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        print(svg(capture(Path(sys.argv[1]).resolve(), folder)))
