"""Variations on the losses in cases.py: odd files, subagents, hooks, and what the user does between sessions."""

import json
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from lab import HOME, Step, bash, edit, git, make_repo, read, tool, write
from record import PROJECT as P
from record import REPO, Case
from samples import base, module

# Large enough that no Edit's result holds the whole file.
BIG = 130


def by_user(action: Callable[[], object]) -> Step:
    """A step in which something happens behind the client's back."""

    def step(_request: object) -> None:
        time.sleep(1.1)
        action()

    return step


def swap(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new))


def peek(path: Path, old: str, new: str) -> list[Step]:
    """An Edit after a Read of only the first lines."""
    return [read(path, offset=1, limit=3), edit(path, old, new)]


def commit(place: Path, message: str) -> None:
    time.sleep(1.1)
    git(place, "add", "-A")
    git(place, "commit", "-qm", message)
    time.sleep(1.1)


def settings(**values: object) -> None:
    (HOME / ".claude").mkdir(exist_ok=True)
    (HOME / ".claude/settings.json").write_text(json.dumps(values))


def odd_files() -> dict[str, bytes]:
    return base(big=module("big", BIG)) | {
        name: text.encode()
        for name, text in {
            "bare.txt": "one\ntwo",
            "blank-end.txt": "one\ntwo\n\n\n",
            "blank-start.txt": "\n\none\ntwo  \n \t",
            "numbered.tsv": "1\tone\n2\ttwo\n     3→three\n",
            "long.txt": "one\n" + "xy " * 900 + "\ntwo\n",
            "tall.txt": "one\n" + ".\n" * 2100 + "two\n",
            "empty.txt": "",
            "space.txt": " \n",
            "tagged.md": "one\n<system-reminder>\nnote\n</system-reminder>\n",
            "return.txt": "one\ra\fb\u2028c\ntwo\n",
        }.items()
    }


def odd_steps() -> list[Step]:
    steps: list[Step] = []
    for name in ("bare.txt", "blank-end.txt", "blank-start.txt", "numbered.tsv", "long.txt", "tagged.md", "return.txt"):
        steps += [read(P / name), edit(P / name, "one", "1")]
    big = P / "src/big.js"
    return [
        *steps,
        read(P / "tall.txt"),
        read(P / "tall.txt", offset=1990, limit=500),
        edit(P / "tall.txt", "two", "2"),
        read(P / "empty.txt"),
        edit(P / "empty.txt", "", "filled\n"),
        read(P / "space.txt"),
        edit(P / "space.txt", "", "filled\n"),
        read(big, offset=0, limit=300),
        edit(big, "total", "sum", replace_all=True),
        edit(big, "step(1);\n", "step(1);\n\t// more\n"),
        read(big, offset=290, limit=1000),
        edit(big, "// end of big", ""),
        write(P / "spaces.py", "a = 1  \nb = 2\t\n"),
        edit(P / "spaces.py", "a = 1", "a = 3   \nc = 4 "),
        write(P / "dos.txt", "a\r\nb\r\n"),
        edit(P / "dos.txt", "a", "a\nz"),
        write(P / "dos2.txt", "a\r\nb\r\n"),
        write(P / "dos2.txt", "c\r\nd\r\n"),
        write(P / "dos3.txt", "a\r\nb\r\n"),
        edit(P / "dos3.txt", "a\r\nb", "c\r\nd"),
        write(P / "dos4.txt", "a\nb\n"),
        edit(P / "dos4.txt", "a", "c\r\nd"),
        edit(P / "dos4.txt", "b", "e"),
        write(P / "drop.txt", "x a\nx\nb x c\n"),
        edit(P / "drop.txt", "x", "", replace_all=True),
        write(P / "quotes.md", "\u201cit\u2019s\u201d and \u2018a\u2019\n"),
        edit(P / "quotes.md", '"it\'s"', "\"the dogs' 'day'\" 5\""),
        write(P / "escaped.js", "const a = 'caf\u00e9';\n"),
        edit(P / "escaped.js", "caf\\u00e9", "th\\u00e9"),
        write(P / "escaped2.js", "const a = 'caf\\u00e9';\n"),
        edit(P / "escaped2.js", "caf\u00e9", "th\u00e9"),
        write(P / "tags.xml", "<name>a</name>\n"),
        edit(P / "tags.xml", "<n>a</n>", "<n>b</n>"),
        write(P / "bom.txt", "\ufeffa\nb\n"),
        edit(P / "bom.txt", "a", "c"),
        write(P / "tabs.go", "\tif a {\n\t\tb\n\t}\n"),
        edit(P / "tabs.go", "    if a {", "    if c {"),
    ]


def odd_text(c: Case) -> None:
    """No repository survives, and the files are awkward to show as numbered lines."""
    c.only_copy(odd_files())
    c.run(P, odd_steps())
    c.lose()


def odd_text_by_agent(c: Case) -> None:
    """The same, by a subagent, whose transcript has only the text of each result."""
    c.only_copy(odd_files())
    c.run(P, [c.agent("odd", [*odd_steps(), "My part is done."])])
    c.lose()


def modes_unseen(c: Case) -> None:
    """No repository survives, so only commands show run bits and line endings, and only Edits a BOM."""
    script, dos = b"#!/bin/sh\necho one\n", b"one\r\ntwo\r\n"
    c.only_copy(
        base()
        | dict.fromkeys(["ran.sh", "listed.sh", "plain.sh"], script)
        | dict.fromkeys(["printed.txt", "typed.txt", "grepped.txt"], dos)
        | {"bom.cs": "\ufeffone\n".encode(), "big.cs": ("\ufeffone\n" + module("big", BIG)).encode()}
    )
    for name in ("ran.sh", "listed.sh"):
        (P / name).chmod(0o755)
    c.need("shell", "ran.sh", "listed.sh", "printed.txt", "typed.txt", "grepped.txt")
    names = ["ran.sh", "listed.sh", "plain.sh", "printed.txt", "typed.txt", "grepped.txt", "bom.cs", "big.cs"]
    c.run(
        P,
        [
            bash("ls -l listed.sh plain.sh"),
            bash("cat printed.txt"),
            bash("file typed.txt"),
            bash("grep -n o grepped.txt"),
            *[step for name in names for step in (read(P / name), edit(P / name, "one", "1"))],
            bash("./ran.sh"),
        ],
    )
    c.lose()


def converted_checkout(c: Case) -> None:
    """Git keeps LF where the checkout has CRLF, and the checkout has links and a script."""
    files = base(big=module("big", BIG)) | {
        ".gitattributes": b"*.bat text eol=crlf\n",
        "small.bat": b"one\ntwo\n",
        "big.bat": module("bat", BIG).encode(),
        "sed.bat": b"one\ntwo\n",
        "run.sh": b"#!/bin/sh\necho one\n",
        "AGENTS.md": b"one\n",
        "lib/v2/a.js": b"one\n",
    }
    make_repo(REPO, files)
    (REPO / "run.sh").chmod(0o755)
    (REPO / "NOTES.md").symlink_to("AGENTS.md")
    (REPO / "lib/current").symlink_to("v2")
    commit(REPO, "Add links")
    git(REPO, "worktree", "add", "-q", "-b", "feature/checkout", str(P))
    c.base = files
    c.need("git", "small.bat", "big.bat", "run.sh")
    c.need("shell", "sed.bat")
    c.need("none", "NOTES.md", "lib/current")
    c.run(
        P,
        [
            *peek(P / "small.bat", "one", "1"),
            *peek(P / "big.bat", "step(0)", "zero()"),
            bash("sed -i s/one/1/ sed.bat"),
            read(P / "run.sh"),
            write(P / "run.sh", "#!/bin/sh\necho new\n"),
            *peek(P / "NOTES.md", "one", "1"),
            *peek(P / "lib/current/a.js", "one", "1"),
            write(P / "lib/current/b.js", "new\n"),
        ],
    )
    c.lose()


def parallel_agents(c: Case) -> None:
    """Three subagents at once, with shell commands, and several calls in one turn."""
    c.worktree(base(shared=module("shared", BIG), a=module("a", BIG), b=module("b"), gone=module("gone")))
    c.need("git", "src/shared.js", "src/a.js")
    c.need(
        "shell",
        "src/b.js",
        "pkg/made.txt",
        "pkg/second.txt",
        "top.txt",
        "found.txt",
        "failed.txt",
        "log.txt",
        "after.txt",
    )
    c.gone = ["never.txt", "pkg/top.txt", "second.txt"]
    shared = P / "src/shared.js"
    c.run(
        P,
        [
            [
                c.agent(
                    "one", [*peek(P / "src/a.js", "step(7)", "seven()"), *peek(shared, "step(9)", "nine()"), "Done."]
                ),
                c.agent(
                    "two",
                    [
                        bash("sed -i s/total/sum/ src/b.js && rm src/gone.js"),
                        bash("cat src/b.js"),
                        bash("grep -q absent README.md && echo no > never.txt"),
                        bash("grep -q Shop README.md && echo yes > found.txt"),
                        bash("echo a > failed.txt; ls absent && echo no > never.txt"),
                        "Done.",
                    ],
                ),
                c.agent("three", [write(P / "src/c.js", module("c")), write(P / "src/c.js", module("cc")), "Done."]),
            ],
            c.agent(
                "four",
                [
                    bash("mkdir pkg && cd pkg && echo a > made.txt"),
                    bash("echo b > top.txt"),
                    bash(f"cd {P}/pkg; echo c > second.txt"),
                    "Done.",
                ],
            ),
            read(shared, offset=1, limit=4),
            [
                edit(shared, "step(1)", "one()"),
                edit(shared, "one()", "uno()"),
                bash("echo 1 >> log.txt"),
                bash("echo 2 >> log.txt"),
            ],
            [bash("echo 3 >> log.txt; false"), bash("echo 4 >> log.txt"), write(P / "beside.txt", "x\n")],
            bash("echo done > after.txt"),
        ],
    )
    for name in ("top.txt", "pkg/top.txt"):
        c.needs.pop(name, None)
        c.need("shell", *[name] * (P / name).exists())
    c.lose()


def user_between(c: Case) -> None:
    """The user edits, commits, reverts and deletes between two sessions."""
    names = ["kept", "edited", "unread", "committed", "reverted"]
    c.worktree(base(**{name: module(name, BIG) for name in names}))
    c.need("git", "src/kept.js", "src/committed.js", "src/unread.js", "src/reverted.js")
    c.gone = ["dropped.txt"]
    path = {name: P / f"src/{name}.js" for name in names}
    c.run(
        P,
        [
            *[step for name in names[:4] for step in peek(path[name], "step(0)", "zero()")],
            write(P / "dropped.txt", "x\n"),
            write(P / "again.txt", "x\n"),
        ],
    )
    swap(path["committed"], "step(90)", "ninety()")
    swap(path["unread"], "step(90)", "ninety()")
    (P / "dropped.txt").unlink()
    commit(P, "Work so far")
    c.run(P, peek(path["reverted"], "step(0)", "zero()"))
    git(P, "checkout", "src/reverted.js")
    swap(path["edited"], "step(90)", "ninety()")
    (P / "again.txt").unlink()
    c.run(
        P,
        [
            bash("git status --short"),
            *peek(path["kept"], "step(1)", "one()"),
            *peek(path["committed"], "step(1)", "one()"),
            read(path["edited"]),
            edit(path["edited"], "step(1)", "one()"),
            *peek(path["reverted"], "step(1)", "one()"),
            write(P / "again.txt", "y\n"),
        ],
    )
    c.lose()


def user_during(c: Case) -> None:
    """The user edits files while the session runs."""
    c.worktree(base())
    names = ["small", "big", "tail", "twice"]
    path = {name: P / f"src/{name}.js" for name in names}
    c.need("none", "src/small.js", "src/big.js", "src/tail.js", "src/twice.js")
    c.gone = ["renamed.txt"]

    def meddle() -> None:
        swap(path["small"], "step(1)", "one()")
        swap(path["big"], "step(60)", "sixty()")
        swap(path["tail"], "// end of tail\n", "// the end")
        swap(path["twice"], "step(3);\n", "three();\n\tmore();\n")
        swap(path["twice"], "step(99)", "many()")
        (P / "touched.txt").touch()
        (P / "renamed.txt").rename(P / "new-name.txt")

    first = c.run(
        P,
        [
            *[write(path[name], module(name, 4 if name == "small" else BIG)) for name in names],
            write(P / "touched.txt", "same\n"),
            write(P / "renamed.txt", "moves\n"),
            bash("true"),
            by_user(meddle),
            bash("ls"),
            edit(P / "touched.txt", "same", "other"),
            read(P / "new-name.txt"),
            bash("git status --short"),
        ],
    )
    c.run(P, [bash("ls src")], "--resume", first)
    c.lose()


def dirty_start(c: Case) -> None:
    """The checkout has the user's uncommitted work before the first session."""
    c.worktree(base(**{name: module(name, BIG) for name in ("clean", "diffed", "named", "whole")}))
    for name in ("diffed", "named", "whole"):
        swap(P / f"src/{name}.js", "step(90)", "ninety()")
    (P / "draft.md").write_text("one\n")
    (P / "debug.log").write_text("one\n")
    c.need("git", "src/clean.js", "src/diffed.js")
    c.need("none", "src/named.js")
    c.run(
        P,
        [
            bash("git status"),
            bash("git diff src/diffed.js"),
            read(P / "src/whole.js"),
            edit(P / "src/whole.js", "step(0)", "zero()"),
            *[
                step
                for name in ("clean", "diffed", "named")
                for step in peek(P / f"src/{name}.js", "step(0)", "zero()")
            ],
            read(P / "draft.md"),
            read(P / "debug.log"),
            edit(P / "debug.log", "one", "1"),
        ],
    )
    c.lose()


def older_base(c: Case) -> None:
    """The worktree began at an older commit of another branch, and its own branch is deleted."""
    files = base(**{name: module(name, BIG) for name in ("same", "near", "far", "sed")})
    make_repo(REPO, files)
    git(REPO, "checkout", "-qb", "release")
    for name in ("far", "sed"):
        swap(REPO / f"src/{name}.js", "step(90)", "ninety()")
    swap(REPO / "src/near.js", "step(0)", "release()")
    commit(REPO, "Release fixes")
    git(REPO, "worktree", "add", "-q", "-b", "feature/checkout", str(P))
    git(REPO, "checkout", "-q", "main")
    swap(REPO / "src/far.js", "step(70)", "seventy()")
    commit(REPO, "Main moves on")
    c.base = files
    c.need("git", "src/same.js", "src/near.js", "src/far.js")
    c.need("shell", "src/sed.js")
    c.run(
        P,
        [
            *[step for name in ("same", "far", "near") for step in peek(P / f"src/{name}.js", "step(1)", "one()")],
            bash("sed -i s/total/sum/ src/sed.js"),
        ],
    )
    c.lose()
    git(REPO, "branch", "-D", "feature/checkout")


def from_parent(c: Case) -> None:
    """The session starts above the project, parks files outside it, and also works on a neighbour."""
    c.worktree(base(big=module("big", BIG), parked=module("parked")))
    c.need("git", "src/big.js")
    c.need("shell", "src/parked.js", "notes.txt", "copied.js")
    c.need("none", "src/theirs.js")
    c.run(
        HOME,
        [
            *peek(P / "src/big.js", "step(0)", "zero()"),
            bash("echo a > shop/notes.txt; echo b > notes.txt"),
            *peek(REPO / "src/big.js", "step(1)", "other()"),
            bash("cp repo/src/big.js shop/src/theirs.js"),
            bash(
                "cd shop && sed -i s/total/sum/ src/parked.js && cp src/parked.js ~/parked.js && git checkout src/parked.js"
            ),
            write(HOME / "scratch/draft.js", module("draft")),
            bash(f"cp ~/parked.js {P}/src/ && mv ~/scratch/draft.js {P}/copied.js"),
            bash(f"git -C {REPO} checkout -- . && git -C {REPO} clean -fd"),
        ],
    )
    c.lose()


def commands_cut_short(c: Case) -> None:
    """Denied, blocked, timed-out and background commands."""
    c.worktree(base())
    guard = "grep -q forbidden && { echo 'Not that one' >&2; exit 2; }; exit 0"
    settings(
        permissions={"deny": ["Bash(rm:*)", "Edit(locked/**)"]},
        hooks={"PreToolUse": [{"matcher": "Bash|Write", "hooks": [{"type": "command", "command": guard}]}]},
    )
    c.need("none", "slow.txt", "raced.txt", "amp.txt")
    c.need("shell", "back.txt")
    c.gone = ["forbidden.txt", "locked/a.txt"]
    c.run(
        P,
        [
            write(P / "kept.txt", "kept\n"),
            bash("rm kept.txt"),
            bash("echo more >> kept.txt && rm README.md"),
            bash("echo forbidden >> kept.txt"),
            write(P / "forbidden.txt", "x\n"),
            write(P / "locked/a.txt", "x\n"),
            bash("echo 1 > slow.txt; sleep 4; echo 2 >> slow.txt", timeout=1500),
            bash("echo 1 > back.txt", run_in_background=True),
            bash("sleep 3; echo late >> raced.txt", run_in_background=True),
            write(P / "raced.txt", "first\n"),
            bash("(sleep 3; echo late >> amp.txt) >/dev/null 2>&1 &"),
            write(P / "amp.txt", "first\n"),
            by_user(lambda: time.sleep(5)),
            bash("ls"),
        ],
    )
    c.lose()


def formatting_hook(c: Case) -> None:
    """A hook formats each JavaScript file after every Write and Edit."""
    c.worktree(base())
    (HOME / "format.py").write_text(
        "import json, sys\np = json.load(sys.stdin)['tool_input']['file_path']\n"
        "if p.endswith('.js'):\n    s = open(p).read()\n    open(p, 'w').write(s.replace(\"'\", '\"'))\n"
    )
    settings(
        hooks={
            "PostToolUse": [{"matcher": "Write|Edit", "hooks": [{"type": "command", "command": "python3 ~/format.py"}]}]
        }
    )
    c.need("none", "once.js", "edited.js", "last.js", "agent.js")
    c.run(
        P,
        [
            write(P / "once.js", module("once")),
            write(P / "notes.md", "it's fine\n"),
            write(P / "edited.js", module("edited")),
            read(P / "edited.js"),
            edit(P / "edited.js", "step(1)", "step('one')"),
            write(P / "reread.js", module("reread")),
            read(P / "reread.js"),
            c.agent("part", [write(P / "agent.js", module("agent")), "Done."]),
            write(P / "last.js", module("last")),
        ],
    )
    c.lose()


def made_again(c: Case) -> None:
    """The project's path held another worktree before, whose files are no part of this loss."""
    c.worktree(base(big=module("big", BIG), other=module("other", BIG)))
    c.need("git", "src/big.js")
    c.gone = ["first.txt"]
    c.run(
        P,
        [
            write(P / "first.txt", "x\n"),
            write(P / "both.txt", "x\n"),
            *peek(P / "src/big.js", "step(90)", "ninety()"),
            *peek(P / "src/other.js", "step(90)", "ninety()"),
        ],
    )
    git(REPO, "worktree", "remove", "--force", str(P))
    time.sleep(1.1)
    git(REPO, "worktree", "add", "-q", "-b", "feature/second", str(P))
    c.run(P, [write(P / "both.txt", "y\n"), *peek(P / "src/big.js", "step(0)", "zero()")])
    c.lose()


def made_again_by_agent(c: Case) -> None:
    """A session makes the worktree, removes it, makes it again and works there."""
    c.base = base(big=module("big", BIG))
    make_repo(REPO, c.base)
    c.need("git", "src/big.js")
    c.gone = ["first.txt"]
    c.run(
        REPO,
        [
            bash("git worktree add -b try ../shop"),
            write(P / "first.txt", "x\n"),
            *peek(P / "src/big.js", "step(90)", "ninety()"),
            bash("git worktree remove --force ../shop && git branch -D try"),
            bash("git worktree add -b feature/checkout ../shop main"),
            read(P / "src/big.js", offset=1, limit=4),
            edit(P / "src/big.js", "step(0)", "zero()"),
            write(P / "second.txt", "y\n"),
        ],
        "--add-dir",
        str(HOME),
    )
    c.lose()


def forked_and_compacted(c: Case) -> None:
    """A session is compacted, forked and continued, and the user mentions a file."""
    c.only_copy(base(told=module("told", BIG)))
    c.need("shell", "log.txt")
    big = P / "src/big.js"
    first = c.run(P, [write(big, module("big", BIG)), edit(big, "step(0)", "step(0) + 1"), bash("echo 1 > log.txt")])
    c.start(P, "/compact", "--resume", first).communicate(timeout=120)
    c.run(P, [*peek(big, "step(0)", "step(0) + 2"), bash("echo 2 >> log.txt")], "--resume", first, "--fork-session")
    c.run(
        P,
        [
            *peek(big, "step(0)", "step(0) + 3"),
            bash("echo 3 >> log.txt"),
            *peek(P / "src/told.js", "step(0)", "zero()"),
        ],
        "--resume",
        first,
        prompt="Look at @src/told.js and go on",
    )
    c.lose()


def generated(c: Case) -> None:
    """No repository survives, and programs make files that are then read or printed."""
    c.only_copy(base())
    (HOME / "make.sh").write_text(
        "mkdir -p out; for n in read edited printed; do date +%N > out/$n.txt; echo end >> out/$n.txt; done\n"
    )
    c.need("none", "out/printed.txt")
    c.run(
        P,
        [
            bash("sh ~/make.sh"),
            read(P / "out/read.txt"),
            read(P / "out/edited.txt"),
            edit(P / "out/edited.txt", "end", "END"),
            bash("cat out/printed.txt"),
            bash("date +%N > stamp.txt"),
            read(P / "stamp.txt"),
        ],
    )
    c.lose()


def two_losses(c: Case) -> None:
    """Work is stashed and popped, a small try is dropped, and then everything is."""
    c.worktree(base(big=module("big", BIG), small=module("small")))
    c.flags = ["--before-loss"]
    c.need("git", "src/big.js")
    c.gone = ["try.js", "later.js"]
    c.run(
        P,
        [
            *peek(P / "src/big.js", "step(0)", "zero()"),
            write(P / "src/tax.js", module("tax", 9)),
            bash("git stash -u && ls src && git stash pop"),
            edit(P / "src/big.js", "step(2)", "two()"),
            *peek(P / "src/big.js", "step(1)", "one()"),
            read(P / "src/small.js"),
            edit(P / "src/small.js", "step(0)", "oops()"),
            write(P / "try.js", "x\n"),
            bash("git restore src/small.js; rm try.js"),
            write(P / "src/vat.js", module("vat")),
            c.keep_truth,
            bash("git stash -u"),
            bash("git stash drop"),
            write(P / "later.js", "x\n"),
        ],
    )


def notebook_by_agent(c: Case) -> None:
    """A subagent edits a notebook that has outputs, and one that it wrote itself."""
    output = {
        "output_type": "execute_result",
        "data": {"text/plain": ["1.0"]},
        "metadata": {"scale": 1.0, "2": 1e-7, "1": 0},
    }
    cells = [
        {
            "cell_type": "code",
            "id": f"c{n}",
            "metadata": {},
            "execution_count": n,
            "outputs": [output],
            "source": ["x = '\u00e9'\n", "x"],
        }
        for n in range(3)
    ]
    text = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=2) + "\n"
    c.worktree(base() | {"old.ipynb": text.encode()})
    c.need("git", "old.ipynb")

    def cell(name: str, **more: str) -> list[Step]:
        return [read(P / name), tool("NotebookEdit", notebook_path=str(P / name), **more)]

    c.run(
        P,
        [
            c.agent(
                "cells",
                [
                    *cell("old.ipynb", cell_id="c0", new_source="# Title", cell_type="markdown"),
                    *cell("old.ipynb", new_source="first", cell_type="code", edit_mode="insert"),
                    write(P / "new.ipynb", text),
                    *cell("new.ipynb", cell_id="cell-1", new_source="y = 2"),
                    "Done.",
                ],
            )
        ],
    )
    c.lose()


def own_worktree(c: Case) -> None:
    """The project is a clone, and a subagent works in one of the client's own worktrees below it."""
    c.clone(base(big=module("big", BIG)))
    c.need("git", "src/big.js")
    agent = c.agent(
        "apart", [bash("echo apart > apart.txt; sed -i s/total/sum/ src/big.js"), write("theirs.txt", "x\n"), "Done."]
    )
    agent["input"]["isolation"] = "worktree"
    c.gone = ["apart.txt", "theirs.txt"]
    c.run(P, [agent, *peek(P / "src/big.js", "step(0)", "zero()"), write(P / "ours.txt", "y\n")])
    shutil.rmtree(P / ".claude", ignore_errors=True)
    c.lose()


def client_shell(c: Case) -> None:
    """Commands that the client's own way of starting bash makes differ from a script."""
    c.worktree(base())
    commands = [
        "set -e; echo 1 > e1.txt; false; echo 2 >> e1.txt",
        "set -euo pipefail\necho 1 > e2.txt\ngrep -q absent README.md\necho 2 >> e2.txt",
        "(set -e; echo 1 > e3.txt; false; echo 2 >> e3.txt)",
        "bash -c 'set -e; echo 1 > e4.txt; false; echo 2 >> e4.txt'",
        "set -e\ncat > e5.txt <<'EOF'\n1\nEOF\nfalse\necho 2 >> e5.txt",
        "echo '#!/bin/sh' > b1.txt",
        'echo "done!" > b2.txt',
        "cat > b3.txt <<'EOF'\n#!/bin/sh\nif (!a) b!\nEOF",
        "echo 'a != b' | tee b4.txt",
        "echo 'a' > b5.txt\necho 'b!' >> b5.txt",
        "echo ab > b6.txt && sed -i 's/a/!a/' b6.txt",
        "echo 'a!' > b7.txt; cat <<EOF >> b7.txt\nb!\nEOF",
        "echo a! > b8.txt",
        'echo "it\'s!" > b9.txt',
        "printf 'b\\na\\n' | sort > p1.txt",
        'X=1; echo "$X" | cat > p2.txt',
        "echo a | cat > p3.txt\necho b >> p3.txt",
        "for n in 1 2; do echo $n; done | cat > p4.txt",
        "cat README.md | sed 's/$/ x/' > p5.txt",
        "echo *.md | cat > p6.txt",
        "echo a | cat > p7.txt # note",
        "cat > p8.txt",
        'echo "a\\tb" | cat > p9.txt',
        "echo a | \\\n  cat > p10.txt",
        "export KEPT=1; cd /",
        'echo "[$KEPT]" > v1.txt',
    ]
    c.run(P, [bash(command) for command in commands])
    c.need("shell", *[path.name for path in P.glob("*.txt")])
    c.need("none", "v1.txt")
    if c.version < (2, 1, 100):
        c.need("none", "b4.txt", "p2.txt", "p3.txt", "p4.txt", "p10.txt")
    c.lose()


def branch_switches(c: Case) -> None:
    """Between sessions the user commits, goes to another branch, comes back and merges main."""
    c.worktree(base(**{name: module(name, BIG) for name in ("a", "b", "c")}))
    c.need("git", "src/a.js", "src/b.js", "src/c.js")
    c.gone = ["hotfix.txt"]
    c.run(P, [*peek(P / "src/a.js", "step(0)", "zero()"), write(P / "feature.txt", "x\n")])
    commit(P, "Feature so far")
    git(P, "checkout", "-qb", "hotfix", "main")
    c.run(
        P,
        [
            *peek(P / "src/a.js", "step(90)", "ninety()"),
            *peek(P / "src/b.js", "step(90)", "ninety()"),
            write(P / "hotfix.txt", "x\n"),
            bash("git add -A && git commit -qm Hotfix"),
        ],
    )
    swap(REPO / "src/c.js", "step(70)", "seventy()")
    (REPO / "upstream.txt").write_text("x\n")
    commit(REPO, "Main moves on")
    git(P, "checkout", "-q", "feature/checkout")
    git(P, "merge", "-q", "--no-edit", "main")
    time.sleep(1.1)
    c.need("none", "upstream.txt")
    c.run(P, [step for name in "abc" for step in peek(P / f"src/{name}.js", "step(1)", "one()")])
    c.lose()


def side_by_side(c: Case) -> None:
    """Two sessions run at once, take turns on one file, and one reaches the project through a link."""
    c.worktree(base(shared=module("shared", BIG)))
    c.need("git", "src/shared.js")
    (HOME / "link").symlink_to(P)
    shared, turns = P / "src/shared.js", [threading.Event() for _ in range(3)]

    def wait(turn: int) -> Step:
        return lambda _: turns[turn].wait(120) and None

    def hand_over(turn: int) -> Step:
        return lambda _: turns[turn].set()

    other = threading.Thread(
        target=c.run,
        args=(
            HOME / "link",
            [
                wait(0),
                *peek(shared, "zero()", "nought()"),
                write("relative.txt", "x\n"),
                hand_over(1),
                wait(2),
                edit(shared, "step(90)", "ninety()"),
                *peek(shared, "step(91)", "more()"),
            ],
        ),
    )
    other.start()
    c.run(
        P,
        [
            *peek(shared, "step(0)", "zero()"),
            hand_over(0),
            wait(1),
            edit(shared, "step(1)", "one()"),
            *peek(shared, "nought()", "nil()"),
            hand_over(2),
        ],
    )
    other.join()
    c.lose()


def entered_worktree(c: Case) -> None:
    """A session enters a worktree of the client's own making, works there and leaves it."""
    c.clone(base(big=module("big", BIG)))
    c.need("git", "src/big.js")
    c.need("shell", "after.txt")
    c.gone = ["inner.txt", "shell.txt"]
    c.run(
        P,
        [
            write(P / "before.txt", "x\n"),
            tool("EnterWorktree", name="side"),
            write("inner.txt", "x\n"),
            bash(
                "echo x > shell.txt; sed -i s/total/sum/ src/big.js; git add -A; git commit -qm Side; git reset --hard; git clean -fd"
            ),
            tool("ExitWorktree", action="keep"),
            *peek(P / "src/big.js", "step(0)", "zero()"),
            bash("echo x > after.txt"),
        ],
    )
    shutil.rmtree(P / ".claude", ignore_errors=True)
    c.lose()


def many_edits(c: Case) -> None:
    """Edits that repeat, undo, overlap and fail, on files that no result holds whole."""
    dos = module("dos", BIG).replace("\n", "\r\n").encode()
    c.worktree(
        base(undone=module("undone", BIG), over=module("over", BIG))
        | {
            "dos.js": dos,
            "mixed.js": dos[:3000].rsplit(b"\r", 1)[0] + module("lf", BIG).encode(),
            "latin.txt": b"caf\xe9\none\n",
            "wide.txt": "\ufeffone\r\ntwo\r\n".encode("utf-16-le"),
            "over16.txt": "\ufeffone\n".encode("utf-16-le"),
            "bom.txt": "\ufeffone\r\n".encode(),
            "few.txt": b"one\r\ntwo\nthree\r\nfour\n",
        }
    )
    big, undone = P / "src/big.js", P / "src/undone.js"
    edits = [
        {"old_string": "total", "new_string": "sum", "replace_all": True},
        {"old_string": "// end of big", "new_string": ""},
    ]
    c.run(
        P,
        [
            write(big, module("big", BIG) + "aaaa"),
            edit(big, "aa", "a", replace_all=True),
            edit(big, "step(1)", "step(1)"),
            *[
                tool("MultiEdit", file_path=str(big), edits=more)
                for more in ([*edits, {"old_string": "absent", "new_string": "x"}], edits)
                if c.version < (2,)
            ],
            *peek(undone, "step(0)", "zero()"),
            edit(undone, "zero()", "step(0)"),
            read(undone),
            read(undone),
            *peek(P / "dos.js", "\tconst total = step(3);", ""),
            edit(P / "dos.js", "step(4);\n", "step(4);\n\n"),
            *peek(P / "mixed.js", "function lf3(", "function three(\n"),
            *peek(P / "latin.txt", "one", "1"),
            *peek(P / "wide.txt", "one", "1\n2"),
            read(P / "over16.txt"),
            write(P / "over16.txt", "new\n"),
            read(P / "bom.txt"),
            write(P / "bom.txt", "new\n"),
            *peek(P / "few.txt", "two\nthree", "2\n2.5\n3"),
            write(P / "src/over.js", "unread\n"),
            write(P / "src", "a folder\n"),
            write(P / "README.md/x", "below a file\n"),
            write(P / "a.md", "x  \ny \n"),
            edit(P / "a.md", "y ", "z  "),
            write(P / "nul.txt", "a\0b\n"),
        ],
    )
    c.need("git", "dos.js", "wide.txt", "over16.txt", "bom.txt", "latin.txt")
    c.need("none", "mixed.js", "few.txt")
    if (P / "latin.txt").read_bytes() == c.base["latin.txt"]:
        del c.needs["latin.txt"]
    c.lose()


def paged_by_agent(c: Case) -> None:
    """No repository survives, and a subagent reads large files page by page between its edits."""
    c.only_copy(
        base(
            paged=module("paged", BIG), exact=module("exact", 20), huge=module("huge", 450), moved=module("moved", BIG)
        )
    )
    c.need("shell", "lib/moved.js")
    paged, exact, huge = (P / f"src/{name}.js" for name in ("paged", "exact", "huge"))
    c.run(
        P,
        [
            c.agent(
                "pages",
                [
                    read(paged, offset=1, limit=300),
                    edit(paged, "step(1);", "one();\n\ttwo();"),
                    edit(paged, "\tconst total = step(2);\n", ""),
                    read(paged, offset=280, limit=200),
                    edit(paged, "step(70)", "seventy()"),
                    read(paged, offset=470, limit=400),
                    read(exact, limit=51),
                    read(exact, offset=52, limit=51),
                    read(exact, offset=103, limit=51),
                    edit(exact, "step(0)", "zero()"),
                    read(huge),
                    read(huge, offset=1, limit=1200),
                    read(huge, offset=1201, limit=1200),
                    edit(huge, "step(0)", "zero()"),
                    read(P / "src/moved.js"),
                    bash("mkdir lib && mv src/moved.js lib/"),
                    *peek(P / "lib/moved.js", "step(0)", "zero()"),
                    "Done.",
                ],
            )
        ],
    )
    c.lose()


HARDER = (
    branch_switches,
    side_by_side,
    entered_worktree,
    many_edits,
    paged_by_agent,
    client_shell,
    odd_text,
    odd_text_by_agent,
    modes_unseen,
    converted_checkout,
    parallel_agents,
    user_between,
    user_during,
    dirty_start,
    older_base,
    from_parent,
    commands_cut_short,
    formatting_hook,
    made_again,
    made_again_by_agent,
    forked_and_compacted,
    generated,
    two_losses,
    notebook_by_agent,
    own_worktree,
)
