"""Stands in for `subprocess`. Each command goes to the shell interpreter, and no process is ever started."""

import json
import os
import types
from typing import Any

PIPE, STDOUT, DEVNULL = -1, -2, -3
DESTINATIONS = {None: "inherited", PIPE: "captured", STDOUT: "output", DEVNULL: "discarded"}


class CalledProcessError(Exception):
    pass


def make_subprocess(ask: Any, stop: Any) -> Any:
    """`ask` sends a request to the interpreter and gives its answer. `stop` ends a run that cannot be followed."""

    class Partial(types.SimpleNamespace):
        """An object that stops the run when a part is used that it does not know."""

        def __getattr__(self, part: str) -> Any:
            stop(f"the {part} of another program")

    def run(args: Any, *, shell: bool = False, check: bool = False, capture_output: bool = False, **rest: Any) -> Any:
        as_text = any([rest.pop("text", None), rest.pop("universal_newlines", None), rest.pop("encoding", None)])
        output, errors = (PIPE, PIPE) if capture_output else (rest.pop("stdout", None), rest.pop("stderr", None))
        given, folder = rest.pop("input", None), os.path.abspath(rest.pop("cwd", None) or ".")
        is_line = isinstance(args, (str, os.PathLike))
        if rest or output not in DESTINATIONS or errors not in DESTINATIONS or (shell and not is_line):
            stop("an option of subprocess")
        words = [os.fsdecode(word) for word in ([args] if is_line else args)]
        request = {
            "command": words[0] if shell else words,
            "folder": folder,
            "input": given.decode() if isinstance(given, bytes) else given,
            "output": DESTINATIONS[output],
            "errors": DESTINATIONS[errors],
            "check": bool(check),
        }
        status, *streams = ask(json.dumps(request)).split(" ")
        result = Partial(args=args, **({} if status == "?" else {"returncode": int(status)}))
        for name, destination, data in zip(("stdout", "stderr"), (output, errors), streams, strict=True):
            if destination != PIPE:
                setattr(result, name, None)
            elif data != "?":
                raw = bytes.fromhex(data)
                setattr(result, name, raw.decode().replace("\r\n", "\n").replace("\r", "\n") if as_text else raw)
        # Where a program is missing, the real call raises an exception instead.
        if status == "127" and not shell:
            stop("a program that was not found")
        if check and result.returncode:
            raise CalledProcessError(result.returncode)
        return result

    def call(args: Any, **options: Any) -> Any:
        return vars(run(args, **options)).get("returncode", Unknown())

    class Unknown:
        """A status that is not known. A script may drop it, but not look at it."""

        def looked_at(self, *_: object) -> Any:
            stop("the status of another program")

        __bool__ = __eq__ = __ne__ = __str__ = __repr__ = __index__ = looked_at

    return Partial(
        run=run,
        call=call,
        check_call=lambda args, **options: run(args, check=True, **options).returncode,
        check_output=lambda args, **options: run(args, check=True, stdout=PIPE, **options).stdout,
        system=lambda code: status * 256 if isinstance(status := call(code, shell=True), int) else status,
        CalledProcessError=CalledProcessError,
        PIPE=PIPE,
        STDOUT=STDOUT,
        DEVNULL=DEVNULL,
    )
