"""This module describes a job as plain data, which any process can run or replay."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from thesis_repro.lab.memory_cache import turn_to
from thesis_repro.lab.replay import Place, Replay, Unfinished
from thesis_repro.lab.workspace import Workspace
from thesis_repro.progress import hidden_bars
from thesis_repro.runner.catalogue import CatalogueEntry
from thesis_repro.setting_fields import Section
from thesis_repro.wording import as_command, in_command

# A worker reports back after this long, so that its death loses little more than one stage.
_REPORT_SECONDS = 30.0


@dataclasses.dataclass(frozen=True)
class Job:
    """A job is one catalogue entry with one seed and its settings."""

    entry: CatalogueEntry
    seed: int
    sections: Sequence[Section]
    cache_dir: Path
    data_dir: Path | None
    # A worker's messages must name flags or keywords as the job's caller does.
    is_from_command: bool = dataclasses.field(default_factory=in_command)

    def workspace(self) -> Workspace:
        """Return a fresh workspace that computes whatever the cache lacks."""
        turn_to(self.entry.group)
        return Workspace(self.cache_dir, **self._options)

    def replay(self, place: Place, seconds: float | None = None, **more: Any) -> Replay:
        """Return a workspace that replays the job from the cache, at one place in its work."""
        turn_to(self.entry.group)
        return Replay(self.cache_dir, place=place, seconds=seconds, **self._options, **more)

    def prepare(self) -> None:
        """Import the code and load the data that the job's first stages need, and compute none."""
        with hidden_bars(), contextlib.suppress(Unfinished):
            self.entry.run(self.replay(()))

    def advance(self, place: Place, data: Mapping[str, Any] | None = None) -> list[str]:
        """Compute at least one stage at this place, and return the names of the new entries."""
        with as_command(self.is_from_command):
            space = self.replay(place, _REPORT_SECONDS, given_data=data)
            with contextlib.suppress(Unfinished):
                self.entry.run(space)
        return space.computed

    @property
    def _options(self) -> dict[str, Any]:
        return {"data_dir": self.data_dir, "seed": self.seed, "sections": self.sections}
