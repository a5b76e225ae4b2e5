"""Runs a recorded script inside the sandbox, and reports whatever would make the run differ from the real one.

This is about fidelity. Safety comes from the WebAssembly boundary, which has no host file, process or socket.
"""

import builtins
import io
import os
import shutil
import sys
import types
import weakref
from typing import Any

switches, sets_source, children_source, modules_json, package, folder, source, *sys.argv = sys.argv[1:]
backwards, windows = "backwards" in switches, "windows" in switches

# Modules whose results depend on their arguments alone.
PURE = """__future__ abc argparse ast base64 binascii bisect codecs collections contextlib copy csv dataclasses
datetime decimal difflib enum fnmatch fractions functools glob hashlib heapq html io itertools json keyword math
operator pathlib posixpath pprint re shlex shutil statistics string struct textwrap tomllib typing unicodedata
warnings configparser urllib.parse""".split()
# The parts of other modules that do.
PARTS = {
    "os": """path sep curdir pardir fspath PathLike getcwd chdir listdir scandir walk remove unlink rename replace
    mkdir makedirs rmdir chmod symlink readlink stat""".split(),
    "sys": "argv exit stdin stdout stderr maxsize path".split(),
}
# Names that lead to the clock, the machine or the version of Python.
IMPURE = """now utcnow today fromtimestamp astimezone timestamp getmtime getctime getatime st_mtime st_mtime_ns st_ctime
st_atime st_mode st_ino st_uid home expanduser expandvars which disk_usage unparse FileIO samefile""".split()


def tell(*message: str) -> None:
    os.symlink("\n".join(message), "/.ccrecover")


def stop(name: str) -> Any:
    try:
        tell("stop", name)
    finally:
        os._exit(1)


def ask(request: str) -> str:
    """Has the shell interpreter run a command, and gives its answer."""
    if windows or any(writes and not handle.closed for handle, (_, writes) in open_files.items()):
        stop("another program")
    tell("run", request)
    return "".join(piece[1:] for piece in iter(lambda: os.readlink("/.ccrecover"), "+"))


helpers: Any = {}


def helper(name: str, text: str, *arguments: Any) -> Any:
    """What the function `name` in one of our other files makes. Few scripts need them, so they load late."""
    if name not in helpers:
        scope: Any = {}
        exec(text, scope)
        helpers[name] = scope[name](*arguments)
    return helpers[name]


def subprocess_module() -> Any:
    return helper("make_subprocess", children_source, ask, stop)


class Guarded:
    """A module that stops the run when anything but its listed parts is used."""

    def __init__(self, name: str) -> None:
        self.__dict__["_name"] = name

    def __getattr__(self, part: str) -> Any:
        name = self._name
        if (name, part) == ("os", "system"):
            return subprocess_module().system
        return getattr(sys.modules[name], part) if part in PARTS.get(name, ()) else stop(f"{name}.{part}")

    def __setattr__(self, part: str, value: Any) -> None:
        stop(f"{self._name}.{part}")

    def __iter__(self) -> Any:
        stop(self._name)


# The path and the source of each module of the project that the script may import.
project_modules = {} if modules_json == "{}" else __import__("json").loads(modules_json)


def is_in_project(name: str) -> bool:
    return any(known == name or known.startswith(f"{name}.") for known in project_modules)


def load(name: str) -> Any:
    """Imports a module of the project. A folder without an `__init__.py` is an empty package."""
    parent, _, last = name.rpartition(".")
    if not is_in_project(name) or name in sys.stdlib_module_names:
        stop(name)
    above = load(parent) if parent else None
    if name not in sys.modules:
        path, text = project_modules.get(name, ("__init__.py", ""))
        run_module(name, path, text, name if path.endswith("__init__.py") else parent)
        if above:
            setattr(above, last, sys.modules[name])
    return sys.modules[name]


def guarded_import(name: str, scope: Any = None, local: Any = None, parts: Any = (), level: int = 0) -> Any:
    if level:
        name = f"{scope['__package__'].rsplit('.', level - 1)[0]}.{name}".rstrip(".")
    top = name.partition(".")[0]
    # C code imports its helpers through the caller's `__import__`, and passes a list.
    if isinstance(parts, list):
        return __import__(name, scope, local, parts)
    if is_in_project(top):
        module = load(name)
        for part in parts or ():
            if is_in_project(f"{name}.{part}") and not hasattr(module, part):
                load(f"{name}.{part}")
        return module if parts else load(top)
    if name in PURE or top in PURE or (name == "os.path" and parts):
        return __import__(name, scope, local, parts)
    if name == "subprocess":
        return subprocess_module()
    return Guarded(top) if top in sys.stdlib_module_names else stop(name)


real_open, real_mkdir, real_makedirs, real_scandir = io.open, os.mkdir, os.makedirs, os.scandir
open_files: Any = weakref.WeakKeyDictionary()


def watched_open(
    file: Any, mode: str = "r", buffering: int = -1, encoding: Any = None, errors: Any = None, newline: Any = None
) -> Any:
    if isinstance(file, int) or os.fsdecode(file).startswith("/dev/"):
        stop("a device or a file descriptor")
    path, writes = os.path.abspath(os.fsdecode(file)), mode.strip("rbt") != ""
    # The sandbox keeps a private copy of each open file, so two handles would not see each other.
    for other, (other_path, other_writes) in list(open_files.items()):
        if other_path == path and not other.closed and (other.tell() if other_writes else writes and unread(other)):
            stop("a file that is already open")
    if "w" in mode:
        tell("empty", path)
    if windows and "b" not in mode:
        newline = "\r\n" if writes and newline is None else newline
        encoding = "ascii" if encoding in (None, "locale") else encoding
    handle = real_open(file, mode, buffering, encoding, errors, newline)
    open_files[handle] = (path, writes)
    return handle


def unread(handle: Any) -> bool:
    return bool(os.lseek(handle.fileno(), 0, os.SEEK_CUR) < os.fstat(handle.fileno()).st_size)


def makedirs(name: Any, mode: int = 0o777, exist_ok: bool = False) -> None:
    if exist_ok:
        tell("folder", os.path.abspath(name))
    real_makedirs(name, mode, exist_ok)


def make_path(path: Any, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
    if parents or (exist_ok and path.parent.is_dir()):
        makedirs(path, mode, exist_ok)
    else:
        real_mkdir(path)


class Listing(list[Any]):
    """A folder's entries, in this run's order."""

    def __init__(self, path: Any = ".") -> None:
        with real_scandir(path) as entries:
            super().__init__(sorted(entries, key=lambda entry: entry.name, reverse=not backwards))

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not self:
            raise StopIteration
        return self.pop()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def copy_mode(origin: Any, target: Any, **_: Any) -> None:
    tell("copymode", os.path.abspath(origin), os.path.abspath(target))


def copy_file(origin: Any, target: Any) -> Any:
    with watched_open(origin, "rb") as reader:
        data = reader.read()
    if os.path.abspath(origin) == os.path.abspath(target):
        raise shutil.SameFileError(target)
    with watched_open(target, "wb") as writer:
        writer.write(data)
    return target


def copy(origin: Any, target: Any) -> Any:
    """Unlike the original, it takes a name with an extension for a file without asking, as that is rarely known."""
    if not os.path.splitext(target)[1] and os.path.isdir(target):
        target = os.path.join(target, os.path.basename(origin))
    copy_mode(origin, copy_file(origin, target))
    return target


def patch(target: Any, **parts: Any) -> None:
    for name, part in parts.items():
        setattr(target, name, part)


def all_code(code: Any) -> Any:
    return [code] + [inner for part in code.co_consts if isinstance(part, type(code)) for inner in all_code(part)]


own = dict(vars(builtins), __import__=guarded_import, open=watched_open)
own.update({name: lambda *_, name=name, **__: stop(name) for name in ("id", "hash", "exec", "eval", "vars", "dir")})


def run_module(name: str, path: str, text: str, its_package: str) -> None:
    code = compile(text, path, "exec")
    pieces = all_code(code)
    names = {name for piece in pieces for name in piece.co_names}
    for impure in names.intersection(IMPURE + (["join", "relpath", "glob", "rglob", "walk"] if windows else [])):
        if impure != "join" or "path" in names:
            stop(impure)

    build_set = __import__("_opcode_metadata").opmap["BUILD_SET"]
    has_literal = any(build_set in piece.co_code[::2] or frozenset in map(type, piece.co_consts) for piece in pieces)
    if has_literal or names & {"set", "frozenset", "keys"} or ("items" in names and "items() " in text):
        code = helper("watch_sets", sets_source, own, backwards, lambda: tell("order"))(text, path)

    module = types.ModuleType(name)
    file = {} if path.startswith("<") else {"__file__": os.path.abspath(path)}
    patch(module, __builtins__=own, __package__=its_package, **file)
    sys.modules[name] = module
    exec(code, vars(module))


def main() -> None:
    patch(builtins, open=watched_open)
    patch(io, open=watched_open)
    patch(shutil, copymode=copy_mode, copystat=copy_mode, copyfile=copy_file, copy=copy, copy2=copy)
    patch(sys.modules["pathlib"].Path, mkdir=make_path, touch=lambda path, **_: watched_open(path, "a").close())
    patch(os, makedirs=makedirs, scandir=Listing, listdir=lambda path=".": [entry.name for entry in Listing(path)])
    patch(os, chmod=lambda path, mode, **_: tell("chmod", os.path.abspath(path), str(mode & 0o100)))
    if "unknown-input" in switches:
        patch(sys, stdin=Guarded("input"))
    tell("folder", folder)
    os.chdir(folder)

    if is_in_project(package):
        load(package)
    path = {"-c": "<string>", "-": "<stdin>", "": "<stdin>"}.get(sys.argv[0], sys.argv[0])
    run_module("__main__", path, source, package)


main()
