"""Why a claim differs, decided by the ablations that measured it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thesis_repro.lab.results import Result
from thesis_repro.runner.claims.reasons import PINNED, REASONS
from thesis_repro.runner.claims.register import matches
from thesis_repro.summary.tables import significant

# The first kind of variant that reproduces the claim gives the cause.
_CAUSES = {"seed": "seed_noise", "undo": "ours_tighter", "setting": "unstated_setting"}


class Trial(NamedTuple):
    """One claim under one variant."""

    ablation: str
    kind: str
    label: str
    value: float | None
    reproduces: bool


class Cause(NamedTuple):
    name: str
    reason: str
    setting: str | None = None  # the flags under which the claim is reproduced


def trials_in(ablation: Result) -> Iterator[tuple[str, Trial]]:
    """Each with its claim's id."""
    for run in ablation["runs"][1:]:
        for id, value in run["values"].items():
            yield (
                id,
                Trial(ablation["id"], run["kind"], run["label"], value, id in run["reproduces"]),
            )


def cause_of(id: str, trials: Sequence[Trial]) -> Cause:
    cause = _from_evidence(trials)
    if pinned := _look_up(id, PINNED):
        cause = Cause(pinned, "")
    reason = " ".join(filter(None, (cause.reason, _look_up(id, REASONS))))
    return cause._replace(reason=reason)


def _from_evidence(trials: Sequence[Trial]) -> Cause:
    for kind, name in _CAUSES.items():
        for trial in trials:
            if trial.kind == kind and trial.reproduces:
                text = f"With {trial.label} it is {significant(trial.value)} ({trial.ablation})."
                return Cause(name, text, None if kind == "seed" else trial.label)
    if tried := [trial for trial in trials if trial.kind in ("setting", "undo")]:
        places = ", ".join(dict.fromkeys(trial.ablation for trial in tried))
        count = len({trial.label for trial in tried})
        return Cause("contradicted", f"Other settings tried: {count}, in {places}.")
    return Cause("unexplained", "No ablation in this folder has tried another setting.")


def _look_up(id: str, table: dict[str, str]) -> str | None:
    return next((text for patterns, text in table.items() if matches(id, patterns)), None)
