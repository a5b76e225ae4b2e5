#!/usr/bin/env python3
"""Loses work with the real Claude Code, and gets it back as a new user would.

usage: undo_suite.py CCRECOVER [CLIENT_VERSION...]

Each case starts from bare `ccrecover` on a terminal, and runs only the commands that it prints.
Each runs through `enter`, in a home of its own. Exits 1 if any fails. SHOW=1 prints the screens.
Needs Linux, root, git, npm, iproute2 and util-linux. The first run downloads the client.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import HOME, Lab, bash, edit, git, make_repo, read, write

VERSIONS = ["2.1.358"]
SHOP = HOME / "shop"
MOST_COMMANDS = 4


def functions(name: str, count: int) -> str:
    return "".join(f"def {name}_{number}():\n    return {name}_value({number})\n\n\n" for number in range(count))


CART = functions("cart", 12)
TAX = functions("tax", 15)


def on_a_terminal(command: str, cwd: Path) -> tuple[int, str]:
    """Pastes `command` into a shell, and answers yes if it asks."""
    done = subprocess.run(
        ["script", "--quiet", "--return", "--command", command, "/dev/null"],
        cwd=cwd,
        env=os.environ | {"PATH": f"{HOME / 'bin'}:{os.environ['PATH']}", "PAGER": "cat", "NO_COLOR": "1"},
        input="y\n",
        capture_output=True,
        text=True,
        check=False,
    )
    print(f"$ {command}\n{done.stdout}[exit {done.returncode}]\n")
    return done.returncode, done.stdout


def advice(screen: str) -> list[str]:
    return re.findall(r"^ +(ccrecover .*?)\s*$", screen, re.MULTILINE)


def follow_advice(cwd: Path, last_verb: str) -> str:
    """Runs the last command of each screen, up to `last_verb`, which must succeed. Returns its screen."""
    command = "ccrecover"
    for _ in range(MOST_COMMANDS):
        code, screen = on_a_terminal(command, cwd)
        if command.startswith(f"ccrecover {last_verb}"):
            assert code == 0
            return screen
        assert code in (0, 1) and advice(screen), "a dead end"
        command = advice(screen)[-1]
    raise AssertionError(f"the advice never led to {last_verb}")


def reset_then_hand_edit(lab: Lab) -> None:
    cart = SHOP / "cart.py"
    work = edit(cart, "def cart_1():", f"{TAX}def cart_1():")
    lab.run(SHOP, [read(cart), work, write(SHOP / "tax.py", TAX), bash("git add -A && git reset --hard"), "Done."])
    assert git(SHOP, "status", "--porcelain") == ""
    by_hand = CART.replace("cart_value(10)", "by_hand()")
    cart.write_text(by_hand)

    screen = follow_advice(SHOP, "undo")
    assert cart.read_text() == by_hand.replace("def cart_1():", f"{TAX}def cart_1():")
    assert (SHOP / "tax.py").read_text() == TAX

    assert on_a_terminal(advice(screen)[0], SHOP)[0] == 0
    assert cart.read_text() == by_hand and not (SHOP / "tax.py").exists()


def overwritten_file(lab: Lab) -> None:
    """The user's own text was never committed, and the user starts in another folder."""
    notes, mine = SHOP / "pricing.py", functions("price", 60)
    notes.write_text(mine)
    lab.run(SHOP, [read(notes), write(notes, "PRICE = 1\n"), "Done."])
    assert notes.read_text() == "PRICE = 1\n"
    follow_advice(HOME, "undo")
    assert notes.read_text() == mine
    assert "ccrecover undo" not in on_a_terminal("ccrecover", HOME)[1], "the undo itself counts as a loss"


def reclaimed_worktree(lab: Lab) -> None:
    task = HOME / "task"
    git(SHOP, "worktree", "add", "-q", "-b", "feature/tax", str(task))
    committed = [write(task / "tax.py", TAX), bash("git add -A && git commit -m 'Add the tax'")]
    rest = [read(task / "cart.py"), edit(task / "cart.py", "cart_value(3)", "tax_3()")]
    lab.run(task, [*committed, *rest, write(task / "coupon.py", functions("coupon", 9)), "Done."])
    git(task, "add", "-A")
    parent, tree = git(task, "rev-parse", "HEAD"), git(task, "write-tree")
    git(SHOP, "worktree", "remove", "--force", str(task))
    git(SHOP, "branch", "-D", "feature/tax")
    git(SHOP, "gc", "-q", "--prune=now")

    follow_advice(SHOP, "verify")
    assert git(SHOP, "rev-parse", "feature/tax^", "feature/tax^{tree}").split() == [parent, tree]
    assert git(SHOP, "status", "--porcelain") == ""


CASES = {case.__name__: case for case in (reset_then_hand_edit, overwritten_file, reclaimed_worktree)}


def passes(binary: str, version: str, case: str) -> bool:
    with tempfile.TemporaryDirectory() as home:
        # The lab hides the real /home, where the checkout may lie.
        shutil.copytree(Path(__file__).parent, Path(home, "lab"))
        Path(home, "bin").mkdir()
        shutil.copy(binary, Path(home, "bin/ccrecover"))
        enter = Path(__file__).with_name("enter").resolve()
        command = [str(enter), version, home, "python3", str(HOME / "lab/undo_suite.py"), case]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode or os.environ.get("SHOW"):
        print(done.stdout)
    print(f"{'FAILED' if done.returncode else 'ok':<7}{version} {case}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    elif "LAB_VERSION" in os.environ:
        lab = Lab()
        make_repo(SHOP, {"cart.py": CART.encode()})
        CASES[sys.argv[1]](lab)
    else:
        results = [passes(sys.argv[1], version, case) for version in sys.argv[2:] or VERSIONS for case in CASES]
        sys.exit(0 if all(results) else 1)
