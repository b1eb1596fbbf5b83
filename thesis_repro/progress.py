"""Progress with the time left, on stderr: bars on a terminal, and plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_FIRST_LINE_SECONDS, _LINE_SECONDS = 10.0, 30.0

_hidden = False
_sharers = 0  # the workers, if this process is one of them
_printed: set[str] = set()


class Progress:
    """Shown only once the work has taken a while. `total` may be changed as it goes."""

    def __init__(self, label: str, total: int) -> None:
        self.total, self._label, self._done = total, label, 0
        self._started = time.monotonic()
        self._due = self._started + _FIRST_LINE_SECONDS
        self._shown = not _hidden
        self._bar = None
        if self._shown and sys.stderr.isatty() and not _sharers:
            self._bar = tqdm(desc=label, total=total, leave=False, delay=1.0)

    def advance(self) -> None:
        self._done += 1
        if self._bar is not None:
            self._bar.total = self.total
            self._bar.update()
        elif self._shown and self._done < self.total and (now := time.monotonic()) >= self._due:
            self._due = now + _LINE_SECONDS * max(1, _sharers / 2)
            left = tqdm.format_interval((now - self._started) * (self.total / self._done - 1))
            line = f"{self._label}: {self._done} of {self.total}, {left} left\n"
            if line not in _printed:
                _printed.add(line)
                # On a terminal it takes the place of the parent's bar, which is then drawn again.
                sys.stderr.write("\r\x1b[K" * sys.stderr.isatty() + line)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def track(items: Iterable[T], label: str, total: int = 0) -> Iterator[T]:
    """Yield the items. Give their `total`, or its most, if they have no length."""
    with contextlib.closing(
        Progress(label, len(items) if isinstance(items, Sized) else total)
    ) as p:
        for item in items:
            yield item
            p.advance()


def share_among(workers: int) -> None:
    """The bars of several processes would overwrite each other, so each prints lines."""
    global _sharers
    _sharers = workers


def hide_bars(hidden: bool = True) -> None:
    global _hidden
    _hidden = hidden


@contextlib.contextmanager
def hidden_bars() -> Iterator[None]:
    before = _hidden
    hide_bars()
    try:
        yield
    finally:
        hide_bars(before)
