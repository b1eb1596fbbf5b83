"""Start a child process whose Keras has another backend, and make calls in it.

The child starts at the first call, and serves all later ones. It ends when its parent does.
"""

import atexit
import contextlib
import importlib
import importlib.util
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, TypeVar, cast

from thesis_repro.backends.channel import Channel
from thesis_repro.backends.choice import (
    TENSORFLOW,
    backend_in_words,
    current_backend,
    serve_users_of,
)
from thesis_repro.backends.keras_channel import KerasChannel
from thesis_repro.errors import UserError
from thesis_repro.startup import import_tensorflow

P = ParamSpec("P")
T = TypeVar("T")

_PROGRAM = """
import sys
sys.path[:] = sys.argv[2:]
from thesis_repro.backends.child import main
main()
"""

# A forked process must not use its parent's pipes, so the key has the id of the owner.
_children: dict[tuple[str, int], "_Child"] = {}
_starting = threading.Lock()


def call_on(backend: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Return what a function gives in a process whose Keras runs on this backend.

    Keras models are rebuilt on the receiver's backend, in both directions. A result of ours stays
    in the child, and the caller gets a `Remote` that has its attributes and its methods.
    """
    if importlib.util.find_spec(backend) is None:
        raise UserError(
            f"This call needs {backend_in_words(backend)}, which is not installed. "
            f"Run: pip install {backend}"
        )
    key = backend, os.getpid()
    with _starting:
        if key not in _children or not _children[key].is_running:
            _children[key] = _Child(backend)
    return cast(T, _children[key].call(function, *args, **kwargs))


class _Child(KerasChannel):
    """This is the parent's end of the channel to a child, which it starts and ends."""

    def __init__(self, backend: str) -> None:
        self._backend = backend
        self._is_interrupted = False
        # The libraries' own noise goes here, and is read only if the child dies.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, current_backend(), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"KERAS_BACKEND": backend},
            start_new_session=True,  # an interrupt reaches it only through `wait`
        )
        incoming = cast(io.BufferedReader, self._process.stdout)
        super().__init__(incoming, cast(io.BufferedWriter, self._process.stdin), is_child=False)
        self._surroundings: object = None
        atexit.register(self._end)

    @property
    def is_running(self) -> bool:
        """This says whether the child can still take calls."""
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Return what the function gives in the child, in this process's working folder."""
        if not self.is_running:
            raise UserError(
                f"The process that held this result on {backend_in_words(self._backend)} has "
                "ended. Compute the result again, or open a saved one with thesis_repro.load."
            )
        surroundings = os.getcwd(), list(sys.path), sys.stderr.isatty()  # noqa: PTH109
        if surroundings != self._surroundings:
            super().call(_move_into, *surroundings)
            self._surroundings = surroundings
        return super().call(function, *args, **kwargs)

    def wait(self) -> None:
        """Wait for the child. Pass a first interrupt on, so that it keeps its earlier results."""
        try:
            super().wait()
        except KeyboardInterrupt:
            if self._is_interrupted or sys.platform == "win32":
                raise
            self._is_interrupted = True
            self._process.send_signal(signal.SIGINT)
            super().wait()

    def _exchange(self, request: Any) -> Any:
        """Return the reply to a request. If the exchange breaks off, end the child."""
        try:
            reply = super()._exchange(request)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            log = self._end()
            if self._is_interrupted:
                raise KeyboardInterrupt from None
            raise UserError(self._why_it_ended(log)) from error
        except BaseException:
            self._end()
            raise
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt
        return reply

    def _why_it_ended(self, log: str) -> str:
        lines = log.strip().splitlines()
        if self._process.returncode < 0 or not lines:
            cause = "It may have run out of memory."
        else:
            cause = f"Its last line was: {lines[-1]}"
        return (
            f"The process that runs Keras on {backend_in_words(self._backend)} has ended, with "
            f"status {self._process.returncode}. {cause}"
        )

    def _end(self) -> str:
        """End the child, and return what its libraries have logged."""
        if self._log.closed:
            return ""
        with contextlib.suppress(OSError):
            self._outgoing.close()
        try:
            self._process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._incoming, self._log:
            self._log.seek(0)
            return self._log.read().decode(errors="replace")


class _ParentsStream(io.TextIOBase):
    """What the child prints goes to the parent's stream, which may be a notebook's cell."""

    encoding = "utf-8"
    is_terminal = False

    def __init__(self, channel: Channel, name: Literal["stdout", "stderr"]) -> None:
        self._channel, self._name = channel, name

    def write(self, text: str) -> int:
        self._channel.show(self._name, text)
        return len(text)

    def isatty(self) -> bool:
        return self.is_terminal


def _move_into(folder: str, path: list[str], has_terminal: bool) -> None:
    """Give the child its parent's working folder, its places of modules and its kind of output."""
    os.chdir(folder)
    sys.path[:] = path
    _ParentsStream.is_terminal = has_terminal


def main() -> None:
    """Serve the parent's calls. The child's first argument is the parent's backend."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Nothing that a library reads or prints may touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    channel = KerasChannel(incoming, outgoing, is_child=True)
    if current_backend() == TENSORFLOW:
        import_tensorflow()
        serve_users_of(sys.argv[1])
    # This comes before any module of the user's, which might choose another backend.
    importlib.import_module("keras")

    def interrupt(*_: object) -> None:
        if not channel.is_in_message:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    sys.stdout, sys.stderr = _ParentsStream(channel, "stdout"), _ParentsStream(channel, "stderr")
    try:
        channel.serve()
    except (EOFError, BrokenPipeError):
        os._exit(0)  # the parent has gone, and TensorFlow is slow to tidy up
    finally:
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
