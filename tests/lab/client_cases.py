"""Losses in which the client itself, its other tools or the timing of calls decide what the files held.

Two cases need a program in the lab's cache, which is the folder that holds each client release:

    micromamba create -p CACHE/powershell -c conda-forge powershell
    npm install --prefix CACHE/mcp @modelcontextprotocol/server-filesystem
"""

import json
import os
import time
from pathlib import Path

from harder_cases import BIG, by_user, peek
from interactive import Terminal
from lab import HOME, Block, bash, edit, read, tool, write
from record import PROJECT as P
from record import Case
from samples import base, module

CACHE = Path(os.environ["PATH"].split(":")[0]).parent.parent


def _two_turns(c: Case) -> Terminal:
    """Plays a good turn, and then one that breaks a file, adds one and edits one that was never read whole."""
    c.worktree(base(big=module("big", BIG)))
    terminal = Terminal(c, P, "--permission-mode", "acceptEdits")
    terminal.turn([write(P / "good.py", "return 1\n")])
    terminal.turn(
        [edit(P / "good.py", "1", "BROKEN"), write(P / "junk.py", "junk\n"), *peek(P / "src/big.js", "step(7)", "7")]
    )
    return terminal


def rewound(c: Case) -> None:
    """/rewind restores the code and the conversation, and the work goes on."""
    terminal = _two_turns(c)
    c.gone = ["junk.py"]
    terminal.rewind("Restore code and conversation")
    terminal.turn([write(P / "other.py", "x = 1\n")])
    terminal.close()
    c.lose()


def rewound_code(c: Case) -> None:
    """/rewind restores only the code, so the conversation shows no fork."""
    terminal = _two_turns(c)
    c.gone = ["junk.py"]
    terminal.rewind("Restore code")
    terminal.turn([write(P / "other.py", "x = 1\n")])
    terminal.close()
    c.lose()


def rewound_conversation(c: Case) -> None:
    """/rewind restores only the conversation, so the files keep the abandoned turn's work."""
    terminal = _two_turns(c)
    c.need("git", "src/big.js")
    terminal.rewind("Restore conversation")
    terminal.turn([write(P / "other.py", "x = 1\n")])
    terminal.close()
    c.lose()


def rewound_last(c: Case) -> None:
    """/rewind is the last thing that happens in the session."""
    terminal = _two_turns(c)
    c.gone = ["junk.py"]
    terminal.rewind("Restore code and conversation")
    terminal.close()
    c.lose()


def typed_commands(c: Case) -> None:
    """The user prints and changes files with `!`."""
    c.worktree(base())
    c.need("shell", "c.html")
    text = '<b>x & y</b> &lt; "z"\n'
    terminal = Terminal(c, P, "--permission-mode", "acceptEdits")
    terminal.turn([write(P / "a.html", text), write(P / "b.html", text)])
    terminal.shell("cat a.html")
    terminal.shell("echo A; cat b.html; echo END")
    terminal.shell("echo '<i>&amp;</i>' > c.html; cat c.html; false")
    terminal.close()
    c.lose()


def approved_sed(c: Case) -> None:
    """The user approves each `sed -i`, and some clients then edit the file in their own way."""
    commands = [
        "sed -i 's/foo/baz/' {}",
        "sed -i 's/^bar/qux/g' {}",
        r"sed -i -E 's/(foo) =/\1 :=/g' {}",
        r"sed -i 's/\(fo*\) = [0-9]/<&> $1\n/g' {}",
        "sed -i.bak -e 's/FOO/a\\/b/gI' {}",
        "sed -i 's/[[:digit:]]$/n/gm' {}",
        "sed -i 's|foo|bar|' {}",
    ]
    body = "foo = 1\nfoo = 2\nbar = 3\n"
    c.worktree(base() | {f"{n}.txt": body.encode() for n in range(len(commands))} | {"dos.txt": b"foo\r\nfoo\r\n"})
    steps = [bash(command.format(f"{n}.txt")) for n, command in enumerate(commands)]
    terminal = Terminal(c, P, "--permission-mode", "default")
    terminal.turn([*steps, bash("sed -i 's/o$/0/gm' dos.txt")])
    terminal.close()
    changed = [path.name for path in P.glob("*.txt*") if path.read_bytes() != c.base.get(path.name)]
    c.need("shell", *changed)
    c.lose()


def ignoring_grep(c: Case) -> None:
    """A recursive grep picks the files to edit, and some of them are ignored by git."""
    c.worktree(base() | {".gitignore": b"gen/\n*.log\n"})
    words = ["one", "two", "three", "four", "five"]
    names = ["gen/a.txt", "b.txt", "c.log", ".hidden/d.txt"]
    c.need("shell", *names)
    terminal = Terminal(c, P, "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
    terminal.turn(
        [
            *[write(P / name, "\n".join([*words, ""])) for name in names],
            bash("grep -rl --include='*.txt' one . | xargs sed -i s/one/1/"),
            bash("grep -rl two gen c.log | xargs sed -i s/two/2/"),
            bash("grep -rlZ three gen .hidden c.log b.txt | xargs -0 sed -i s/three/3/"),
            bash("command grep -rl --include='*.txt' four . | xargs sed -i s/four/4/"),
            bash("grep -rl five . | xargs sed -i s/five/5/"),
        ]
    )
    terminal.close()
    c.lose()


def users_shell(c: Case) -> None:
    """The user's shell is zsh, on Linux."""
    c.worktree(base())
    c.env["SHELL"] = "/usr/bin/zsh"
    c.need("shell", "echoed.txt", "split.txt")
    c.run(P, [bash(r"echo 'a\tb' > echoed.txt"), bash("v='a b'; for w in $v; do echo $w >> split.txt; done")])
    c.lose()


def overlapping_calls(c: Case) -> None:
    """Files are read and edited while a command that writes them still runs."""
    c.worktree(base())
    c.need("shell", "shared.js", "seen.js", "counted.txt", "failed.txt")
    c.need("none", "detached.txt")
    wait = by_user(lambda: None)
    c.run(
        P,
        [
            write(P / "shared.js", "x = 1\n"),
            write(P / "seen.js", "x = 1\n"),
            [
                c.agent("slow", [bash("echo 'y = 2' >> shared.js && echo 'y = 2' >> seen.js && sleep 4"), "Done."]),
                c.agent(
                    "quick",
                    [
                        wait,
                        read(P / "seen.js"),
                        read(P / "shared.js"),
                        edit(P / "shared.js", "x = 1", "x = 3"),
                        "Done.",
                    ],
                ),
            ],
            bash("echo 1 > counted.txt; sleep 2; echo 2 >> counted.txt", run_in_background=True),
            bash("echo 1 > failed.txt; ls absent && echo 2 >> failed.txt", run_in_background=True),
            wait,
            read(P / "counted.txt", limit=1),
            by_user(lambda: time.sleep(2)),
            bash("echo 1 > detached.txt; (sleep 1; date +%N >> detached.txt) >/dev/null 2>&1 &"),
            read(P / "detached.txt"),
        ],
    )
    time.sleep(2)
    c.lose()


def overwritten(c: Case) -> None:
    """A Write replaces large files that were never read whole, and only its diff shows them."""
    c.only_copy(base())
    (P / "ledger.txt").write_text("".join(f"entry {n}: $& {'x' * 40}\n" for n in range(1500)))
    c.base["ledger.txt"] = (P / "ledger.txt").read_bytes()
    c.run(P, [read(P / "ledger.txt", limit=5), write(P / "ledger.txt", "# Ledger\n")])
    c.lose()


def powershell(c: Case) -> None:
    """All the work is done through the PowerShell tool."""
    c.worktree(base(old=module("old"), kept=module("kept")))
    c.env |= {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "PATH": f"{c.env['PATH']}:{CACHE}/powershell/bin"}
    c.need("shell", "docs/a.txt", "docs/b.txt", "docs/moved.txt", "lib/old.js", "after.txt", "README.md")
    c.need("none", "stamp.txt")
    c.gone = ["never.txt", "scratch.txt"]
    commands = [
        "New-Item -ItemType Directory -Force docs, lib | Out-Null",
        "@'\nit's $5\n'@ | Set-Content docs/a.txt",
        '$name = "b"; "one`ttwo" > "docs/$name.txt"; Add-Content -Path docs\\b.txt -Value three, four',
        "Copy-Item docs/a.txt scratch.txt; Rename-Item scratch.txt moved.txt; move moved.txt docs",
        "git mv src/old.js lib/old.js && git commit -qm 'Move it'",
        "Remove-Item absent.txt && Set-Content never.txt x",
        "Get-Item absent.txt; Set-Content after.txt x -NoNewline",
        "(Get-Content README.md -Raw) -replace 'shop', 'Store' | Set-Content README.md -NoNewline",
        "Set-Content src/kept.js broken; git checkout -- src/kept.js",
        "Get-Date | Out-File stamp.txt",
        "Get-ChildItem -Recurse | Where-Object { $_.Length -gt 0 } | Select-Object -First 3 Name",
    ]
    c.tools += ",PowerShell"
    c.run(P, [tool("PowerShell", command=command) for command in commands])
    c.lose()


def filesystem_server(c: Case) -> None:
    """All the work is done through the filesystem MCP server."""
    c.worktree(base(old=module("old")) | {"dos.txt": b"one\r\ntwo\r\n", "loose.py": b"if x:\n    a = 1\n    b = 2\n"})
    c.need("git", "dos.txt", "loose.py", "lib/old.js")
    c.need("none", "relative.txt")
    program = CACHE / "mcp/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    config = HOME / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"files": {"command": "node", "args": [str(program), str(P)]}}}))

    def call(name: str, **arguments: object) -> Block:
        return tool(f"mcp__files__{name}", **arguments)

    def replace(path: str, old: str, new: str, **more: object) -> Block:
        return call("edit_file", path=str(P / path), edits=[{"oldText": old, "newText": new}], **more)

    c.tools += ",mcp__files"
    c.run(
        P,
        [
            call("write_file", path=str(P / "a.txt"), content="one\none\n"),
            replace("a.txt", "one", "$& 1"),
            replace("a.txt", "one", "never", dryRun=True),
            replace("a.txt", "absent", "never"),
            replace("dos.txt", "two", "2"),
            replace("loose.py", "a = 1\nb = 2", "a = 3\n  b = 4"),
            call("create_directory", path=str(P / "lib")),
            call("move_file", source=str(P / "src/old.js"), destination=str(P / "lib/old.js")),
            call("write_file", path="relative.txt", content="x\n"),
            call("read_text_file", path=str(P / "a.txt")),
        ],
        "--mcp-config",
        str(config),
    )
    c.lose()


CLIENT = (
    rewound,
    rewound_code,
    rewound_conversation,
    rewound_last,
    typed_commands,
    approved_sed,
    ignoring_grep,
    users_shell,
    overlapping_calls,
    overwritten,
    powershell,
    filesystem_server,
)
