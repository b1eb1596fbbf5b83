"""This module says what an ablation is: some claims, and variants to measure them under."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from thesis_repro.setting_fields import NON_NEGATIVE, Section, setting

# setting: a reading that the sources allow. seed: nothing but the seed. undo: takes back an
# improvement of ours. departure: against the sources, so it explains no verdict.
Kind = Literal["default", "setting", "seed", "undo", "departure"]


@dataclasses.dataclass(frozen=True)
class Ablations(Section):
    """These settings say how much of each ablation is run."""

    prefix = "ablation_"
    seeds: int = setting(
        3, "The number of seeds in an ablation that repeats claims, counting the first."
    )
    variants: int = setting(
        0, "The number of each ablation's variants to run. With 0, all of them run.", NON_NEGATIVE
    )


@dataclasses.dataclass(frozen=True)
class Variant:
    """A variant is one run of an ablation: some changed flags, or another seed."""

    flags: Mapping[str, Any]
    kind: Kind = "setting"
    seed_step: int = 0
    late: bool = False  # added after this ablation's first results were seen

    @property
    def label(self) -> str:
        """The label gives the flags as a user would type them, or the step in the seed."""
        if self.kind == "seed":
            return f"seed +{self.seed_step}"
        return " ".join(f"--{name}={_text(value)}" for name, value in self.flags.items())


def vary(**flags: Any) -> Variant:
    """Return a variant with settings that the sources allow."""
    return Variant(flags)


def undo(**flags: Any) -> Variant:
    """Return a variant that takes back an improvement of ours."""
    return Variant(flags, "undo")


def depart(**flags: Any) -> Variant:
    """Return a variant that goes against the sources."""
    return Variant(flags, "departure")


def late(variant: Variant) -> Variant:
    """Return the variant, marked as added after its ablation's first results were seen."""
    return dataclasses.replace(variant, late=True)


@dataclasses.dataclass(frozen=True)
class Ablation:
    """An ablation measures claims under its variants, or on more seeds if it has none."""

    id: str
    title: str
    needs: str
    minutes: int
    claims: str  # patterns over the ids of their readings, separated by spaces
    variants: Sequence[Variant] = ()
    subject: str = ""  # what the variants change, in words that complete "It depends on ..."
    flags: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # for all its runs
    # If the variants only read a figure's numbers otherwise: the function that does so.
    reading: str | None = None


def _text(value: Any) -> str:
    """Return a flag's value as it is typed."""
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
