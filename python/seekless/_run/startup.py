"""What each Python process of the command does as it starts: it arranges to patch a few functions once they exist.

This file imports nothing but the standard library, and the rest of Seekless is imported when a patched function is
first called. Scripts set their thread counts and devices before they import NumPy or torch, and must stay the first to.
"""

import atexit
import contextlib
import functools
import importlib
import os
import sys
import zlib
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

FOLDER_VARIABLE = "SEEKLESS_RUN_FOLDER"  # where the processes leave their figures and notes for the report
REPORTER_VARIABLE = "SEEKLESS_RUN_REPORTER"  # the id of the outermost Python process, which gives the final report

# For each module, its functions and their hooks in seekless._run.hooks. Nothing else is patched.
_HOOKS = {
    "PIL.Image": {"open": "pillow.open_image"},
    "cv2": {"imread": "opencv.imread"},
    "torchvision.io.image": {"read_file": "torchvision.read_file"},
    "torchvision.io": {"read_file": "torchvision.read_file"},
    "torch.utils.data.dataloader": {
        "DataLoader.__init__": "data_loader.construct",
        "DataLoader.__iter__": "data_loader.iterate",
        "DataLoader._get_iterator": "data_loader.get_iterator",
        "_BaseDataLoaderIter.__next__": "data_loader.next_batch",
        "_BaseDataLoaderIter._next_index": "data_loader.next_indices",
    },
}


@functools.lru_cache(maxsize=100)
def note(text: str) -> None:
    """Leaves a sentence for the report, which gives it once, however many processes leave it."""
    encoded = text.encode(errors="backslashreplace")
    with contextlib.suppress(OSError, KeyError):
        os.makedirs(os.environ[FOLDER_VARIABLE], 0o700, exist_ok=True)
        with open(os.path.join(os.environ[FOLDER_VARIABLE], f"note-{zlib.crc32(encoded)}"), "wb") as file:
            file.write(encoded)


def _run_original(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return original(*arguments, **keywords)


@functools.cache
def _load(hook: str) -> Callable[..., Any]:
    module, _, function = hook.partition(".")
    try:
        loaded: Callable[..., Any] = getattr(importlib.import_module(f"seekless._run.hooks.{module}"), function)
        return loaded
    except Exception as error:
        text = f"{sys.executable} runs as before, because Seekless does not work in it: {error}"
        note(text)
        if hook == "data_loader.iterate" and REPORTER_VARIABLE not in os.environ:
            print(f"seekless run: {text}", file=sys.stderr)
        return _run_original


def _hooked(original: Callable[..., Any], hook: str) -> Callable[..., Any]:
    @functools.wraps(original)
    def hooked(*arguments: Any, **keywords: Any) -> Any:
        return _load(hook)(original, *arguments, **keywords)

    vars(hooked).update(seekless_hook=hook, __prepare_scriptable__=lambda: original)  # TorchScript takes the latter
    return hooked if isinstance(original, FunctionType) else functools.update_wrapper(_Builtin(hooked), hooked)


class _Builtin(functools.partial[Any]):
    """Like a function that is written in C, it does not become a method when a script puts it in a class."""

    def __get__(self, _instance: object, _owner: object = None) -> "_Builtin":
        return self

    def __reduce__(self) -> Any:
        return vars(self)["__name__"]


def _patch(name: str, module: ModuleType) -> None:
    for path, hook in _HOOKS[name].items():
        try:
            *outer, attribute = path.split(".")
            owner = functools.reduce(getattr, outer, module)
            original = getattr(owner, attribute)
            if not hasattr(original, "seekless_hook"):
                hooked = _hooked(original, hook)
                hooked.__module__ = name  # where pickle looks for it
                setattr(owner, attribute, hooked)
        except (AttributeError, TypeError):
            note(f"This version of {name} has no {path} that Seekless understands, so that part runs as before.")


class _PatchOnImport:
    """Lets the other finders find a module, and patches it once its own loader has run it."""

    is_seekless = True

    def __init__(self) -> None:
        self._asking: set[str] = set()  # another library's finder may ask all finders in turn, as this one does

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOOKS or name in self._asking:
            return None
        self._asking.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._asking.discard(name)
        with contextlib.suppress(AttributeError):  # a namespace package has no loader
            loader: Any = spec and spec.loader
            loader.exec_module = functools.partial(_execute_and_patch, loader.exec_module)
        return spec


def _execute_and_patch(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    execute(module)
    if module.__name__ in _HOOKS:  # one loader may serve many modules
        _patch(module.__name__, module)


def _become_reporter() -> None:
    """Several processes may be outermost, as under mpirun. Each holds a lock, so that the last to end knows it is."""
    import fcntl

    process, folder = os.getpid(), os.environ[FOLDER_VARIABLE]
    os.makedirs(folder, 0o700, exist_ok=True)
    lock = os.open(os.path.join(folder, "reporters"), os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.lockf(lock, fcntl.LOCK_SH)
    os.environ[REPORTER_VARIABLE] = str(process)

    @atexit.register
    def report() -> None:
        if os.getpid() != process:
            return
        try:
            fcntl.lockf(lock, fcntl.LOCK_UN)
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return
        try:
            importlib.import_module("seekless._run.report.publish").publish_at_exit()
        except Exception as error:
            print(f"seekless run: there is no report, because Seekless met {error!r}", file=sys.stderr)


def start() -> None:
    if any(hasattr(finder, "is_seekless") for finder in sys.meta_path):
        return
    from importlib.util import find_spec

    sys.meta_path.insert(0, _PatchOnImport())
    for name in _HOOKS:
        if name in sys.modules:
            _patch(name, sys.modules[name])
    if os.environ.get(REPORTER_VARIABLE, str(os.getpid())) == str(os.getpid()) and find_spec("seekless"):
        with contextlib.suppress(OSError, KeyError):
            _become_reporter()
