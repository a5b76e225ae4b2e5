"""Records the crash of crash.py as a fixture for the ordinary tests.

usage: enter VERSION EMPTY_DIR python3 crash_record.py OUT.tar.gz

The archive holds claude/ (transcripts and registry), the two repositories and expected.json.
"""

import shutil
import sys
import tarfile

from crash import stage
from lab import HOME, Lab
from record import STAGE, scrub_line


def main() -> None:
    stage(Lab())
    shutil.copytree(HOME / ".claude/projects", STAGE / "claude/projects")
    shutil.copytree(HOME / ".claude/sessions", STAGE / "claude/sessions", ignore=shutil.ignore_patterns("*.key"))
    for transcript in STAGE.glob("claude/projects/**/*.jsonl"):
        transcript.write_bytes(b"".join(map(scrub_line, transcript.read_bytes().splitlines(keepends=True))))
    for repository in ("shop", "api"):
        shutil.copytree(HOME / repository, STAGE / repository, ignore=shutil.ignore_patterns("*.sample"))
    shutil.copy(HOME / "expected.json", STAGE)
    with tarfile.open(sys.argv[1], "w:gz") as tar:
        for entry in sorted(STAGE.iterdir()):
            tar.add(entry, entry.name)


if __name__ == "__main__":
    main()
