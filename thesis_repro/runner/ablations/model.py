"""What an ablation is: some claims, and the variants under which they are measured again."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from thesis_repro.setting_fields import NON_NEGATIVE, Section, setting

# setting: a reading that the sources allow. seed: nothing but the seed. undo: takes back an
# improvement of ours. departure: against the sources, so it explains no verdict.
Kind = Literal["default", "setting", "seed", "undo", "departure"]


@dataclasses.dataclass(frozen=True)
class Ablations(Section):
    prefix = "ablation_"
    seeds: int = setting(3, "Seeds for a claim whose verdict is close, the first included.")
    variants: int = setting(
        0, "Run only so many of an ablation's variants; 0 runs all.", NON_NEGATIVE
    )


@dataclasses.dataclass(frozen=True)
class Variant:
    flags: Mapping[str, Any]
    kind: Kind = "setting"
    seed_step: int = 0
    late: bool = False  # added after this ablation's first results were seen

    @property
    def label(self) -> str:
        if self.kind == "seed":
            return f"seed +{self.seed_step}"
        return " ".join(f"--{name}={_text(value)}" for name, value in self.flags.items())


def vary(**flags: Any) -> Variant:
    return Variant(flags)


def undo(**flags: Any) -> Variant:
    return Variant(flags, "undo")


def depart(**flags: Any) -> Variant:
    return Variant(flags, "departure")


def late(variant: Variant) -> Variant:
    return dataclasses.replace(variant, late=True)


@dataclasses.dataclass(frozen=True)
class Ablation:
    """Commit it before running it. Without variants, it repeats the close claims on more seeds."""

    id: str
    title: str
    needs: str
    minutes: int
    claims: str  # patterns over their ids, separated by spaces
    variants: Sequence[Variant] = ()
    # If the variants only read a figure's numbers otherwise: the function that does so.
    reading: str | None = None


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
