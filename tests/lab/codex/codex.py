"""Drives the real Codex CLI with a scripted model, so its rollouts and its edits are real.

Import this from a script started through `enter`. Plays and cues work as in ../lab.py.
"""

import json
import os
import re
import secrets
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from lab import HOME, cue

Item = dict[str, Any]
Request = dict[str, Any]
# Text ends the turn; an item calls a tool. A function runs with the request body, then
# returns a step, or None to go on to the next.
Step = str | Item | Callable[[Request], Any]

CONFIG = """\
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[model_providers.scripted]
name = "Scripted model"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "LAB_KEY"
wire_api = "responses"
"""


def function(name: str, /, **arguments: Any) -> Item:
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def custom(name: str, text: str) -> Item:
    return {"type": "custom_tool_call", "status": "completed", "name": name, "input": text}


def offered(request: Request) -> dict[str, Item]:
    """The tools that the client offers, by name, each with its namespace if it has one."""
    tools = list(request.get("tools") or [])
    for item in request["input"]:
        tools += item.get("tools") or []
    found: dict[str, Item] = {}
    for tool in tools:
        if tool["type"] == "namespace":
            found |= {inner["name"]: inner | {"namespace": tool["name"]} for inner in tool["tools"]}
        else:
            found[tool.get("name", tool["type"])] = tool
    return found


class Lab:
    """A scripted Responses API on loopback, and clients that talk to it."""

    def __init__(self) -> None:
        if "LAB_VERSION" not in os.environ or Path.home() != HOME:
            raise SystemExit("start this script through tests/lab/codex/enter")
        self.version = tuple(int(part) for part in os.environ["LAB_VERSION"].split("."))
        self.plays: dict[str, list[Step]] = {}
        self.requests: list[Request] = []
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Api)
        server.lab = self  # type: ignore[attr-defined]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (HOME / ".codex").mkdir(exist_ok=True)
        (HOME / ".codex/config.toml").write_text(CONFIG.format(port=server.server_port))
        (HOME / ".gitconfig").write_text("[user]\n\tname = Dev\n\temail = dev@example.com\n")

    def run(self, cwd: Path, steps: list[Step], *flags: str) -> str:
        """Plays `steps` in a headless client to the end; returns what it printed."""
        play = secrets.token_hex(3)
        self.plays[play] = list(steps)
        done = subprocess.run(
            ["codex", "exec", *flags, f"Do the next task {cue(play)}"],
            cwd=cwd,
            env=os.environ | {"LAB_KEY": "sk-scripted-model"},
            text=True,
            timeout=240,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode or self.plays[play]:
            raise RuntimeError(f"exit {done.returncode}, {len(self.plays[play])} steps unplayed: {done.stdout}")
        return done.stdout

    def next_step(self, request: Request) -> str | Item:
        self.requests.append(request)
        prompts = [i for i in request["input"] if i.get("role") == "user" or i.get("type") == "agent_message"]
        cues = ["", *re.findall(r"\(ticket ([\w-]+)\)", json.dumps(prompts))]
        steps = self.plays.get(cues[-1], [])
        while steps:
            step: Any = steps.pop(0)
            if callable(step):
                step = step(request)
            if step is not None:
                return step
        return "Done."


class _Api(BaseHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        item = self.server.lab.next_step(request)  # type: ignore[attr-defined]
        if isinstance(item, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": item}]}
        else:
            item = {**item, "call_id": "call_" + secrets.token_hex(12)}
            if namespace := offered(request).get(item["name"], {}).get("namespace"):
                item["namespace"] = namespace
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        response = {"id": "resp_" + secrets.token_hex(12)}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
