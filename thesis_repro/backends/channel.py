"""Carry calls between a process and its child, with their results, errors and warnings.

Either end may call the other, also while it is answering a call. The messages are pickles, which
pass through private pipes. No file is ever unpickled.
"""

import inspect
import io
import itertools
import operator
import pickle
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import cloudpickle

from thesis_repro.errors import UserError, first_line

_PACKAGE = "thesis_repro"
_PROTOCOL = 5  # it writes arrays to a pipe without copying them


class Remote:
    """This stands for an object in the other process, and has its attributes and its methods."""

    def __init__(self, channel: "Channel", number: int) -> None:
        self._channel, self._number = channel, number

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)  # Python and NumPy look for such names on any object
        return self._channel.call(getattr, self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function that this stands for."""
        return self._channel.call(self, *args, **kwargs)

    def __getitem__(self, key: object) -> Any:
        return self._channel.call(operator.getitem, self, key)

    def __dir__(self) -> list[str]:
        return list(self._channel.call(dir, self))

    def __str__(self) -> str:
        return str(self._channel.call(str, self))

    def __repr__(self) -> str:
        return str(self._channel.call(repr, self))

    def __reduce__(self) -> Any:
        raise TypeError(
            "This object is held by another process, so it cannot be pickled. Use its save method."
        )


class _Message(NamedTuple):
    """A message is what passes through the pipe. Its content is unpickled in a step of its own.

    Attributes:
        kind: Whether it asks for a call, answers one, or holds text that was printed.
        content: The pickle.
        buffers: The memory of the arrays in the pickle.
        released: The numbers of the receiver's objects for which the sender has no more use.
    """

    kind: Literal["call", "reply", "text"]
    content: bytes
    buffers: list[pickle.PickleBuffer]
    released: list[int]


class _Reply(NamedTuple):
    """A reply has a call's value or else its error, and the text and class of each warning."""

    value: Any
    error: BaseException | None
    traceback: str
    warned: list[tuple[str, type[Warning]]]


class Channel:
    """A channel is one end of a pair of pipes. A subclass says which objects are not copied."""

    def __init__(self, incoming: io.BufferedReader, outgoing: io.BufferedWriter) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._calling = threading.RLock()
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._kept: dict[int, object] = {}
        self._numbers = itertools.count()
        self._released: list[int] = []

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Return what the function gives in the other process, and repeat its warnings here."""
        try:
            request = self._packed("call", (function, args, kwargs))
        except (pickle.PicklingError, TypeError) as error:
            raise UserError(
                f"An argument cannot be copied to the process that runs TensorFlow "
                f"({first_line(error)}). Give a list in place of a generator, and data as arrays, "
                "a table or a tf.data.Dataset."
            ) from error
        with self._calling:
            message = self._exchange(request)
        reply: _Reply = self._unpacked(message)
        for text, category in reply.warned:
            warnings.warn(text, category, stacklevel=_level_of_user())
        if reply.error is None:
            return reply.value
        if isinstance(reply.error, UserError):
            raise reply.error
        raise reply.error from RuntimeError(f"In the other process:\n{reply.traceback}")

    def serve(self) -> None:
        """Answer calls until the other end closes its pipe, which raises EOFError."""
        while True:
            message = self._receive()
            # A reply can arrive late, if an interrupt ended the call that was waiting for it.
            if message.kind == "call":
                self._answer(message)

    def show(self, stream: Literal["stdout", "stderr"], text: str) -> None:
        """Have the other process write this text to one of its standard streams."""
        self._send(self._packed("text", (stream, text)))

    @property
    def is_in_message(self) -> bool:
        """This says whether a message is being awaited, read or written."""
        return self._reading.locked() or self._writing.locked()

    def stand_in_for(self, value: object) -> tuple[Any, ...] | None:
        """Return what is sent in place of a value, or None if the value itself is pickled."""
        if isinstance(value, Remote) and value._channel is self:
            return "yours", value._number
        if self.stays(value):
            number = next(self._numbers)
            self._kept[number] = value
            return "mine", number
        return None

    def value_of(self, stand_in: tuple[Any, ...]) -> object:
        """Return the value for what the other end's `stand_in_for` has sent."""
        owner, number = stand_in
        if owner == "yours":
            return self._kept[number]
        remote = Remote(self, number)
        weakref.finalize(remote, self._released.append, number)
        return remote

    def stays(self, value: object) -> bool:
        """Tell whether a value stays in this process, so that the other one gets a `Remote`."""
        raise NotImplementedError

    def wait(self) -> None:
        """Wait until the next message begins."""
        self._incoming.peek(1)

    def _exchange(self, request: _Message) -> _Message:
        """Send a request and return its reply. Serve the other end in the meantime."""
        self._send(request)
        while (message := self._receive()).kind != "reply":
            if message.kind == "call":
                self._answer(message)
            else:
                name, text = self._unpacked(message)
                print(text, end="", file=getattr(sys, name), flush=True)
        return message

    def _answer(self, request: _Message) -> None:
        """Make a call for the other end, and send it the reply."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                function, args, kwargs = self._unpacked(request)
                value = function(*args, **kwargs)
                reply = self._packed("reply", _Reply(value, None, "", _portable_warnings(caught)))
            except (Exception, KeyboardInterrupt) as error:
                failure = _portable_error(error), traceback.format_exc()
                reply = self._packed("reply", _Reply(None, *failure, _portable_warnings(caught)))
        self._send(reply)

    def _packed(self, kind: Literal["call", "reply", "text"], content: object) -> _Message:
        stream = io.BytesIO()
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(self, stream, buffers).dump(content)
        return _Message(kind, stream.getvalue(), buffers, [])

    def _unpacked(self, message: _Message) -> Any:
        try:
            return _Unpickler(self, message).load()
        finally:
            # Only now, because the message itself may have named one of them for the last time.
            for number in message.released:
                del self._kept[number]

    def _send(self, message: _Message) -> None:
        with self._writing:
            released = [self._released.pop() for _ in range(len(self._released))]
            pickle.dump(message._replace(released=released), self._outgoing, _PROTOCOL)
            self._outgoing.flush()

    def _receive(self) -> _Message:
        with self._reading:
            self.wait()
            message: _Message = pickle.load(self._incoming)
        return message


class _Pickler(cloudpickle.Pickler):
    """This pickles a class from a script or a notebook whole, since no import can find it."""

    def __init__(
        self, channel: Channel, stream: io.BytesIO, buffers: list[pickle.PickleBuffer]
    ) -> None:
        super().__init__(stream, _PROTOCOL, buffers.append)
        self._channel = channel

    def persistent_id(self, value: object) -> object:
        if type(value) in (str, int, float):  # a table may hold millions of them
            return None
        return self._channel.stand_in_for(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, channel: Channel, message: _Message) -> None:
        super().__init__(io.BytesIO(message.content), buffers=message.buffers)
        self._channel = channel

    def persistent_load(self, stand_in: tuple[Any, ...]) -> object:
        return self._channel.value_of(stand_in)


def _portable_error(error: BaseException) -> BaseException:
    """Return an error like this one, which needs no other library and holds nothing but text."""
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, error.strerror, error.filename)
    kind = type(error)
    is_plain = kind.__module__ == "builtins" and not isinstance(error, UnicodeError)
    if is_plain or isinstance(error, UserError):
        return kind(str(error))
    return RuntimeError(f"{kind.__name__}: {error}")


def _portable_warnings(caught: list[warnings.WarningMessage]) -> list[tuple[str, type[Warning]]]:
    """Return the text of each warning, with the nearest of Python's own classes."""
    portable = []
    for each in caught:
        built_in = [kind for kind in each.category.__mro__ if kind.__module__ == "builtins"]
        portable.append((str(each.message), built_in[0]))
    return portable


def _level_of_user() -> int:
    """Return the `stacklevel` at which the caller's warning names the first line outside ours."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(f"{_PACKAGE}."):
        level, frame = level + 1, frame.f_back
    return level
