"""This module shows progress on stderr, as bars on a terminal and as plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")

_FIRST_LINE_SECONDS = 10.0
_LINE_SECONDS = 30.0

_hidden = False
_sharers = 0  # the workers, if this process is one of them
_printed: set[str] = set()


class Progress:
    """Progress shows once the work has taken a while. Its `total` may change as it goes."""

    def __init__(self, label: str, total: int) -> None:
        self.total = total
        self._label = label
        self._done = 0
        self._started = time.monotonic()
        self._due = self._started + _FIRST_LINE_SECONDS
        self._shown = not _hidden
        self._bar = None
        if self._shown and sys.stderr.isatty() and not _sharers:
            from tqdm import tqdm  # it is slow to import

            self._bar = tqdm(desc=label, total=total, leave=False, delay=1.0)

    def advance(self, steps: int = 1) -> None:
        """Count more steps as done, and show the time that is left."""
        self._done += steps
        if self._bar is not None:
            self._bar.total = self.total
            self._bar.update(steps)
        elif self._shown and self._done < self.total:
            now = time.monotonic()
            if now >= self._due:
                self._due = now + _LINE_SECONDS * max(1, _sharers / 2)
                self._print_line(now - self._started)

    def _print_line(self, elapsed: float) -> None:
        from tqdm import tqdm  # it is slow to import

        left = tqdm.format_interval(elapsed * (self.total / self._done - 1))
        line = f"{self._label}: {self._done} of {self.total}, {left} left\n"
        if line in _printed:
            return
        _printed.add(line)
        if sys.stderr.isatty():
            # The line takes the place of the parent's bar, which is then drawn again.
            line = "\r\x1b[K" + line
        sys.stderr.write(line)

    def close(self) -> None:
        """Remove the bar, if there is one."""
        if self._bar is not None:
            self._bar.close()


def track(items: Iterable[T], label: str, total: int = 0) -> Iterator[T]:
    """Yield the items. Give their `total`, or its most, if they have no length."""
    if isinstance(items, Sized):
        total = len(items)
    with contextlib.closing(Progress(label, total)) as progress:
        for item in items:
            yield item
            progress.advance()


def share_among(workers: int) -> None:
    """Print lines from now on, since the bars of several workers would overwrite each other."""
    global _sharers
    _sharers = workers


def hide_bars(hidden: bool = True) -> None:
    """Hide the progress of all work that starts from now on, or show it again."""
    global _hidden
    _hidden = hidden


@contextlib.contextmanager
def hidden_bars() -> Iterator[None]:
    """Hide the progress of the work that starts within the block."""
    before = _hidden
    hide_bars()
    try:
        yield
    finally:
        hide_bars(before)
