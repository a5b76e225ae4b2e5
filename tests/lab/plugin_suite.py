#!/usr/bin/env python3
"""Installs the plugin into the real Claude Code, and checks what reaches the model.

usage: plugin_suite.py CCRECOVER [CLIENT_VERSION...]

The model is scripted, so this cannot show that a real one picks the skill. Exits 1 if a check fails.
Needs Linux, root, git, npm, iproute2 and util-linux. The first run downloads the client.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import HOME, Lab, bash, make_repo, tool, write

VERSIONS = ["2.1.358"]
ROOT = Path(__file__).resolve().parent.parent.parent
MARKETPLACE = HOME / "marketplace"
SKILL = "ccrecover:recover"
TRIGGERS = ["my terminal crashed, get my sessions back", "you deleted my work"]


def claude(lab: Lab, *arguments: str) -> str:
    done = subprocess.run(
        ["claude", *arguments],
        cwd=HOME,
        env=lab.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done
    return done.stdout


def sent(lab: Lab) -> str:
    """All that the model was sent since the last call."""
    text = json.dumps(lab.requests)
    lab.requests.clear()
    return text


def play() -> None:
    lab = Lab()
    lab.env["PATH"] = f"{HOME / 'bin'}:{lab.env['PATH']}"
    shop = make_repo(HOME / "shop", {"cart.py": b"TAX = 0.19\n"})
    lab.run(shop, [write(shop / "coupons.py", "RATE = 0.1\n"), bash("git clean -fd"), "Done."])
    assert SKILL not in sent(lab) and not (shop / "coupons.py").exists()

    for folder in (MARKETPLACE, MARKETPLACE / "plugin"):
        report = claude(lab, "plugin", "validate", str(folder))
        assert report.rstrip().endswith("Validation passed"), report  # and not "with warnings"
    claude(lab, "plugin", "marketplace", "add", str(MARKETPLACE))
    claude(lab, "plugin", "install", "ccrecover@ccrecover")

    lab.run(shop, ["Done."])
    offered = sent(lab)
    assert SKILL in offered, "the skill was not offered"
    assert all(trigger in offered for trigger in TRIGGERS), "the description was cut"
    assert "Look first" not in offered, "the skill's body was sent before it was needed"

    look, recover = bash("ccrecover undo --dry-run"), bash("ccrecover undo --yes")
    lab.run(shop, [tool("Skill", skill=SKILL), look, recover, "Done."], "--allowedTools", "Skill", prompt=TRIGGERS[1])
    body = (MARKETPLACE / "plugin/skills/recover/SKILL.md").read_text().split("---\n", 2)[2].strip()
    assert json.dumps(body)[1:-1] in sent(lab), "the skill's body did not reach the model whole"
    assert (shop / "coupons.py").read_text() == "RATE = 0.1\n"


def main(binary: str, *versions: str) -> int:
    failed = 0
    for version in versions or VERSIONS:
        with tempfile.TemporaryDirectory() as home:
            # The lab hides the real /home, where the checkout may lie.
            shutil.copytree(ROOT / "tests/lab", Path(home, "lab"))
            for folder in (".claude-plugin", "plugin"):
                shutil.copytree(ROOT / folder, Path(home, "marketplace", folder))
            Path(home, "bin").mkdir()
            shutil.copy(binary, Path(home, "bin/ccrecover"))
            command = [str(ROOT / "tests/lab/enter"), version, home]
            done = subprocess.run([*command, "python3", str(HOME / "lab/plugin_suite.py"), "inside"], check=False)
        failed += done.returncode != 0
        print(f"{'FAILED' if done.returncode else 'ok':<7}{version} plugin", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    elif "LAB_VERSION" in os.environ:
        play()
    else:
        sys.exit(main(*sys.argv[1:]))
