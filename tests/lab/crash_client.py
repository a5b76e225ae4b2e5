"""Checks the session commands against the real client, after the crash of crash.py.

usage: enter VERSION EMPTY_DIR python3 -m crash_client CCRECOVER [CHECK...]
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from crash import SUBAGENT_FACT, TMUX_SOCKET, WORKFLOW, WORKFLOW_FACT, Json, stage, transcript, wait, wait_for_text
from lab import HOME, TOOLS, Lab, Step, bash, cue, hang, read, tool

EARLY_FACT = "The vault code is SAFFRON-7718"
SPLICED = "The export job needs a finally block, QUINCE-3310"


class Checks:
    def __init__(self, ccrecover: str) -> None:
        self.lab = Lab()
        self.program = ccrecover
        self.expected = {session["why"]: session for session in stage(self.lab)["sessions"]}

    def ccrecover(self, *arguments: str, status: int = 0) -> Json:
        command = [self.program, *arguments, "--json"]
        inside_tmux = self.lab.env | {"TMUX": f"{TMUX_SOCKET},0,0"}
        done = subprocess.run(command, env=inside_tmux, check=False, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        document: Json = json.loads(done.stdout)
        return document

    def tmux(self, *arguments: str) -> str:
        return subprocess.check_output(["tmux", "-S", str(TMUX_SOCKET), *arguments], env=self.lab.env, text=True)

    def states(self) -> dict[str, str]:
        return {session["id"]: session["state"] for session in self.ccrecover("scan", "--grace", "0")["sessions"]}

    def resume(self, session: str, cwd: str, answer: str = "Carrying on.") -> Json:
        """Resumes `session` for one turn, and returns the request that the model got."""
        seen: list[Json] = []
        self.lab.run(Path(cwd), [seen.append, answer], "--resume", session, prompt="Go on")
        return seen[0]

    def scan(self) -> str:
        found = {session["id"]: session for session in self.ccrecover("scan", "--grace", "0")["sessions"]}
        assert len(found) == len(self.expected) == 8, found.keys()
        for why, expected in self.expected.items():
            wanted = {key: value for key, value in expected.items() if key != "why"}
            assert _like(found[expected["id"]], wanted) == wanted, f"{why}: {found[expected['id']]}"
        return "agrees with expected.json on 8 of 8 sessions"

    def promote(self) -> str:
        agent = self.expected["killed-subagent"]["agents"][0]["id"]
        self.ccrecover("promote", agent, "--grace", "3600", status=2)
        promoted = self.ccrecover("promote", agent, "--grace", "0")
        assert SUBAGENT_FACT in _conversation(self.resume(promoted["session"], promoted["cwd"]))
        return "the promoted agent's request holds the fact that it had read"

    def repair(self) -> str:
        shop = HOME / "shop"
        damages: dict[str, Callable[[bytes], bytes]] = {
            "torn": lambda line: line[: len(line) // 2] + b"\n",
            "NUL": lambda line: b"\0" * 64 + line,
            "missing": lambda line: b"",
        }
        for name, damage in damages.items():
            # 2.1.358 bridges a break by itself if the records around it are close in time.
            steps: list[Step] = [read(shop / "cart.py"), bash("sleep 9"), "Noted."]
            session = self.lab.run(shop, steps, prompt=EARLY_FACT)
            lines = transcript(session).read_bytes().splitlines(keepends=True)
            call = next(at for at, line in enumerate(lines) if b'"type":"assistant"' in line and b"sleep 9" in line)
            damaged = b"".join([*lines[:call], damage(lines[call]), *lines[call + 1 :]])
            transcript(session).write_bytes(damaged)
            assert EARLY_FACT not in _conversation(self.resume(session, str(shop))), f"{name}: nothing to repair"

            transcript(session).write_bytes(damaged)
            repair = self.ccrecover("repair", session)
            assert repair["lost"] > 0 and Path(repair["original"]).read_bytes() == damaged, repair
            request = self.resume(session, str(shop))
            assert EARLY_FACT in _conversation(request) and "TAX = " in _conversation(request), name
            _assert_calls_are_paired(request)
        self.ccrecover("repair", self.expected["idle-at-prompt"]["id"], status=2)
        return f"early context is lost before and present after, for {len(damages)} kinds of damage"

    def open_tabs(self) -> str:
        owed = {session["id"]: session["cwd"] for session in self.expected.values() if session["state"] == "owed"}
        live = self.expected["idle-at-prompt"]["id"]
        for cwd in owed.values():
            self.lab.trust(Path(cwd))
        # A tab gets the server's environment, and a client that inherits this saves no transcript.
        self.tmux("set-environment", "-g", "CLAUDE_CODE_CHILD_SESSION", "1")
        result = self.ccrecover("open-tabs", "--grace", "0")
        assert {tab["session"]: tab["status"] for tab in result["tabs"]} == dict.fromkeys(owed, "opened"), result
        for session in owed:
            wait_for_text(transcript(session), "written by ccrecover")
            wait_for_text(transcript(session), '"subtype":"turn_duration"')
        for tab in result["tabs"]:
            brief = json.dumps(Path(tab["brief"]).read_text().strip())[1:-1]
            assert any(brief in _conversation(request) for request in self.lab.requests), tab
        running = _running()
        assert sorted((entry["sessionId"], entry["cwd"]) for entry in running) == sorted(
            [*owed.items(), (live, str(HOME / "shop"))]
        ), running

        again = self.ccrecover("open-tabs", "--grace", "0", *owed, live)
        assert [tab["status"] for tab in again["tabs"]] == ["running"] * 6, again
        assert len(self.tmux("list-windows", "-a").splitlines()) == 6
        assert "written by ccrecover" not in transcript(live).read_text()
        assert self.ccrecover("orphans")["orphans"] == []

        self.tmux("set-environment", "-gu", "CLAUDE_CODE_CHILD_SESSION")
        for entry in running:
            if entry["sessionId"] != live:
                os.kill(entry["pid"], signal.SIGKILL)
        wait(lambda: len(_running()) == 1, "the reopened clients to end")
        return "5 of 5 owed sessions resumed under their ids with their briefs; live one left alone; none twice"

    def unsaved(self) -> str:
        """2.1.358 can record a call before the conversation, and the client will not resume such a transcript."""
        session = str(uuid.uuid4())
        call = {"type": "call-started", "sessionId": session, "toolUseId": "c", "name": "Bash", "input": {}}
        path = transcript(self.expected["finished"]["id"]).with_stem(session)
        path.write_text(json.dumps(call | {"timestamp": datetime.now(UTC).isoformat()}) + "\n")
        assert "No conversation found" in self.lab.start(HOME / "shop", "Go on", "--resume", session).communicate()[0]
        [tab] = self.ccrecover("open-tabs", "--grace", "0", session)["tabs"]
        wait_for_text(path, '"subtype":"turn_duration"')
        assert "written by ccrecover" in path.read_text() and tab["cwd"] == str(HOME / "shop"), tab
        [pid] = [entry["pid"] for entry in _running() if entry["sessionId"] == session]
        os.kill(pid, signal.SIGKILL)
        return "a session that died before its first message was saved is resumed under its id"

    def splice(self) -> str:
        session = self.expected["killed-workflow"]
        run = session["runs"][0]
        agent = run["unfinished"][0]
        journal = Path(run["journal"]).read_bytes()
        promoted = self.ccrecover("promote", agent, "--grace", "0")
        arguments = ("splice", run["id"], "--agent", agent, "--from", promoted["session"])
        self.ccrecover(*arguments, status=2)
        assert WORKFLOW_FACT in _conversation(self.resume(promoted["session"], promoted["cwd"], SPLICED))
        spliced = self.ccrecover(*arguments)

        before = len(self.lab.requests)
        call = json.loads(spliced["prompt"].partition("Workflow(")[2].removesuffix(")"))
        self.lab.run(Path(spliced["cwd"]), [tool("Workflow", **call), "Resumed."], "--resume", session["id"])
        requests = self.lab.requests[before:]
        reruns = [it for it in requests for play in ("routes", "jobs") if cue(play) in json.dumps(it["messages"][0])]
        assert not reruns, "an agent ran again"
        assert SPLICED in _conversation(requests[-1]), "the workflow's result lacks the spliced answer"
        assert Path(run["journal"]).read_bytes() == journal
        assert self.states()[session["id"]] == "clean"
        return "the resumed run made 0 agent requests and returned the spliced result"

    def hangup(self) -> str:
        """A dying terminal sends SIGHUP, after which an interactive client tidies up as if it had exited."""
        shop, lab = HOME / "shop", self.lab
        reached = {name: threading.Event() for name in ("model", "agent", "stage", "escape", "queue")}
        lab.plays["slow-agent"] = [read(shop / "cart.py"), hang(reached["agent"])]
        lab.plays["slow-stage"] = [read(shop / "cart.py"), hang(reached["stage"])]
        script = WORKFLOW.replace(cue("jobs"), cue("slow-stage"))
        agent = tool("Agent", description="Look", prompt=cue("slow-agent"), subagent_type="general-purpose")
        sleeper = HOME / "sleeper.sh"
        sleeper.write_text(f"echo started >> {HOME}/sleepers\nexec sleep 600\n")
        cases: dict[str, tuple[list[Step], list[str]]] = {
            "idle": (["Done."], []),
            "model": ([hang(reached["model"])], ["no-reply"]),
            "escape": ([read(shop / "cart.py"), hang(reached["escape"])], []),
            "queue": ([hang(reached["queue"])], ["no-reply", "queued-prompt"]),
            "bash": ([bash(f"sh {sleeper}")], ["unanswered-call"]),
            "background": ([bash(f"sh {sleeper}", run_in_background=True), "It runs."], ["background-task"]),
            "agent": ([agent, "It runs."], ["agent"]),
            "workflow": ([tool("Workflow", script=script), "It runs."], ["run"]),
        }
        lab.trust(shop)
        sessions = {name: str(uuid.uuid4()) for name in cases}
        for name, session in sessions.items():
            steps = cases[name][0]
            lab.plays[session] = list(steps)
            client = ["claude", "--session-id", session, f"{name} {cue(session)}", "--allowedTools", TOOLS]
            client += ["--permission-mode", "acceptEdits"]
            self.tmux("new-window", "-d", "-n", name, "-c", str(shop), *client)
            wait_for_text(transcript(session), '"turn_duration"' if isinstance(steps[-1], str) else '"type":"user"')
        for name, event in reached.items():
            wait(event.is_set, f"the request of {name}")
        wait_for_text(HOME / "sleepers", "started\nstarted\n")
        for name, pattern in (("agent", "agent-*.jsonl"), ("workflow", "workflows/*/agent-*.jsonl")):
            wait(partial(_holds, transcript(sessions[name]).with_suffix("") / "subagents", pattern, "TAX = "), name)
        self.tmux("send-keys", "-t", "live:escape", "Escape")
        wait_for_text(transcript(sessions["escape"]), "[Request interrupted")
        self.tmux("send-keys", "-t", "live:queue", "Then deploy")
        wait(lambda: "Then deploy" in self.tmux("capture-pane", "-p", "-t", "live:queue"), "the typed prompt")
        self.tmux("send-keys", "-t", "live:queue", "Enter")
        wait_for_text(transcript(sessions["queue"]), '"content":"Then deploy"')
        assert {self.states()[session] for session in sessions.values()} == {"live"}

        for name in cases:
            self.tmux("kill-window", "-t", f"live:{name}")
        wait(lambda: "live" not in map(self.states().get, sessions.values()), "the clients to exit")
        found = {session["id"]: session for session in self.ccrecover("scan", "--grace", "0")["sessions"]}
        owed = {name: [debt["kind"] for debt in found[session]["owed"]] for name, session in sessions.items()}
        # A client that is slow to exit can still pass the command's death to the model, and then owes a reply to that.
        told = '"kind":"task-notification"' in transcript(sessions["background"]).read_text()
        if told and owed["background"] == ["no-reply"]:
            owed["background"] = ["background-task"]
        assert owed == {name: kinds for name, (_, kinds) in cases.items()}, owed
        return f"{len(cases)} of {len(cases)} interactive sessions owe what they had in flight"

    def orphans(self) -> str:
        """A client that hangs, here by being stopped, outlives its terminal, and may have left the registry."""
        known = {entry["pid"] for entry in _running()}
        for registered in (True, False):
            script = f"trap '' HUP; cd {shlex.quote(str(HOME / 'shop'))}; claude; :"
            pane = self.tmux("new-window", "-dP", "-F", "#{pane_id}", "sh", "-c", script).strip()
            wait(lambda: any(entry["pid"] not in known for entry in _running()), "a new client")
            [pid] = [entry["pid"] for entry in _running() if entry["pid"] not in known]
            os.kill(pid, signal.SIGSTOP)
            if not registered:
                (HOME / f".claude/sessions/{pid}.json").unlink()
            assert self.ccrecover("orphans")["orphans"] == []
            self.tmux("kill-pane", "-t", pane)
            wait(lambda: bool(self.ccrecover("orphans")["orphans"]), "the orphan to be listed")
            [orphan] = self.ccrecover("orphans", "--kill", "--force")["orphans"]
            assert orphan["pid"] == pid and orphan["state"] != "running", orphan
            assert {entry["pid"] for entry in _running()} == known
        return "found and ended the 2 clients that lost their terminal, and no other"


def _like(value: Any, shape: Any) -> Any:
    """`value` with only the fields that `shape` has."""
    if isinstance(shape, dict):
        return {key: _like(value[key], shape[key]) for key in shape}
    if isinstance(shape, list) and shape:
        return [_like(item, shape[0]) for item in value]
    return value


def _holds(folder: Path, pattern: str, text: str) -> bool:
    return any(text in path.read_text() for path in folder.glob(pattern))


def _conversation(request: Json) -> str:
    return json.dumps(request["messages"])


def _assert_calls_are_paired(request: Json) -> None:
    """The real API refuses a result without its call, and a call without its result."""
    contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
    blocks = [block for content in contents for block in content]
    calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert calls == [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"], blocks


def _running() -> list[Json]:
    """The registry's entries whose process runs."""
    entries = []
    for path in (HOME / ".claude/sessions").glob("*.json"):
        try:
            if Path(f"/proc/{path.stem}/stat").read_text().rpartition(")")[2].split()[0] != "Z":
                entries.append(json.loads(path.read_text()))
        except (OSError, ValueError):
            continue  # it ended, or is being written
    return entries


def main() -> None:
    checks = Checks(sys.argv[1])
    for name in sys.argv[2:] or ("scan", "open_tabs", "unsaved", "promote", "splice", "repair", "hangup", "orphans"):
        print(f"{os.environ['LAB_VERSION']} {name}: {getattr(checks, name)()}", flush=True)


if __name__ == "__main__":
    main()
