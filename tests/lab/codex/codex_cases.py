"""The losses that record_codex.py can stage. Each function plays one and ends with the loss."""

import json
from collections.abc import Callable

import lab
from codex import Item, Request, custom, offered
from record import PROJECT as P
from record_codex import Case, envelope, patch, shell


def numbered(count: int) -> bytes:
    return "".join(f"export const item{n} = {n};\n" for n in range(count)).encode()


def patch_quirks(c: Case) -> None:
    """Patches whose bytes on disk differ from what their text says, and patches that fail."""
    files = {
        "crlf.bat": b"@echo off\r\nset A=1\r\nset B=2\r\nexit\r\n",
        "mixed.txt": b"one\r\ntwo\nthree\nfour\r\n",
        "no-newline.txt": b"first\nmiddle\nlast",
        "indented.py": b"def f():\n\tx = 1  \n\treturn x\n",
        "curly.md": "She said \u201chello\u201d\nand left.\n".encode(),
        "bom.cs": "\ufeffclass A {\n  int x;\n}\n".encode(),
        "twice.txt": b"[a]\nx=1\n[b]\nx=1\n[c]\nx=1\n",
        "tail.txt": b"end\nmiddle\nend\n",
        "append.txt": b"[a]\n1\n[b]\n2\n",
        "blank-end.txt": b"a\nb\n\n",
        "old-name.js": b"const a = 1;\n",
        "doomed.txt": b"only the delete shows this\n",
        "overwritten.txt": b"was here first\n",
    }
    c.worktree(files)
    c.need("git", *(set(files) - {"overwritten.txt", "doomed.txt", "old-name.js"}), "lib/new-name.js")
    c.need("none", "half.txt")  # its call failed, so a doubt is the honest answer
    c.run(
        P,
        [
            patch("*** Add File: src/new.js\n+const a = 1;\n+\n+const b = 2;\n*** Add File: empty.txt"),
            patch(f"*** Update File: {P}/src/new.js\n@@\n-const b = 2;\n+const b = 3;"),
            patch("*** Update File: crlf.bat\n@@\n set A=1\n+set C=3\n set B=2"),
            patch("*** Update File: mixed.txt\n@@\n two\n-three\n+3\n four"),
            patch("*** Update File: no-newline.txt\n@@\n-first\n+1st"),
            patch("*** Update File: indented.py\n@@\n     x = 1\n-    return x\n+    return x + 1"),
            patch('*** Update File: curly.md\n@@\n She said "hello"\n-and left.\n+and stayed.'),
            patch("*** Update File: bom.cs\n@@\n-  int x;\n+  long x;"),
            patch("*** Update File: twice.txt\n@@\n-x=1\n+x=first\n@@ [c]\n-x=1\n+x=third"),
            patch("*** Update File: tail.txt\n@@\n-end\n+END\n*** End of File"),
            patch("*** Update File: append.txt\n@@ [a]\n+added with no context"),
            patch("*** Update File: blank-end.txt\n@@\n-a\n+A"),
            patch("*** Update File: old-name.js\n*** Move to: lib/new-name.js\n@@\n-const a = 1;\n+const a = 2;"),
            patch("*** Delete File: doomed.txt\n*** Add File: overwritten.txt\n+added over an existing file"),
            patch("*** Add File: refused.txt\n+never written\n*** Update File: tail.txt\n@@\n-no such line\n+x"),
            patch("*** Add File: half.txt\n+written before the failure\n*** Add File: tail.txt/inside.txt\n+x"),
        ],
    )
    c.lose()


def shell_writes(c: Case) -> None:
    """Commands that write, patches sent through the shell, and a patch that a script computes."""
    c.worktree({"README.md": b"# Shop\n", "src/small.js": numbered(5), "src/big.js": numbered(3000)})
    c.need("shell", "src/made.js", "src/small.js", "failed.txt", "README.md")
    if c.version >= (0, 120, 0):  # earlier clients kill a command after ten seconds
        c.need("shell" if c.version >= (0, 160, 0) else "none", "src/late.txt")
    c.need("git", "src/big.js")
    c.need("none", "src/unseen.txt")

    def heredoc(body: str) -> str:
        return f"apply_patch <<'PATCH'\n{envelope(body)}PATCH"

    def computed(request: Request) -> Item | None:
        if "exec" not in offered(request):
            return None
        text = json.dumps(envelope("*** Add File: gen/NAME.txt\n+made for NAME"))
        return custom("exec", f'for (const n of ["a", "b"]) await tools.apply_patch({text}.replaceAll("NAME", n));')

    c.run(
        P,
        [
            shell("cat > made.js <<'EOF'\nconst made = true;\nEOF", P / "src"),
            shell("sed -i 's/item2/second/' src/small.js && sed -n '1,200p' src/small.js"),
            shell("echo before > failed.txt; echo oops >&2; exit 3"),
            shell(heredoc("*** Add File: by-heredoc.txt\n+sent through the shell")),
            shell("cd src && " + heredoc("*** Add File: after-cd.txt\n+relative to src")),
            shell("mkdir -p docs && " + heredoc("*** Add File: chained.txt\n+not found in a login shell")),
            shell("cat src/big.js"),
            patch("*** Update File: src/big.js\n@@\n-export const item1500 = 1500;\n+export const item1500 = 0;"),
            shell("printf 'Run it.\\r\\n' >> README.md; nl -ba README.md"),
            shell("od -An -N8 -tx1 /dev/urandom > src/unseen.txt"),
            computed,
            shell("sleep 11; echo late > src/late.txt"),
            shell("sleep 3"),
        ],
    )
    c.lose()


def agent_and_hands(c: Case) -> None:
    """A subagent that inherits the history, then edits by hand, then a second session."""
    c.worktree({"README.md": b"# Shop\n"})
    by_hand = {"shown.js": "shell"}
    if c.version[:2] == (0, 77):
        by_hand["shifted.js"] = "git"  # the next turn's ghost commit holds it
    elif c.version >= (0, 144, 0):
        by_hand["shifted.js"] = "none"  # only the line numbers of the recorded diff betray it
    c.needs |= by_hand
    lines = "\n".join(f"+{line}" for line in numbered(12).decode().splitlines())
    c.run(
        P,
        [
            patch("\n".join(f"*** Add File: {name}.js\n{lines}" for name in ("shared", "shifted", "shown"))),
            patch("*** Update File: shared.js\n@@\n export const item0 = 0;\n+// parent, once"),
            *c.agent(
                "helper",
                [
                    patch("*** Add File: child.js\n+const child = true;"),
                    patch("*** Update File: shared.js\n@@\n export const item5 = 5;\n+// child"),
                ],
            ),
            patch("*** Update File: shared.js\n@@\n export const item9 = 9;\n+// parent again"),
        ],
    )
    for name in by_hand:
        (P / name).write_bytes(b"// added by hand\n" + (P / name).read_bytes())
    c.run(
        P,
        [
            shell("cat shown.js"),
            patch("*** Update File: shifted.js\n@@\n-export const item8 = 8;\n+export const item8 = 80;"),
            patch("*** Update File: shown.js\n@@\n-export const item8 = 8;\n+export const item8 = 80;"),
        ],
    )
    c.lose()


def with_claude(c: Case) -> None:
    """Claude Code and Codex take turns in one checkout, and Codex has the last word."""
    c.worktree({"README.md": b"# Shop\n"})
    claude = lab.Lab()
    claude.run(P, [lab.write(P / f"{name}.js", numbered(6).decode()) for name in ("cart", "tax", "draft", "alone")])
    c.run(
        P,
        [
            patch("*** Update File: cart.js\n@@\n-export const item1 = 1;\n+export const item1 = 10;"),
            patch("*** Add File: review.js\n+const reviewed = 1;\n*** Delete File: draft.js"),
        ],
    )
    claude.run(P, [lab.read(P / "review.js"), lab.edit(P / "review.js", "= 1", "= 2")])
    c.run(P, [patch("*** Update File: tax.js\n@@\n export const item4 = 4;\n+// checked")])
    c.gone = ["draft.js"]
    c.lose()


CASES: dict[str, Callable[[Case], None]] = {
    play.__name__.replace("_", "-"): play for play in (patch_quirks, shell_writes, agent_and_hands, with_claude)
}
