"""This module finds stored figures that an ablation can take as its default run."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result
from thesis_repro.runner.ablations.plans import plan_of
from thesis_repro.runner.claims.register import readings_matching
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.store.files import read_json


def with_baselines(jobs: Sequence[Job], out: Path) -> list[Job]:
    """Return the jobs, with the stored figures that each ablation reads among its arguments.

    The figures travel in the job, so that a worker without the folder takes the same path.
    """
    renewed = {job.entry.id for job in jobs}

    def extend(job: Job) -> Job:
        names = {claim.entry for claim in readings_matching(plan_of(job.entry.id).claims)} - renewed
        figures = {name: found for name in sorted(names) if (found := _stored(job, out, name))}
        entry = dataclasses.replace(job.entry, arguments=(job.entry.id, figures))
        return dataclasses.replace(job, entry=entry)

    return [extend(job) if job.entry.group == "ablations" else job for job in jobs]


def _stored(job: Job, out: Path, name: str) -> Result | None:
    """Return the stored figure if it is whole, current, and what this job would compute."""
    flags = {flag: value for part in job.sections for flag, value in part.as_flags().items()}
    with contextlib.suppress(UserError, LookupError, TypeError, ValueError, AttributeError):
        result = read_json(out / f"{name}.json")
        same = all(flags.get(flag, value) == value for flag, value in result["settings"].items())
        if same and (result["id"], result["seed"]) == (name, job.seed):
            for claim in readings_matching(f"{name}/*"):
                claim.measure(result)
            return None if why_not_current(result) else result
    return None
